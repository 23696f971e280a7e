schema_version: 1

context:
  sha256: 92a43f5a94c43907a56805bad15f19700c62ffc83b7ca483f9e104e229f67ef0

package:
  name: horovod
  version: 0.28.1

source:
  - path: ..
    use_gitignore: false
    filter: [install.py, MODIFICATIONS.txt]
  - path: patches
    target_directory: patches
  - path: ../../recipe
    use_gitignore: false
    filter: [repack/__init__.py, repack/errors.py, repack/wheels.py]
  - path: ../../recipe/licenses/engine/eigen.txt

build:
  number: 0
  skip: not linux
  string: mxnet_gloo_0
  python:
    version_independent: true
    entry_points: ["horovodrun = horovod.runner.launch:run_commandline"]
  script:
    # Its sources rely on older compilers' headers to include these two.
    content: >-
      CXXFLAGS="$CXXFLAGS -include stdexcept -include cstdint"
      python install.py --source --sha256 ${{ sha256 }}
    env:
      HOROVOD_WITH_GLOO: "1"
      HOROVOD_WITH_MXNET: "1"
      HOROVOD_WITHOUT_MPI: "1"
      HOROVOD_WITHOUT_PYTORCH: "1"
      HOROVOD_WITHOUT_TENSORFLOW: "1"
      MAKEFLAGS: -j2
    secrets: [MXNET_FEEDSTOCK_CACHE, PIP_CONFIG_FILE, PIP_INDEX_URL]

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake <4
    - make
    - patch
  host: [libmxnet * cpu_*, mxnet-base, packaging, pip, python 3.13.*, setuptools, wheel]
  run:
    - python >=${{ python_min }}
    - mxnet
    - cloudpickle
    - packaging
    - psutil
    - pyyaml
  ignore_run_exports:
    by_name: [python_abi]

tests:
  - script: [pip check, pytest -q tests]
    files:
      recipe: [tests/*.py]
    requirements:
      run: [python 3.14.*, python-gil, pip, pytest]

about:
  homepage: https://horovod.ai
  summary: Horovod for MXNet on CPUs, with Gloo
  license: Apache-2.0 AND BSD-2-Clause AND BSD-3-Clause AND BSL-1.0 AND MIT AND MPL-2.0
  license_file:
    - unpacked/LICENSE
    - unpacked/third_party/lbfgs/LICENSE.md
    - licenses/
    - eigen.txt
    - MODIFICATIONS.txt
