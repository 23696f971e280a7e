"""Where the table runs, and which rows count there."""

import os
import platform
import sys
from pathlib import Path

EMULATED = os.environ.get("MXNET_TEST_EMULATED") == "1"
_WANTS_OURS = os.environ.get("MXNET_STOCK_OPERATORS") != "1"
OUR_OPERATORS = sys.platform == "linux" and _WANTS_OURS
SOME_OF_OURS = sys.platform == "win32" and _WANTS_OURS
TRAITS = {
    sys.platform,
    "arm" if platform.machine().lower() in ("aarch64", "arm64") else "x86",
    "cuda" if os.environ.get("MXNET_TEST_VARIANT", "").startswith("cuda") else "cpu",
}
# Rows are written here, so only here must a known failure fail, unless it names another place.
AT_HOME = OUR_OPERATORS and {"x86", "cpu"} <= TRAITS

# The stock operators have many faults, and Windows' engine lacks some operators. So without all of
# ours, a row counts only if it was recorded as passing.
PASSING = Path(__file__).parents[1] / "passing" / f"{sys.platform}.txt"


def recorded_rows():
    return set(PASSING.read_text().splitlines()) if PASSING.exists() else set()
