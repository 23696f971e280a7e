"""Where the table runs, and which rows count there."""

import os
import platform
import sys
from pathlib import Path

EMULATED = os.environ.get("MXNET_TEST_EMULATED") == "1"
OUR_OPERATORS = os.environ.get("MXNET_STOCK_OPERATORS") != "1"
AS_GPU = "MXNET_TEST_AS_GPU" in os.environ
# As `engine.system()` gives it, without loading the engine.
_SYSTEM = "darwin" if os.environ.get("MXNET_LIBRARY_PATH", "").endswith(".dylib") else sys.platform
PLACE = "gpu" if AS_GPU else _SYSTEM
_CPU_INFO = Path("/proc/cpuinfo")
TRAITS = {
    PLACE,
    "arm" if platform.machine().lower() in ("aarch64", "arm64") else "x86",
    *["vnni"] * (_CPU_INFO.exists() and "_vnni" in _CPU_INFO.read_text()),
    "cuda" if os.environ.get("MXNET_TEST_VARIANT", "").startswith("cuda") else "cpu",
}
# Rows are written here, so only here must a known failure fail, unless it names another place.
AT_HOME = OUR_OPERATORS and {"linux", "x86", "cpu"} <= TRAITS


def refused_rows():
    """Each "family: row" that raises here. A comment above a group gives its reason."""
    path = Path(__file__).parents[1] / "refused" / f"{PLACE}.txt"
    groups = (
        [group.splitlines() for group in path.read_text().split("\n\n")] if path.exists() else []
    )
    assert all(group[0].startswith("# ") for group in groups), f"a group in {path} has no reason"
    return {line for group in groups for line in group if not line.startswith("#")}
