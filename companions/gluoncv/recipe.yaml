schema_version: 1

context:
  sha256: 93318cfda39ac3ac0fae3226f425f86b5edeafa581323e4f24927655538929ee

package:
  name: gluoncv
  version: 0.10.5.post0

source:
  - path: ..
    use_gitignore: false
    filter: [install.py, MODIFICATIONS.txt]
  - path: patches
    target_directory: patches
  - path: ../../recipe
    use_gitignore: false
    filter: [repack/__init__.py, repack/errors.py, repack/wheels.py]

build:
  number: 0
  noarch: python
  script:
    content: python install.py --sha256 ${{ sha256 }}
    secrets: [MXNET_FEEDSTOCK_CACHE, PIP_CONFIG_FILE, PIP_INDEX_URL]

requirements:
  build:
    - ${{ "patch" if build_platform != "win-64" else "m2-patch" }}
  host: [pip, python >=3.11, wheel]
  run:
    - python >=${{ python_min }}
    - mxnet
    - matplotlib-base
    - numpy
    - packaging
    - pillow
    - portalocker
    - py-opencv
    - requests
    - scipy
    - tqdm

tests:
  - script: [pip check, pytest -q tests]
    files:
      recipe: [tests/*.py]
    requirements:
      run: [python 3.14.*, python-gil, numpy 2.*, pip, pytest]
  - script: [pip check, pytest -q tests]
    files:
      recipe: [tests/*.py]
    requirements:
      run: [python 3.12.*, numpy 1.26.*, pip, pytest, pycocotools]

about:
  homepage: https://github.com/dmlc/gluon-cv
  summary: GluonCV, the vision toolkit for MXNet, patched for current Python and NumPy
  license: Apache-2.0
  license_file: [unpacked/gluoncv-0.10.5.post0.dist-info/LICENSE, MODIFICATIONS.txt]
