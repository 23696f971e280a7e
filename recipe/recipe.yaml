schema_version: 1

context:
  build_number: 3
  cuda: ${{ cuda_compiler_version | default("None") != "None" }}
  device: ${{ "cuda" ~ (cuda_compiler_version | replace(".", "")) if cuda else "cpu" }}
  # A recipe cannot read wheels.toml, so `./feedstock bump` repeats its versions here, and the
  # build steps refuse a disagreement.
  version: >-
    ${{ {
      "linux-64.cpu": "1.9.1",
      "linux-64.cuda117": "1.9.1",
      "linux-64.cuda112": "1.9.1",
      "linux-aarch64.cpu": "1.9.1",
      "osx-64.cpu": "1.9.1",
      "win-64.cpu": "1.7.0.post2",
    }[target_platform ~ "." ~ device] }}
  repack: python -m recipe.repack --platform ${{ target_platform }} --device ${{ device }}
  repack_python: python >=3.11
  default_blas: ${{ "accelerate" if osx else "openblas" }}
  # Solvers take the least demoted build. A second-choice BLAS or no NCCL adds one, so every CPU
  # build ranks above every CUDA build.
  cuda_demotion: ${{ 0 if not cuda else 2 if cuda_compiler_version == "11.7" else 5 }}
  # Solvers prefer the pthreads builds. Some of PyTorch's builds need the OpenMP ones.
  openblas_builds: ">=0.3.26,<1"
  # LLVM's runtime stands in for libgomp: MKL needs it, and from 18 on its threads can spin briefly.
  openmp: ${{ "llvm-openmp >=18" if x86_64 else "libgomp" }}
  openmp_mutex: _openmp_mutex >=4.5${{ " *_llvm" if x86_64 }}
  # conda-smithy's Docker jobs mount recipe/ away from the rest of the feedstock.
  root: ${{ env.get("FEEDSTOCK_ROOT", default="..") }}

recipe:
  name: mxnet
  version: ${{ version }}

