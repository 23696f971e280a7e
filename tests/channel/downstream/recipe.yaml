package:
  name: mxnet-consumer
  version: "1.0"

source:
  path: ../../package/consumer

build:
  script:
    - cmake -G Ninja -B out ${CMAKE_ARGS}
    - cmake --build out --target batched_gemm
    - install -D out/batched_gemm "${PREFIX}/bin/batched_gemm"

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - cmake
    - ninja
  host:
    # Its run_exports make the run requirement. `libmxnet * cuda117_*` builds for GPUs.
    - libmxnet * cpu_*

tests:
  - script: batched_gemm
