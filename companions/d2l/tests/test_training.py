"""The book's networks and helpers, on synthetic data."""

import matplotlib
import pytest
from d2l import mxnet as d2l
from mxnet import gluon, np, npx
from mxnet.gluon import nn

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def seeded_in_numpy_mode():
    npx.set_np()
    npx.random.seed(0)
    yield
    npx.reset_np()


class Tensors(d2l.DataModule):
    batch_size = 16

    def __init__(self, *tensors):
        self.tensors = tensors

    def get_dataloader(self, train):
        return self.get_tensorloader(self.tensors, False, slice(0, 64) if train else slice(64, 80))


class Adam:
    def configure_optimizers(self):
        return gluon.Trainer(self.parameters(), "adam", {"learning_rate": 0.02})


def fit(model, data, epochs):
    """The accuracy on the examples that training did not see."""
    model.board.display = False
    d2l.Trainer(max_epochs=epochs, gradient_clip_val=1).fit(model, data)
    *inputs, labels = next(iter(data.val_dataloader()))
    return float(model.accuracy(model(*inputs), labels))


def test_a_cnn_tells_rows_from_columns():
    class ResNet(Adam, d2l.Classifier):
        def __init__(self):
            super().__init__()
            self.net = nn.Sequential()
            self.net.add(d2l.Residual(4, use_1x1conv=True), nn.GlobalAvgPool2D(), nn.Dense(2))
            self.net.initialize()

    images = np.random.normal(0, 0.1, (80, 1, 8, 8))
    images[0::2, :, ::2, :] += 1
    images[1::2, :, :, ::2] += 1
    assert fit(ResNet(), Tensors(images, np.arange(80) % 2), epochs=12) > 0.9


def test_a_gru_learns_to_count():
    class Counter(Adam, d2l.RNNLM):
        pass

    tokens = (np.arange(80).reshape(-1, 1) + np.arange(6)) % 7
    model = Counter(d2l.GRU(16, num_layers=1), vocab_size=7)
    assert fit(model, Tensors(tokens[:, :-1], tokens[:, 1:]), epochs=6) > 0.9
    assert model.predict("cd", 3, d2l.Vocab(list("bcdefg")), d2l.cpu()) == "cdefg"


def test_a_transformer_finds_a_token_at_any_position():
    class Finder(Adam, d2l.Classifier):
        def __init__(self):
            super().__init__()
            self.encoder = d2l.TransformerEncoder(4, 16, 16, num_heads=2, num_blks=1, dropout=0)
            self.dense = nn.Dense(2)
            self.dense.initialize()

        def forward(self, tokens, lengths):
            return self.dense(self.encoder(tokens, lengths)[:, 0])

    labels, tokens = np.arange(80) % 2, np.zeros((80, 6))
    tokens[np.arange(80), 1 + np.arange(80) % 5] = 1 + labels
    assert fit(Finder(), Tensors(tokens, np.full(80, 6.0), labels), epochs=10) > 0.9


def test_the_trainer_plots_its_progress():
    data = d2l.SyntheticRegressionData(np.array([2, -3.4]), 4.2, num_train=64, num_val=32)
    model = d2l.LinearRegressionScratch(2, lr=0.5)
    d2l.Trainer(max_epochs=4).fit(model, data)
    assert model.w.reshape(-1).tolist() == pytest.approx([2, -3.4], abs=0.3)
    assert model.board.fig.gca().lines