source:
  - path: .
    target_directory: recipe
    use_gitignore: false
    filter: [repack/*.py, repack/cmake/*, recipe.yaml, wheels.toml]
  - path: ${{ root }}/native/bridges/blas
    target_directory: native/bridges/blas
    use_gitignore: false
    filter: [exports.txt]

build:
  number: ${{ build_number }}

outputs:
  - package:
      name: libmxnet-blas
    source:
      - path: ${{ root }}/native
        target_directory: native
        use_gitignore: false
        filter:
          include: [bridges/blas/**, toolchains/**]
          exclude: [bridges/blas/exports.txt]
    build:
      # No hash: every device shares this package.
      string: ${{ blas_impl }}_${{ build_number }}
      variant:
        down_prioritize_variant: ${{ (blas_impl != default_blas) | int }}
      dynamic_linking:
        overlinking_behavior: error
        binary_relocation: ${{ not (osx and build_platform == "linux-64") }}
        missing_dso_allowlist:
          - if: win and build_platform == "linux-64"
            then: [KERNEL32.dll, mkl_rt.*.dll]
      script:
        content: ${{ repack }} blas --blas ${{ blas_impl }}
        # conda-smithy reads the runner's label only if an output uses it.
        env:
          RUNNER_LABEL: ${{ github_actions_labels | default("hosted") }}
        # Builders hide the environment; `secrets` passes a variable on without recording it.
        secrets: [MXNET_FEEDSTOCK_CACHE]
    requirements:
      build:
        - cmake
        - ninja
        - ${{ repack_python }}
        # From Linux, these two need neither Visual Studio nor Apple's SDK.
        - if: win and build_platform == "linux-64"
          then: gcc_impl_win-64 >=14
        - if: osx and build_platform == "linux-64"
          then: zig 0.15.*
        - if: linux or build_platform != "linux-64"
          then:
            - ${{ compiler("c") }}
            - ${{ stdlib("c") }}
      host:
        - if: blas_impl == "openblas"
          then:
            - libopenblas ${{ openblas_builds }}
            - if: not (win and build_platform == "linux-64")
              then: openblas ${{ openblas_builds }}
            - if: linux
              then: ["${{ openmp }}", "${{ openmp_mutex }}"]
        - if: blas_impl == "mkl" and build_platform == "win-64"
          then: [mkl, mkl-devel]
        - if: win
          then: ucrt
      run:
        - if: win
          then: ucrt
        - if: linux and blas_impl == "openblas"
          then: ${{ openmp }}
        - if: blas_impl == "openblas"
          then: libopenblas ${{ openblas_builds }}
        # 2024.2's dgetri is silently wrong on Windows, where the bridge imports 2025's DLL by name.
        - if: blas_impl == "mkl"
          then: mkl >=2025.3,<${{ 2026 if win else 2027 }}
      # It would raise our floor to the version at hand.
      ignore_run_exports:
        by_name: [llvm-openmp]
    tests:
      - package_contents:
          include: [mxnet-blas/bridge.h]
    about:
      summary: The bridge between MXNet's engine and one BLAS library
      license: Apache-2.0${{ " AND ZPL-2.1" if win and build_platform == "linux-64" }}
      license_file:
        - licenses/mxnet/
        - if: win and build_platform == "linux-64"
          then: licenses/mingw/

  - package:
      name: libmxnet-nccl
    source:
      - path: ${{ root }}/native/bridges/nccl
        target_directory: native/bridges/nccl
        use_gitignore: false
    build:
      skip: not cuda
      string: ${{ nccl_impl }}_${{ build_number }}
      variant:
        down_prioritize_variant: ${{ (nccl_impl == "stub") | int }}
      dynamic_linking:
        overlinking_behavior: error
      script: ${{ repack }} nccl --nccl ${{ nccl_impl }}
    requirements:
      build:
        - ${{ compiler("cxx") }}
        - ${{ stdlib("c") }}
        - cmake
        - ninja
        - ${{ repack_python }}
      host:
        - if: nccl_impl == "nccl"
          then:
            - nccl >=2.8
            - cudatoolkit ${{ cuda_compiler_version }}.*
      run:
        - if: nccl_impl == "nccl"
          then: nccl >=2.8,<3
      ignore_run_exports:
        from_package: [nccl, cudatoolkit]
    tests:
      - package_contents:
          files:
            exists: [lib/libmxnet-nccl.so]
            not_exists: [lib/libnccl*]
    about:
      summary: The bridge between MXNet's engine and NCCL, or a stand-in that refuses

  - package:
      name: libmxnet-extension
    source:
      - path: ${{ root }}/native
        target_directory: native
        use_gitignore: false
        filter: [kernels/**, extension/**, binding/**]
      - if: win
        then:
          path: ${{ root }}/native
          target_directory: native
          use_gitignore: false
          filter: [bridges/blas/bridge.h, toolchains/win-64.cmake]
      - if: osx
        then:
          path: ${{ root }}/native
          target_directory: native
          use_gitignore: false
          filter: [toolchains/osx-64.cmake]
    build:
      string: ${{ device }}_h${{ hash }}_${{ build_number }}
      dynamic_linking:
        overlinking_behavior: error
        binary_relocation: ${{ not (osx and build_platform == "linux-64") }}
        # The engine's package needs this one, so it cannot be installed here.
        missing_dso_allowlist:
          - if: osx
            then: ["@rpath/libmxnet.dylib", libmxnet.dylib]
          - if: win
            then: [KERNEL32.dll, libmxnet.dll, mxnet-blas.dll, vcomp140.dll]
      script:
        content: ${{ repack }} extension
        secrets: [MXNET_FEEDSTOCK_CACHE, PIP_CONFIG_FILE, PIP_INDEX_URL]
    requirements:
      build:
        - if: linux or (osx and build_platform != "linux-64")
          then:
            - ${{ compiler("c") }}
            - ${{ compiler("cxx") }}
            - ${{ stdlib("c") }}
        - if: osx and build_platform == "linux-64"
          then: zig 0.15.*
        # On Windows too: the sources are not Visual C++.
        - if: win
          then: gxx_impl_win-64 >=14
        - ccache
        - cmake
        - ninja
        - pip
        - ${{ repack_python }}
        # Headers only, so the build platform's package serves every target.
        - xsimd 14.*
      host:
        - if: linux
          then:
            - libmxnet-blas ==${{ version }}
            - ${{ openmp }}
            - ${{ openmp_mutex }}
        - if: osx
          then:
            - libmxnet-blas ==${{ version }}
            - libcxx >=20
        - if: osx and build_platform == "linux-64"
          then: libcxx-devel 20.*
        - if: win
          then: ucrt
      run:
        - libmxnet-blas ==${{ version }}
        - if: linux
          then: ["${{ openmp }}", "${{ openmp_mutex }}"]
        - if: osx
          then: libcxx >=20
        - if: win
          then: [ucrt, vcomp14]
      ignore_run_exports:
        by_name: [llvm-openmp]
    tests:
      - if: linux
        then:
          package_contents:
            lib: [mxnet-extension, mxnet-python]
        else:
          package_contents:
            files: ["${{ 'Library/bin/libmxnet-extension.dll' if win else 'lib/libmxnet-extension.dylib' }}"]
    about:
      summary: Corrected and faster CPU operators for MXNet's engine
      license: Apache-2.0 AND BSD-3-Clause${{ " AND ZPL-2.1" if win }}
      license_file: [licenses/mxnet/, licenses/extension/, {if: win, then: licenses/mingw/}]

  # Fused operators are compiled at run time, to PTX that a driver older than the toolkit cannot
  # load. Solvers take the highest of these three that fits. The first is for drivers that can load
  # all of CUDA 11's, the second holds an older driver to the engine's own toolkit, and the third
  # keeps every other pairing installable.
  - package: {name: libmxnet-cuda-limit, version: "11.8"}
    build:
      skip: not cuda
      string: driver_${{ build_number }}
    requirements:
      run: [__cuda >=11.8]
    tests:
      - package_contents: {files: {not_exists: ["**"]}}

  - package: {name: libmxnet-cuda-limit, version: "${{ cuda_compiler_version }}"}
    build:
      skip: not cuda
      string: driver_${{ build_number }}
    requirements:
      run:
        - __cuda >=${{ cuda_compiler_version }}
        - cudatoolkit ${{ cuda_compiler_version }}.*
    tests:
      - package_contents: {files: {not_exists: ["**"]}}

  - package: {name: libmxnet-cuda-limit, version: "0"}
    build:
      skip: not cuda
      string: anydriver_${{ build_number }}
      variant:
        down_prioritize_variant: 1
    tests:
      - package_contents: {files: {not_exists: ["**"]}}

  - package:
      name: libmxnet
    build:
      string: ${{ device }}_h${{ hash }}_${{ build_number }}
      variant:
        down_prioritize_variant: ${{ cuda_demotion }}
      dynamic_linking:
        overlinking_behavior: error
        # The tools that relocate Mach-O files corrupt this one; its rpath is already relative.
        binary_relocation: ${{ not osx }}
        missing_dso_allowlist:
          - if: cuda
            then: libcuda.so.1
          - if: win and build_platform == "linux-64"
            then: [KERNEL32.dll, USER32.dll, VCOMP140.DLL, mxnet-blas.dll]
      prefix_detection:
        ignore: true
      script:
        content: ${{ repack }} library
        secrets: [MXNET_FEEDSTOCK_CACHE, PIP_CONFIG_FILE, PIP_INDEX_URL]
    requirements:
      build:
        - pefile
        - pip
        - pyelftools
        - ${{ repack_python }}
        - if: linux
          then:
            - ${{ stdlib("c") }}
            - patchelf >=0.18
      host:
        # See native/toolchains/win-64.cmake for why Linux cannot build beside Windows' MKL.
        - if: not (win and build_platform == "linux-64")
          then: libmxnet-blas ==${{ version }}
        - if: linux
          then:
            - ${{ pin_subpackage("libmxnet-extension", exact=True) }}
            - ${{ openmp }}
            - ${{ openmp_mutex }}
            - libgcc
            - libstdcxx
            # The codecs that the engine exports. Their run_exports make the run requirements.
            - libjpeg-turbo
            - libpng
            - zlib
        - if: linux and x86_64
          then: libtiff
        - if: cuda
          then:
            - libmxnet-cuda-limit
            - libmxnet-nccl ==${{ version }}
            - cudatoolkit ${{ cuda_compiler_version }}.*
            - cudnn 8.*
        - if: win
          then: [vc14_runtime, vcomp14]
      run:
        - libmxnet-blas ==${{ version }}
        - ${{ pin_subpackage("libmxnet-extension", exact=True) }}
        - if: linux
          then:
            - ${{ openmp }}
            - ${{ openmp_mutex }}
            - libgcc
            - libstdcxx
        - if: cuda
          then:
            - libmxnet-cuda-limit
            - libmxnet-nccl ==${{ version }}
            # NVIDIA supports any later runtime of a major version, on that major's drivers.
            - cudatoolkit ~=${{ cuda_compiler_version }}
            - cudnn >=8.1,<9
            - __cuda >=11.2
        - if: win
          then: [vc14_runtime, vcomp14]
      ignore_run_exports:
        by_name: [llvm-openmp]
        from_package: [cudatoolkit, cudnn]
      run_exports:
        - libmxnet ==${{ version }} ${{ device }}_*
    tests:
      - package_contents:
          include: [mxnet/c_api.h]
    about:
      summary: Apache MXNet's engine and C API
      license: >-
        Apache-2.0 AND BSD-2-Clause AND BSD-3-Clause AND MIT AND Zlib AND IJG AND Libpng AND libtiff
        AND ${{ "JasPer-2.0 AND LicenseRef-Intel-IPP" if win else "BSL-1.0 AND MPL-2.0" }}${{
        " AND LGPL-3.0-or-later WITH Independent-modules-exception" if linux and x86_64 }}
      license_file: [licenses/mxnet/, licenses/engine/]

  - package:
      name: py-mxnet-base
    source:
      - path: ${{ root }}/patches
        target_directory: patches
        use_gitignore: false
      - path: ${{ root }}/python
        target_directory: overlay
        use_gitignore: false
        filter: ["**/*.py"]
    build:
      noarch: python
      string: ${{ device }}_h${{ hash }}_${{ build_number }}
      variant:
        down_prioritize_variant: ${{ cuda_demotion }}
      python:
        entry_points: ["im2rec = mxnet._io.im2rec:main", "mxnet-launch = _mxnet_launch.__main__:main"]
      script:
        content: ${{ repack }} python --python-min ${{ python_min }}
        secrets: [MXNET_FEEDSTOCK_CACHE, PIP_CONFIG_FILE, PIP_INDEX_URL]
    requirements:
      build:
        - git
        - pip
        - pyyaml
        - ${{ repack_python }}
      run:
        - ${{ pin_subpackage("libmxnet", exact=True) }}
        - python >=${{ python_min }}
        # The build step also writes these into the metadata that pip reads.
        - numpy >=1.26,<3
        - requests >=2.20,<3
        # GluonTS and GluonCV import distutils, which only setuptools still provides.
        - setuptools
    tests:
      - package_contents:
          files:
            exists: [site-packages/mxnet/info.py]
            not_exists: ["**/*.so*", "**/*.dll", "**/*.dylib"]
    about:
      summary: Apache MXNet's Python package, patched for current Python and NumPy

  # Pillow decodes what the engine has only old code for. Solvers take the first of these two; the
  # second keeps `mxnet` installable on a Python that is newer than Pillow's builds.
  - package: {name: py-mxnet-decoders, version: "1"}
    build:
      skip: not (linux and x86_64)
      string: pillow_${{ build_number }}
    requirements:
      run: [pillow >=10.3]
    tests:
      - package_contents: {files: {not_exists: ["**"]}}

  - package: {name: py-mxnet-decoders, version: "0"}
    build:
      skip: not (linux and x86_64)
      string: none_${{ build_number }}
      variant:
        down_prioritize_variant: 1
    requirements:
      run: [python >=3.15]
    tests:
      - package_contents: {files: {not_exists: ["**"]}}

  - package:
      name: py-mxnet
    build:
      noarch: python
      string: ${{ device }}_h${{ hash }}_${{ build_number }}
      variant:
        down_prioritize_variant: ${{ cuda_demotion }}
    requirements:
      run:
        - ${{ pin_subpackage("py-mxnet-base", exact=True) }}
        - python >=${{ python_min }}
        # Not every mirror has Pillow or Graphviz for the other platforms.
        - if: linux and x86_64
          then: [py-mxnet-decoders, python-graphviz >=0.8.1]
    tests:
      - package_contents: {files: {not_exists: ["**"]}}
    about:
      summary: Apache MXNet's Python package, with what decodes more images and draws networks

  - package:
      name: mxnet-base
    build:
      skip: nccl_impl == "nccl" and not cuda
      string: ${{ device }}_${{ blas_impl }}${{ "_nccl" if nccl_impl == "nccl" }}_h${{ hash }}_${{ build_number }}
      variant:
        down_prioritize_variant: ${{ cuda_demotion + (blas_impl != default_blas) | int + (cuda and nccl_impl == "stub") | int }}
    requirements:
      run:
        - ${{ pin_subpackage("py-mxnet-base", exact=True) }}
        - ${{ pin_subpackage("libmxnet", exact=True) }}
        # Written out, because pin_subpackage takes whichever variant was rendered last.
        - libmxnet-blas ==${{ version }} ${{ blas_impl }}_${{ build_number }}
        - if: cuda
          then: libmxnet-nccl ==${{ version }} ${{ nccl_impl }}_${{ build_number }}
        # NumPy then uses MKL too. OpenBLAS is its default, and a pin would hold PyTorch back.
        - if: blas_impl == "mkl"
          then: libblas * *_mkl
    tests:
      - package_contents: {files: {not_exists: ["**"]}}
    about:
      summary: Apache MXNet, on current Python and NumPy, without Pillow and Graphviz

  - package:
      name: mxnet
    source:
      - path: ${{ root }}/tests/package
        target_directory: tests
        use_gitignore: false
        filter:
          exclude: ["**/__pycache__/**"]
    build:
      skip: nccl_impl == "nccl" and not cuda
      string: ${{ device }}_${{ blas_impl }}${{ "_nccl" if nccl_impl == "nccl" }}_h${{ hash }}_${{ build_number }}
      variant:
        down_prioritize_variant: ${{ cuda_demotion + (blas_impl != default_blas) | int + (cuda and nccl_impl == "stub") | int }}
    requirements:
      run:
        - ${{ pin_subpackage("mxnet-base", exact=True) }}
        - ${{ pin_subpackage("py-mxnet", exact=True) }}
    # The whole stack is tested here, where it first exists in every variant.
    tests:
      - script: python tests/run.py --numprocesses 2 --dist worksteal
        files:
          source: [tests/]
        requirements:
          run:
            # Not every mirror has the newest for the other platforms.
            - python ${{ "3.15.*" if linux and x86_64 else ">=3.13,<3.16" }}
            - numpy 2.*
            - pip
            - pytest
            - pytest-xdist
          build:
            - if: cuda
              then: cuda-driver-dev_linux-64 12.*
      - script: python tests/run.py --numprocesses 2 --dist worksteal
        files:
          source: [tests/]
        requirements:
          run: ["python ${{ python_min }}.*", numpy 1.26.*, pip, pytest, pytest-xdist]
          build:
            - if: cuda
              then: cuda-driver-dev_linux-64 12.*
      - script: python tests/run.py --consumer
        files:
          source: [tests/]
        requirements:
          run:
            - ${{ compiler("c") }}
            - ${{ compiler("cxx") }}
            - ${{ stdlib("c") }}
            - cmake
            - ninja
          build:
            - if: cuda
              then: cuda-driver-dev_linux-64 12.*
      # OpenCV is large, and every CPU variant has the same engine.
      - if: linux and x86_64 and not cuda and blas_impl == default_blas
        then:
          script: python tests/codec_bindings.py --import-first PIL.Image --import-first cv2
          files:
            source: [tests/]
          requirements:
            run: [pillow, py-opencv * headless*]
    about:
      summary: Apache MXNet, on current Python and NumPy

  - package:
      name: mxnet-cpu
    build:
      skip: cuda or nccl_impl == "nccl"
      string: ${{ device }}_${{ blas_impl }}_h${{ hash }}_${{ build_number }}
      variant:
        down_prioritize_variant: ${{ (blas_impl != default_blas) | int }}
    requirements:
      run:
        - ${{ pin_subpackage("mxnet", exact=True) }}
    tests:
      - package_contents: {files: {not_exists: ["**"]}}
    about:
      summary: Apache MXNet for CPUs; it keeps the CUDA builds out of an environment

  - package:
      name: mxnet-cuda
    build:
      skip: not cuda
      string: ${{ device }}_${{ blas_impl }}${{ "_nccl" if nccl_impl == "nccl" }}_h${{ hash }}_${{ build_number }}
      variant:
        # As for mxnet, less what the best CUDA build has.
        down_prioritize_variant: ${{ cuda_demotion - 2 + (blas_impl != default_blas) | int + (nccl_impl == "stub") | int }}
    requirements:
      run:
        - ${{ pin_subpackage("mxnet", exact=True) }}
        # An older driver gets the older engine, whose toolkit it can compile with.
        - __cuda >=${{ cuda_compiler_version }}
    tests:
      - script: ls $PREFIX/lib/libmxnet.so $PREFIX/lib/libcudart.so.* $PREFIX/lib/libcudnn.so.*
    about:
      summary: Apache MXNet for NVIDIA GPUs, with everything but the driver

  # The last resort, for an older driver where the older engine is not on offer or not wanted.
  - package:
      name: mxnet-cuda
    build:
      skip: not cuda or cuda_compiler_version == "11.2"
      string: ${{ device }}_${{ blas_impl }}${{ "_nccl" if nccl_impl == "nccl" }}_h${{ hash }}_anydriver_${{ build_number }}
      variant:
        down_prioritize_variant: ${{ 6 + (blas_impl != default_blas) | int + (nccl_impl == "stub") | int }}
    requirements:
      run:
        - ${{ pin_subpackage("mxnet", exact=True) }}
    tests:
      - package_contents: {files: {not_exists: ["**"]}}
    about:
      summary: Apache MXNet for NVIDIA GPUs, with everything but the driver

about:
  homepage: https://mxnet.apache.org
  repository: https://github.com/apache/mxnet
  license: Apache-2.0
  license_file: licenses/mxnet/
  summary: Apache MXNet, repackaged from the MXNet project's PyPI wheels

extra:
  feedstock-name: mxnet
  recipe-maintainers:
    - mxnet-feedstock/maintainers
