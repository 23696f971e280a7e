"""Seeded programs, run by our package and by the wheel.

Each program yields (name, value) pairs, saved to PROGRAM.npz in the current folder.
"""

import random

import mxnet as mx
import numpy as np
from mxnet import gluon, nd


def metrics():
    make = mx.metric.create
    for dtype in ("float16", "float32", "float64"):
        classifiers = [make(name) for name in ("acc", "pcc", "ce", "nll_loss")]
        # The wheel's default average, and its RMSE, depend on the batches.
        for average in ("macro", "micro"):
            classifiers += [make(name, average + name, average=average) for name in ("f1", "mcc")]
        classifiers += [make("top_k_acc", top_k=2), mx.metric.Perplexity(ignore_label=1)]
        # The wheel rounds each error to the arrays' type, and we do not.
        regressors = [make(name) for name in ("loss", *("mae", "mse") * (dtype == "float64"))]
        regressors += [make("pearsonr", each, average=each) for each in ("macro", "micro")]
        regressors.append(mx.metric.np(lambda label, pred: (label * pred).max(), "custom"))
        for _ in range(60):
            labels = nd.array(np.random.permutation(8) % 2, dtype=dtype)
            scores = nd.array(np.random.dirichlet([4, 4], 8), dtype=dtype)
            for metric in classifiers:
                metric.update([labels], [scores])
            for metric in regressors:
                metric.update([labels], [scores[:, 0] * 30])
        for metric in classifiers + regressors:
            yield f"{metric.name} {dtype}", metric.get()[1]


def initializers():
    init = mx.init
    for kind in (init.Uniform, init.Normal, init.Orthogonal, init.Xavier, init.MSRAPrelu):
        for shape in ((4, 6), (3, 2, 4, 4)):
            weight = nd.zeros(shape)
            kind()(init.InitDesc("w_weight"), weight)
            if kind is init.Orthogonal:  # NumPy's LAPACK picks the sign of each singular vector
                rows = weight.reshape(shape[0], -1)
                weight = rows * rows[:, :1].sign()
            yield f"{kind.__name__} {shape}", weight
    for initializer in (init.Bilinear(), init.LSTMBias(2), init.Constant(np.float64(0.3))):
        weight = nd.zeros((4, 1, 4, 4))
        initializer(init.InitDesc("w_weight"), weight)
        yield initializer.dumps(), weight


def optimizers():
    schedulers = mx.lr_scheduler
    for name in sorted(mx.optimizer.Optimizer.opt_registry.keys() - {"_svrgoptimizer", "lars"}):
        # On the wheel, learning_rate does not always reach a scheduler.
        for schedule in (
            schedulers.FactorScheduler(2, np.float32(0.7), base_lr=np.float32(0.1)),
            schedulers.CosineScheduler(9, np.float32(0.1), warmup_steps=2),
        ):
            optimizer = mx.optimizer.create(
                name, learning_rate=np.float32(0.1), lr_scheduler=schedule
            )
            update, weight = mx.optimizer.get_updater(optimizer), nd.random.normal(shape=(3, 4))
            for _ in range(6):
                update(0, nd.random.normal(shape=(3, 4)), weight)
            yield f"{name} {type(schedule).__name__}", weight
    # With one weight, the wheel's faults in these two do not show.
    for name, options in (("lars", {"momentum": 0.9}), ("adadelta", {"rescale_grad": 0.001})):
        schedule = schedulers.FactorScheduler(1, 0.5, base_lr=0.1)
        optimizer = mx.optimizer.create(name, learning_rate=0.1, lr_scheduler=schedule, **options)
        optimizer.idx2name = {0: "layer_weight"}
        update, weight = mx.optimizer.get_updater(optimizer), nd.ones((3, 4))
        for _ in range(4):
            update(0, nd.random.normal(shape=(3, 4)), weight)
        yield f"{name} {options}", weight


