"""A feedstock of the real one's shape that the real rattler-build builds offline in a second."""

import hashlib
import zipfile

import pytest

from mxnet_feedstock import channel
from mxnet_feedstock.environments import native_platform

RECIPE = """\
context:
  device: ${{ "cpu" if cuda_compiler_version == "None" else "cuda" }}
recipe: {name: mxnet, version: "1.0"}
outputs:
  - package: {name: libmxnet}
    source: [{path: native}]
    build:
      string: h${{ hash }}_0
      script: sh build.sh
  - package: {name: mxnet}
    source: [{path: ../tests}]
    build:
      string: ${{ device }}_${{ blas_impl }}_h${{ hash }}_0
      skip: nccl_impl == "nccl"
    requirements:
      run: ["${{ pin_subpackage('libmxnet', exact=True) }}"]
    tests:
      - script: sh check.sh
        files: {source: [check.sh]}
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    platform = native_platform()
    channel.index(tmp_path / "empty")
    wheel = tmp_path / "cache/wheels/mxnet-1.0-any.whl"
    wheel.parent.mkdir(parents=True)
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("base.py", "old\n")
    files = {
        "patches/1.0/0001-new.patch": "--- a/base.py\n+++ b/base.py\n@@ -1 +1 @@\n-old\n+new\n",
        "recipe/recipe.yaml": RECIPE,
        "recipe/conda_build_config.yaml": (
            "blas_impl: [openblas, mkl]\ncuda_compiler_version: [None]\nnccl_impl: [stub]\n"
        ),
        "recipe/wheels.toml": (
            f'[{platform}.cpu]\nname = "mxnet"\nversion = "1.0"\ntag = "any"\n'
            f'sha256 = "{hashlib.sha256(wheel.read_bytes()).hexdigest()}"\n'
        ),
        "recipe/native/build.sh": "echo one > $PREFIX/engine\n",
        "tests/check.sh": "test -f $PREFIX/engine\n",
        f".ci_support/{platform.replace('-', '_')}_.yaml": (
            f"channel_sources: ['{(tmp_path / 'empty').as_uri()}']\n"
        ),
    }
    root = tmp_path / "my feedstock"
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    monkeypatch.setenv("MXNET_FEEDSTOCK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("RATTLER_CACHE_DIR", str(tmp_path / "rattler"))
    return root
