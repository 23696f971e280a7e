schema_version: 1

context:
  sha256: c625a01e66eb5d793a7e0a6f8582b1e1e35dfad02b5e77f3d2ab299d07177ba6

package:
  name: d2l
  version: 1.0.3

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
    - ipython
    - matplotlib-base
    - matplotlib-inline
    - numpy
    - pandas
    - requests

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
      run: [python 3.12.*, numpy 1.26.*, pip, pytest]

about:
  homepage: https://d2l.ai
  summary: The code of "Dive into Deep Learning", patched for current Python and NumPy
  license: MIT-0
  license_file: [unpacked/d2l-1.0.3.dist-info/LICENSE-SAMPLECODE, MODIFICATIONS.txt]