def random_key(size):
    index, other = np.random.randint(-size, size, 2)
    choices = (index, slice(index, None), slice(None, None, other or 1), slice(None))
    return choices[np.random.randint(len(choices))]


def indexing():
    for array in (nd.array, mx.np.array):
        x = array(np.random.rand(4, 5, 6))
        keys = [tuple(random_key(size) for size in x.shape) for _ in range(60)]
        keys += [(np.random.randint(4, size=2), slice(None), [5, 0]), (..., None, np.int32(2))]
        for number, key in enumerate(keys):
            yield f"{type(x).__name__} get {number}", x[key].copy()
            x[key] = number
        yield f"{type(x).__name__} set", x


def records():
    writer = mx.recordio.MXIndexedRecordIO("data.idx", "data.rec", "w")
    for key in np.arange(8):
        label = np.random.rand(key) if key else np.float32(0.5)
        writer.write_idx(key, mx.recordio.pack((0, label, key, 0), np.random.bytes(key * 3)))
    writer.close()
    for name in ("data.idx", "data.rec"):
        yield name, np.fromfile(name, "uint8")
    reader = mx.recordio.MXIndexedRecordIO("data.idx", "data.rec", "r")
    for key in np.random.permutation(8):
        yield f"label {key}", mx.recordio.unpack(reader.read_idx(key))[0].label


def augmenters():
    options = dict.fromkeys(("brightness", "contrast", "saturation", "hue", "pca_noise"), 0.3)
    options |= {"rand_gray": 0.3, "rand_mirror": True, "mean": True, "std": True}
    shape = (3, 12, 12)
    plain = mx.image.CreateAugmenter(shape, rand_crop=True, rand_resize=True, **options)
    detection = mx.image.CreateDetAugmenter(shape, rand_crop=0.8, rand_pad=0.8, **options)
    for number in range(10):
        image = source = nd.array(np.random.randint(256, size=(30, 40, 3)), dtype="uint8")
        for augment in plain:
            image = augment(image)
        yield f"image {number}", image
        boxes = np.array([[0, 0.1, 0.2, 0.7, 0.9], [1, 0.4, 0.3, 0.8, 0.6]], "float32")
        for augment in detection:
            source, boxes = augment(source, boxes)
        yield f"detection {number}", source
        yield f"boxes {number}", boxes


def calibration():
    from mxnet.contrib.quantization import combine_histogram

    counts, edges = np.histogram([0.0], bins=801, range=(-1, 1))
    state = counts, edges, np.float32(0), np.float32(0), np.float32(0.9)
    for scale in (1.3, 2.9, 7.1):
        values = np.random.uniform(-scale, scale, 50).astype("float32")
        state = combine_histogram(state, values, values.min(), values.max(), abs(values).max())
        yield f"range {scale}", state[-1]


def training():
    net = gluon.nn.HybridSequential()
    # Before BatchNorm a bias's gradient is only rounding noise, which Adam would scale up to steps.
    convolution = gluon.nn.Conv2D(4, tuple(np.array([3, 3])), use_bias=False)
    net.add(convolution, gluon.nn.BatchNorm(), gluon.nn.Dense(2))
    net.initialize(mx.init.Xavier())
    net.hybridize()
    trainer, x = gluon.Trainer(net.collect_params(), "adam"), nd.random.normal(shape=(5, 1, 6, 6))
    for _ in range(3):
        with mx.autograd.record():
            loss = net(x).square()
        loss.backward()
        trainer.step(5)
    net.export("model")
    trainer.save_states("model.states")
    yield "input", x
    yield "output", net(x)


PROGRAMS = (metrics, initializers, optimizers, indexing, records, augmenters, calibration, training)

if __name__ == "__main__":
    for program in PROGRAMS:
        for seed in (random.seed, np.random.seed, mx.random.seed):
            seed(7)
        values = {n: v.asnumpy() if isinstance(v, nd.NDArray) else v for n, v in program()}
        np.savez(program.__name__, **values)
