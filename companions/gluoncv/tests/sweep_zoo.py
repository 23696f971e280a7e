"""One untrained model of each family. Too slow for every build: pytest runs it only by name."""

import mxnet as mx
import numpy as np
import pytest
from gluoncv import model_zoo

NO_BASE = {"pretrained_base": False}
CROP = {**NO_BASE, "crop_size": 96}
SMALL, MEDIUM = (1, 3, 32, 32), (1, 3, 96, 96)
IMAGENET, INCEPTION, CLIP = (1, 3, 224, 224), (1, 3, 299, 299), (1, 3, 16, 112, 112)
# name: (arguments, the shape of each input)
MODELS = {
    # Classifiers
    "alexnet": ({}, MEDIUM),
    "cifar_residualattentionnet56": ({}, SMALL),
    "cifar_resnet20_v1": ({}, SMALL),
    "cifar_resnext29_32x4d": ({}, SMALL),
    "cifar_wideresnet16_10": ({}, SMALL),
    "darknet53": ({}, SMALL),
    "densenet121": ({}, IMAGENET),
    "dla34": ({}, IMAGENET),
    "googlenet": (NO_BASE, IMAGENET),
    "hrnet_w18_small_v1_c": ({}, IMAGENET),
    "inceptionv3": ({}, INCEPTION),
    "mobilenet0.25": ({}, SMALL),
    "mobilenet1.0_int8": ({}, IMAGENET),
    "mobilenetv2_0.25": ({}, SMALL),
    "mobilenetv3_small": ({}, SMALL),
    "nasnet_4_1056": ({}, IMAGENET),
    "resnest14": ({}, SMALL),
    "resnet18_v1": ({}, SMALL),
    "resnet18_v1b": ({}, SMALL),
    "resnet18_v1b_0.89": ({}, SMALL),
    "resnext50_32x4d": ({}, SMALL),
    "se_resnet18_v2": ({}, SMALL),
    "senet_154": ({}, SMALL),
    "shufflenet_v1": ({}, IMAGENET),
    "shufflenet_v2": ({}, IMAGENET),
    "squeezenet1.1": ({}, IMAGENET),
    "vgg11": ({}, SMALL),
    "xception": ({}, INCEPTION),
    # Detectors
    "center_net_dla34_voc": (NO_BASE, MEDIUM),
    "center_net_resnet18_v1b_dcnv2_voc": (NO_BASE, MEDIUM),
    "doublehead_rcnn_resnet50_v1b_voc": (NO_BASE, MEDIUM),
    "faster_rcnn_fpn_resnet50_v1b_coco": (NO_BASE, MEDIUM),
    "faster_rcnn_resnet50_v1b_voc": (NO_BASE, MEDIUM),
    "mask_rcnn_resnet18_v1b_coco": (NO_BASE, MEDIUM),
    "ssd_300_mobilenet0.25_voc": (NO_BASE, (1, 3, 300, 300)),
    "yolo3_mobilenet0.25_voc": (NO_BASE, MEDIUM),
    # Segmenters
    "danet_resnet50_citys": (CROP, MEDIUM),
    "deeplab_resnet50_ade": (CROP, MEDIUM),
    "deeplab_v3b_plus_wideresnet_citys": (CROP, MEDIUM),
    "fastscnn_citys": ({"crop_size": 96}, MEDIUM),
    "fcn_resnet50_voc": (CROP, MEDIUM),
    "hrnet_w18_small_v1_s": ({}, MEDIUM),
    "icnet_resnet50_citys": (CROP, MEDIUM),
    "psp_resnet50_ade": (CROP, MEDIUM),
    # Pose, depth and tracking
    "alpha_pose_resnet101_v1b_coco": (NO_BASE, SMALL),
    "mobile_pose_mobilenetv3_small": (NO_BASE, SMALL),
    "monodepth2_resnet18_kitti_mono_640x192": (NO_BASE, MEDIUM),
    "monodepth2_resnet18_posenet_kitti_mono_640x192": (NO_BASE, (1, 6, 96, 96)),
    "siamrpn_alexnet_v2_otb15": ({"is_train": True}, (1, 3, 127, 127), (1, 3, 255, 255)),
    "simple_pose_resnet18_v1b": (NO_BASE, SMALL),
    # Actions
    "c3d_kinetics400": ({}, CLIP),
    "i3d_inceptionv1_kinetics400": (NO_BASE, (1, 3, 16, 64, 64)),
    "i3d_inceptionv3_kinetics400": (NO_BASE, (1, 3, 16, 96, 96)),
    "i3d_nl5_resnet50_v1_kinetics400": (NO_BASE, (1, 3, 8, 64, 64)),
    "i3d_slow_resnet101_f16s4_kinetics700": (NO_BASE, (1, 3, 4, 32, 32)),
    "inceptionv1_ucf101": (NO_BASE, IMAGENET),
    "inceptionv3_ucf101": (NO_BASE, INCEPTION),
    "p3d_resnet50_kinetics400": (NO_BASE, (1, 3, 16, 64, 64)),
    "r2plus1d_resnet18_kinetics400": (NO_BASE, (1, 3, 8, 32, 32)),
    "resnet18_v1b_kinetics400": (NO_BASE, SMALL),
    "slowfast_4x16_resnet50_kinetics400": (NO_BASE, (1, 3, 36, 32, 32)),
    "vgg16_ucf101": (NO_BASE, SMALL),
}


def arrays(result):
    if isinstance(result, mx.nd.NDArray):
        return [result.asnumpy()]
    parts = result.values() if isinstance(result, dict) else result
    return [array for part in parts for array in arrays(part)]


def test_no_family_is_left_out():
    makers = model_zoo.model_zoo._models
    left_out = {f.__module__ for f in makers.values()} - {
        makers[name].__module__ for name in MODELS
    }
    # These two only assemble the other R-CNNs' parts.
    assert left_out == {makers[f"custom_{kind}_rcnn_fpn"].__module__ for kind in ("faster", "mask")}


@pytest.mark.filterwarnings("ignore:Parameter .* is already initialized")
@pytest.mark.parametrize("name", MODELS)
def test_runs_untrained(name):
    arguments, *shapes = MODELS[name]
    net = model_zoo.get_model(name, pretrained=False, **arguments)
    net.initialize()
    if hasattr(net, "rpn"):
        # Each proposal costs as much as an image.
        net.rpn._test_post_nms = net._rpn_test_post_nms = net._rcnn_max_dets = 8
    outputs = arrays(net(*(mx.nd.random.uniform(shape=shape) for shape in shapes)))
    assert outputs
    for output in outputs:
        assert np.isfinite(output).any()
