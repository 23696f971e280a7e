"""GluonTS and GluonCV as pip installs them. Each runs in a new process, as a user's script does."""

import subprocess
import sys
from importlib.util import find_spec

import pytest

DEEPAR = """
import mxnet as mx, numpy as np
from gluonts.dataset.common import ListDataset
from gluonts.mx import DeepAREstimator, Trainer
mx.random.seed(1); np.random.seed(1)
series = ListDataset([{"start": "2021-03-01", "target": 50 + np.arange(90) % 7}], freq="D")
trainer = Trainer(epochs=2, num_batches_per_epoch=25, learning_rate=0.02)
model = DeepAREstimator("D", prediction_length=7, num_layers=1, num_cells=8, trainer=trainer)
(forecast,) = model.train(series).predict(series, num_samples=40)
assert forecast.samples.shape == (40, 7)
assert abs(np.median(forecast.samples) - 53) < 10, forecast.samples
"""
SSD = """
import sys
sys.modules["torch"] = None  # GluonCV refuses to be imported beside PyTorch 2
import mxnet as mx, numpy as np, gluoncv
mx.random.seed(1)
net = gluoncv.model_zoo.get_model("ssd_300_mobilenet0.25_coco", pretrained_base=False)
net.initialize()
net.hybridize()
classes, scores, boxes = (x.asnumpy() for x in net(mx.nd.random.uniform(shape=(2, 3, 300, 300))))
assert boxes.shape == (2, 100, 4)
assert np.isfinite(boxes).any()  # not all: random weights overflow the exp() of some sizes
assert 0 < scores.max() <= 1 and 0 <= classes.max() < 80
"""


@pytest.mark.parametrize(
    ("toolkit", "script"), [("gluonts", DEEPAR), ("gluoncv", SSD)], ids=["DeepAR", "SSD"]
)
def test_toolkit(toolkit, script, tmp_path):
    if find_spec(toolkit) is None:
        pytest.skip(f"{toolkit} is not installed")
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, timeout=300)
