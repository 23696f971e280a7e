"""A suite that sets the model zoo's networks beside their exports in onnxruntime."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version

from benchmarks.contenders import Contender, Work
from benchmarks.report import Speed, speed_table
from benchmarks.setting import Setting

MODELS = {
    "MobileNetV2": "mobilenetv2_1.0",
    "ResNet-50": "resnet50_v1",
    "DenseNet-121": "densenet121",
}
IMAGE = (1, 3, 224, 224)


def inference(setting: Setting) -> Iterator[str]:
    arena, first = setting.arena, setting.ours[0]
    peer = Contender("onnxruntime", sys.executable, "numpy", first.threads)
    optimized = replace(first, name=f"{first.name} after optimize_for")
    path = str(arena.scratch / "model.onnx")
    measured = {}
    for title, model in MODELS.items():
        arena.ask(optimized, "run", "mxnet_zoo:export", model, IMAGE, path)
        work: Work = {peer: ("onnxruntime_zoo:bind", path, peer.threads)}
        for contender in (*setting.releases, optimized):
            work[contender] = ("mxnet_zoo:bind", model, IMAGE, contender is optimized)
        arena.load(title, work)
        measured[title] = arena.race(list(work), rounds=3, seconds=0.2)
    arena.dismiss([peer, optimized])
    speeds = [*setting.speeds(peer), *(Speed(optimized.name, c.name) for c in (peer, first))]
    title = f"One image, hybridized, beside onnxruntime {version('onnxruntime')} (ms)"
    yield speed_table(title, measured, speeds)
