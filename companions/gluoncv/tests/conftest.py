import random

import matplotlib
import mxnet as mx
import numpy as np
import pytest

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def seeded_and_offline(monkeypatch):
    for seed in (random.seed, np.random.seed, mx.random.seed):
        seed(0)
    monkeypatch.setattr("requests.Session.send", lambda _, r, **__: pytest.fail(f"fetches {r.url}"))
