"""Where the installed binaries are, for the tests of the bridge and the engine."""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(importlib.util.find_spec("mxnet").origin).parent
IS_WHEEL = (PACKAGE / "lib").is_dir()
PREFIX = (PACKAGE if IS_WHEEL else Path(sys.prefix)).resolve()
ROOT = PREFIX / "Library" if os.name == "nt" else PREFIX
# macOS's libraries are tested on Linux too.
SYSTEM = "darwin" if os.environ.get("MXNET_LIBRARY_PATH", "").endswith(".dylib") else sys.platform
BRIDGE, ENGINE = (
    ROOT / name
    for name in {
        "linux": ("lib/libmxnet-blas.so", "lib/libmxnet.so"),
        "darwin": ("lib/libmxnet-blas.dylib", "lib/libmxnet.dylib"),
        "win32": ("bin/mxnet-blas.dll", "bin/libmxnet.dll"),
    }[SYSTEM]
)
DEVICE, BLAS, *EXTRAS = os.environ["MXNET_TEST_VARIANT"].split("_")

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="about the Linux loader")


def shipped_files():
    """Every file of our binary packages, by the package manager's records."""
    records = [json.loads(p.read_bytes()) for p in (PREFIX / "conda-meta").glob("libmxnet*.json")]
    files = [PREFIX / name for record in records for name in record["files"]]
    assert ENGINE in files
    return files


def run_python(*arguments, **environment):
    """Run a fresh interpreter. A variable that is given as None is unset."""
    merged = {k: v for k, v in (os.environ | environment).items() if v is not None}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=merged, capture_output=True, text=True, timeout=120)
