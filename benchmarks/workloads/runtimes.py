"""A model's ONNX export in other runtimes, in float32."""

from importlib import import_module

import numpy as np

from benchmarks.libraries import Call


def onnxruntime(prefix: str, threads: int) -> Call:
    library = import_module("onnxruntime")
    options = library.SessionOptions()
    options.intra_op_num_threads = threads
    session = library.InferenceSession(f"{prefix}.onnx", options, ["CPUExecutionProvider"])
    feed = {"data": np.load(f"{prefix}.npy")}
    return lambda: session.run(None, feed)


def openvino(prefix: str, threads: int) -> Call:
    options = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
    model = import_module("openvino").Core().compile_model(f"{prefix}.onnx", "CPU", options)
    request, data = model.create_infer_request(), np.load(f"{prefix}.npy")
    return lambda: [request.infer([data])[0]]
