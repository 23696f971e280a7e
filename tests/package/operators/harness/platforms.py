"""Where the table runs, and which rows count there."""

import os
import platform
import sys
from pathlib import Path

EMULATED = os.environ.get("MXNET_TEST_EMULATED") == "1"
_WANTS_OURS = os.environ.get("MXNET_STOCK_OPERATORS") != "1"
OUR_OPERATORS = sys.platform == "linux" and _WANTS_OURS
SOME_OF_OURS = sys.platform == "win32" and _WANTS_OURS
_CPU_INFO = Path("/proc/cpuinfo")
TRAITS = {
    sys.platform,
    "arm" if platform.machine().lower() in ("aarch64", "arm64") else "x86",
    *["vnni"] * (_CPU_INFO.exists() and "_vnni" in _CPU_INFO.read_text()),
    "cuda" if os.environ.get("MXNET_TEST_VARIANT", "").startswith("cuda") else "cpu",
}
# Rows are written here, so only here must a known failure fail, unless it names another place.
AT_HOME = OUR_OPERATORS and {"x86", "cpu"} <= TRAITS


def failing_rows():
    """Each "family: row" that fails on this platform. A comment above a group gives its reason."""
    path = Path(__file__).parents[1] / "failing" / f"{sys.platform}.txt"
    groups = (
        [group.splitlines() for group in path.read_text().split("\n\n")] if path.exists() else []
    )
    assert all(group[0].startswith("# ") for group in groups), f"a group in {path} has no reason"
    return {line for group in groups for line in group if not line.startswith("#")}
