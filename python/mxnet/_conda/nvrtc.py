"""Whether the toolkit's run-time compiler, NVRTC, suits the driver and the GPUs.

The engine compiles for each GPU's own compute capability, and has the driver load the PTX. CUDA's
compatibility between minor versions covers neither step.
"""

import ctypes
from collections.abc import Mapping

from . import engine


def _integers(function: str, count: int) -> list[int]:
    values = [ctypes.c_int() for _ in range(count)]
    engine.library()[function](*map(ctypes.byref, values))
    return [value.value for value in values]


def _targets() -> list[int]:
    (count,) = _integers("nvrtcGetNumSupportedArchs", 1)
    targets = (ctypes.c_int * count)()
    engine.library()["nvrtcGetSupportedArchs"](targets)
    return list(targets)


def obstacle(capabilities: Mapping[str, int]) -> str | None:
    """The cause and its cure, for GPUs given by name with their capability (89 for 8.9)."""
    major, minor = _integers("nvrtcVersion", 2)
    (number,) = _integers("cuDriverGetVersion", 1)
    driver = number // 1000, number % 1000 // 10
    if driver < (major, minor):
        return (
            f"the driver, which is for CUDA {driver[0]}.{driver[1]}, cannot load what the CUDA "
            f"{major}.{minor} toolkit compiles; update the driver, or install a cudatoolkit "
            "that is no newer"
        )
    targets = _targets()
    for gpu, capability in capabilities.items():
        if capability not in targets:
            return (
                f"the CUDA {major}.{minor} toolkit cannot compile for {gpu}; "
                "install cudatoolkit=11.8"
            )
    return None
