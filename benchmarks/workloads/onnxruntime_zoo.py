"""An exported network on one image."""

from importlib import import_module

from benchmarks.libraries import Call
from benchmarks.workloads import seeded

onnxruntime = import_module("onnxruntime")


def bind(path: str, threads: int) -> Call:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    (image,) = session.get_inputs()
    feed = {image.name: seeded.normal(image.shape, seed=1)}
    return lambda: session.run(None, feed)
