"""Runs in one contender's Python, and answers one request of the suite in reading.py."""

import json
import sys
from importlib import import_module
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks.worker import _resident_bytes

mx = import_module("mxnet")


def pack(folder: str) -> None:
    writer = mx.recordio.MXRecordIO(f"{folder}/images.rec", "w")
    for number, path in enumerate(sorted(Path(folder).glob("*.jpg"))):
        writer.write(mx.recordio.pack((0, 0, number, 0), path.read_bytes()))
    writer.close()


def read(kind: str, options: dict[str, Any]) -> dict[str, float]:
    """Times a pass from opening the file on, so that reading ahead hides no work."""
    create = getattr(mx.io, kind)
    before = _resident_bytes("VmRSS")
    checksum = sum(np.abs(batch.data[0].asnumpy()).sum(dtype=float) for batch in create(**options))
    peak = _resident_bytes("VmHWM") - before
    start = perf_counter()
    for batch in create(**options):
        batch.data[0].wait_to_read()
    return {"seconds": perf_counter() - start, "peak": peak, "checksum": float(checksum)}


if __name__ == "__main__":
    name, *arguments = json.loads(sys.argv[1])
    requests: dict[str, Any] = {"pack": pack, "read": read}
    print(json.dumps(requests[name](*arguments)))
