"""Networks learn from what GluonCV's own transforms make of a synthetic image."""

import gluoncv
import mxnet as mx
import numpy as np
from gluoncv.data.transforms import presets
from gluoncv.model_zoo import get_model


def scene():
    image = np.full((96, 96, 3), 30, "uint8")
    image[24:72, 24:72] = 220
    return mx.nd.array(image, dtype="uint8"), np.array([[24.0, 24, 72, 72, 1, 0]])


def batch(sample):
    return [mx.nd.array(part).expand_dims(0) for part in sample]


def assert_learns(net, loss, steps=5):
    trainer = mx.gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 1e-3})
    losses = []
    for _ in range(steps):
        with mx.autograd.record():
            value = loss().sum()
        value.backward()
        trainer.step(1, ignore_stale_grad=True)
        losses.append(value.asscalar())
    assert losses[-1] < 0.9 * losses[0], losses


def test_center_net():
    net = get_model("center_net_mobilenetv3_small_duc_voc", pretrained_base=False)
    net.initialize()
    transform = presets.center_net.CenterNetDefaultTrainTransform(64, 64, num_class=20)
    image, heatmap, *_ = batch(transform(*scene()))
    assert heatmap[0, 1].max() == 1 and heatmap[0, 0].max() == 0
    focal = gluoncv.loss.HeatmapFocalLoss(from_logits=True)
    assert_learns(net, lambda: focal(net(image)[0], heatmap))


def test_yolo():
    net = get_model("yolo3_mobilenet0.25_voc", pretrained_base=False)
    net.initialize()
    image, *targets, boxes = batch(presets.yolo.YOLO3DefaultTrainTransform(64, 64, net)(*scene()))
    assert targets[0].sum() == 1
    assert_learns(net, lambda: sum(net(image, boxes, *targets)))


def test_fast_scnn():
    net = get_model("fastscnn_citys", crop_size=96, aux=False)
    image = scene()[0].transpose((2, 0, 1)).astype("float32") / 255
    images = mx.nd.stack(image, image.flip(2).sqrt())
    classes = mx.nd.stack(image[0] > 0.5, image[0] > 0.5)
    entropy = mx.gluon.loss.SoftmaxCrossEntropyLoss(axis=1)
    assert_learns(net, lambda: entropy(net(images)[0], classes))


def test_faster_rcnn_targets():
    net = get_model("faster_rcnn_resnet50_v1b_voc", pretrained_base=False)
    net.rpn.anchor_generator.initialize()
    transform = presets.rcnn.FasterRCNNDefaultTrainTransform(128, 128, net, flip_p=0)
    image, label, (classes,), *_ = transform(*scene())
    assert image.shape == (3, 128, 128)
    np.testing.assert_allclose(label[0, :4], [32, 32, 96, 96])
    assert classes.max() == 1
