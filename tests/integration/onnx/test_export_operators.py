"""Every export converter against onnxruntime, with fixed and with dynamic shapes."""

import functools
import itertools
import json

import mxnet as mx
import numpy as np
import pytest
from mxnet._onnx.exporter.registry import CONVERTERS

X, IMAGE = (2, 3, 4), (2, 4, 7, 8)
RANDOM = np.random.default_rng(1)
UNIT = RANDOM.uniform(0.1, 0.9, X).astype(np.float32)
HALVES = np.arange(-12, 12, dtype=np.float32).reshape(X) / 2
WHOLE = RANDOM.integers(-2, 3, X).astype(np.float32)
CORNERS = RANDOM.uniform(0, 1, (2, 30, 2))
BOXES = np.concatenate(
    [
        RANDOM.integers(-1, 3, (2, 30, 1)),
        RANDOM.uniform(-0.2, 1, (2, 30, 1)),
        CORNERS,
        CORNERS + 0.8,
    ],
    axis=2,
    dtype=np.float32,
)
REGIONS = [[0, 1, 1, 6, 5], [1, 0, 2, 7, 6]]
CASES = []


def case(operators, *inputs, **choices):
    """Add each operator with each combination of the options that are given as lists."""
    lists = [value if isinstance(value, list) else [value] for value in choices.values()]
    for operator, values in itertools.product(operators.split(), itertools.product(*lists)):
        options = {k: v for k, v in zip(choices, values, strict=True) if v != "default"}
        CASES.append(pytest.param(operator, inputs, options, id=f"{operator}{options or ''}"))


case("abs ceil floor negative relu sign square trunc fix round logical_not", HALVES)
case("cos cosh sin sinh tan tanh arccos arcsin arcsinh arctan arctanh erf exp expm1", UNIT)
case("log log2 log10 log1p reciprocal sigmoid softsign sqrt rsqrt hard_sigmoid", UNIT)
case("round", np.float32([np.inf, -np.inf, np.nan, 0.49999997, 2**23 + 1]))
case("ceil round", HALVES.astype(np.int32))
case("arccosh", UNIT + 1)
case("_copy BlockGrad MakeLoss make_loss Dropout Flatten zeros_like ones_like", X)
case("shape_array size_array _contrib_div_sqrt_dim SequenceReverse SequenceLast SequenceMask", X)
case("Cast amp_cast", HALVES, dtype="float16")
case("Cast", HALVES, dtype="int32")
case("amp_multicast", HALVES, HALVES, num_outputs=2)
case("Activation", X, act_type=["relu", "sigmoid", "tanh", "softrelu", "softsign"])
case("LeakyReLU", X, act_type=["leaky", "elu", "selu", "gelu"])
case("LeakyReLU", (2, 3, 3), (3,), act_type="prelu")
case("clip", X, a_min=-0.5, a_max=[0.2, float("inf")])
TESTS = "equal not_equal greater greater_equal lesser lesser_equal logical_and logical_or"
for name in f"{TESTS} logical_xor maximum minimum mod".split():
    case(f"broadcast_{name}", HALVES, WHOLE[:1])
    case(f"_{name}", WHOLE, WHOLE[::-1])
    case(f"_{name}_scalar", HALVES, scalar=-2)
for name in ("add", "sub", "mul", "div"):
    case(f"broadcast_{name} elemwise_{name}", X, UNIT)
case("broadcast_power _power add_n", UNIT, X)
case("_plus_scalar _minus_scalar _mul_scalar _div_scalar _power_scalar", UNIT, scalar=1.5)
case("_rminus_scalar _rdiv_scalar _rpower_scalar _rmod_scalar", UNIT, scalar=1.5, name="renamed")
case("_plus_scalar _mul_scalar _div_scalar _mod_scalar", HALVES.astype(np.int32), scalar=2)
case("where", WHOLE, X, X)
case("where", [0, 1], X, X)
case("sum mean prod max min", X, axis=["default", -1, (0, 2)], exclude=["default", True])
case("sum norm argmax argmin", X, axis=["default", 1], keepdims=[False, True])
case("sum max norm argmax", (5,), axis=0)
case("norm", X, ord=1, axis=(1, 2))
case("topk", X, k=2, axis=["default", 1], ret_typ=["default", "value", "both"])
case("sort argsort", X, is_ascend=["default", False])
case("dot", (3, 2, 3), (3, 4, 3), transpose_a=[False, True], transpose_b=[False, True])
case("dot", (3,), (3,))
case("batch_dot", (2, 3, 3), (2, 3, 3), transpose_a=[0, 1], transpose_b=[0, 1])
case("_linalg_gemm2", (2, 3, 4), (2, 5, 4), transpose_b=True, alpha=0.5)
case("FullyConnected", X, (5, 12), (5,), num_hidden=5)
case("FullyConnected", X, (5, 4), num_hidden=5, flatten=False, no_bias=True)
case("Embedding", [[0, 3], [2, -1]], (4, 5), input_dim=4, output_dim=5)
case(
    "BatchNorm", (2, 3, 3), (3,), (3,), (3,), [1, 2, 3], fix_gamma=["default", False], axis=[1, -1]
)
case("_contrib_SyncBatchNorm", IMAGE, (4,), (4,), (4,), [1, 2, 3, 4], key="k")
case("LayerNorm", (3, 3, 3), (3,), (3,), axis=["default", 0, -2])
case("GroupNorm", IMAGE, (2,), (2,), num_groups=2)
case("InstanceNorm", IMAGE, (4,), (4,))
case("L2Normalization", IMAGE, mode=["default", "channel", "spatial"])
case("LRN", IMAGE, nsize=3, alpha=0.5)
case("softmax log_softmax softmin", HALVES * 40, axis=["default", 1], temperature=["default", 30])
case("softmax", X, np.array([[0, 1, 2, 3]] * 2, np.int32), axis=1, use_length=True)
case("SoftmaxActivation", X, mode=["instance", "channel"])
case("SoftmaxOutput", X, (2, 3))
case("SoftmaxOutput", X, (2, 4), multi_output=True)
case("SoftmaxOutput", X, (2, 3), preserve_shape=True)
case("LinearRegressionOutput LogisticRegressionOutput MAERegressionOutput", X, X)
case("_contrib_interleaved_matmul_selfatt_qk", (5, 2, 36), heads=3)
case("_contrib_interleaved_matmul_selfatt_valatt", (5, 2, 36), (6, 5, 5), heads=3)
case("_contrib_interleaved_matmul_encdec_qk", (4, 2, 12), (5, 2, 24), heads=3)
case("_contrib_interleaved_matmul_encdec_valatt", (5, 2, 24), (6, 4, 5), heads=3)
WINDOW = {"kernel": (3, 2), "stride": ["default", (2, 3)], "pad": ["default", (1, 1)]}
case("Convolution", IMAGE, (6, 2, 3, 2), (6,), num_filter=6, num_group=2, dilate=(2, 1), **WINDOW)
case("Convolution_v1", IMAGE, (6, 4, 3, 2), (6,), num_filter=6, kernel=(3, 2))
case("Convolution", X, (5, 3, 2), (5,), num_filter=5, kernel=(2,), layout="NCW")
case("Deconvolution", IMAGE, (4, 3, 3, 2), num_filter=6, num_group=2, **WINDOW)
case("Deconvolution", IMAGE, (4, 3, 3, 2), num_filter=3, kernel=(3, 2), stride=(2, 2), adj=(1, 0))
for kind in ("max", "avg", "sum"):
    case("Pooling", IMAGE, pool_type=kind, pooling_convention=["valid", "full"], **WINDOW)
    case("Pooling", IMAGE, pool_type=kind, global_pool=1, layout=["default", "NHWC"])
case(
    "Pooling",
    IMAGE,
    pool_type="avg",
    count_include_pad=False,
    pooling_convention=["valid", "full"],
    kernel=(3, 3),
    stride=(2, 2),
    pad=(1, 1),
)
case("Pooling", IMAGE, pool_type="lp", p_value=[1, 2, 3], kernel=(2, 2))
case("Pooling", (2, 3, 9), kernel=(3,), stride=(2,))
case("Pooling_v1", IMAGE, kernel=(2, 2))
case("_contrib_AdaptiveAvgPooling2D", IMAGE, output_size=["default", 1, (3, 5)])
case("Pad", IMAGE, mode=["constant", "edge", "reflect"], pad_width=(0, 0, 0, 0, 1, 2, 3, 0))
case("Crop", IMAGE, h_w=(4, 3), offset=(1, 2), center_crop=[False, True])
case("UpSampling", IMAGE, scale=3, sample_type="nearest")
case("UpSampling", IMAGE, (4, 1, 4, 4), scale=2, sample_type="bilinear", num_filter=4, num_args=2)
case("_contrib_BilinearResize2D", IMAGE, height=9, width=5, align_corners=["default", False])
case("_contrib_BilinearResize2D", IMAGE, scale_height=1.7, scale_width=0.6)
case("_contrib_BilinearResize2D", IMAGE, height=1, width=[1, 5], align_corners=[True, False])
case("depth_to_space space_to_depth", (2, 4, 2, 6), block_size=2)
case("Reshape", X, shape=[(0, -1), (-3, -2), (0, 0, -4, -1, 2), (-4, 1, -1, -3), (-1, 0, 2)])
case("Reshape", X, shape=[(-1, 0), (0, -3), (-2, -3)], reverse=True)
case("reshape_like", X, (4, 6))
case("reshape_like", X, (5, 6, 7), lhs_end=-1, rhs_begin=1, rhs_end=2)
case("expand_dims", X, axis=[0, -1])
case("squeeze", (1, 3, 1), axis=["default", -1])
case("squeeze", (1, 1))
case("transpose", X, axes=["default", (1, 0, 2)])
case("SwapAxis", X, dim1=0, dim2=-1)
case("Concat _rnn_param_concat", X, X, dim=["default", 0])
case("stack", X, X, axis=["default", -1])
case("SliceChannel", X, num_outputs=3, squeeze_axis=[False, True])
case("split_v2", X, indices_or_sections=[2, (1, 3), (0, 2)], axis=2)
case("slice", X, begin=(None, 1), end=(1, None))
case("slice", X, begin=(None, 2, -1), end=(None, 0, None), step=(-1, -1, -2))
case("slice_axis", X, axis=-1, begin=1, end=[None, -1])
case("slice_like", X, (1, 2, 3), axes=["default", (0, -1)])
case("reverse", X, axis=[1, (0, 2)])
case("tile", (2, 3), reps=[(2,), (2, 1, 3)])
case("repeat", X, repeats=2, axis=["default", 0, -1])
case("broadcast_to", (2, 1), shape=(0, 3))
case("broadcast_axis", (1, 2, 1), axis=(0, 2), size=(3, 4))
case("broadcast_like", (1, 3, 1), X)
case("broadcast_like", (1, 5), X, lhs_axes=(0,), rhs_axes=(-1,))
case("take", X, [[-1, 1], [2, 7]], axis=["default", -1], mode=["default", "wrap"])
case("pick", X, [[0, 1, 9], [3, 2, -1]], keepdims=[False, True], mode=["default", "wrap"])
case("gather_nd", X, [[0, 1, 1], [2, 0, 1]])
case("one_hot", [[0, 2], [-1, 5]], depth=3, on_value=2, off_value=-1)
case("_zeros _ones", shape=(2, 3))
case("_full", shape=(2, 3), value=1.5)
case("_linspace", start=1, stop=2, num=5)
case("_arange", start=2, stop=["default", 7], step=0.5, repeat=[1, 2])
case("_contrib_arange_like", X, axis=["default", -1], start=1, step=0.5)
case("SequenceMask", (3, 3, 2), [1, 3, 2], use_sequence_length=True, axis=[0, 1], value=-2)
case("SequenceLast", (3, 3, 2), [1, 3, 2], use_sequence_length=True, axis=[0, 1])
case("SequenceReverse", (3, 3, 2), [3, 3, 3], use_sequence_length=True)
case("RNN", (5, 2, 3), (36,), (1, 2, 4), mode="rnn_relu", state_size=4, num_layers=1)
case(
    "RNN", (5, 2, 3), (108,), (1, 2, 4), mode="gru", state_size=4, num_layers=1, state_outputs=True
)
case("_contrib_box_decode", X, (1, 3, 4), format=["center", "corner"], clip=[-1, 0.3], std2=0.5)
case("_contrib_box_nms", BOXES, id_index=["default", 0], topk=["default", 9], overlap_thresh=0.4)
case("_contrib_box_nms", BOXES, id_index=0, background_id=0, force_suppress=[False, True])
case("_contrib_box_nms", BOXES, in_format="center", out_format="center", valid_thresh=0.3)
case(
    "_contrib_ROIAlign", IMAGE, REGIONS, pooled_size=(2, 3), spatial_scale=0.5, sample_ratio=[-1, 2]
)
case("ROIPooling", IMAGE, REGIONS, pooled_size=(2, 3), spatial_scale=1)


def build(operator, inputs, options):
    function = getattr(mx.sym, operator, None) or getattr(mx.sym._internal, operator, None)
    if function is None:
        function = functools.reduce(getattr, operator.strip("_").split("_", 1), mx.sym)
    return function(*(mx.sym.var(f"x{i}") for i in range(len(inputs))), **options)


def prepare(bridge, operator, inputs, options):
    feed = {f"x{i}": bridge.data(spec) for i, spec in enumerate(inputs)}
    return build(operator, inputs, options), feed


@pytest.mark.parametrize(("operator", "inputs", "options"), CASES)
def test_numbers_match(bridge, operator, inputs, options):
    symbol, feed = prepare(bridge, operator, inputs, options)
    for dynamic in (False, True):
        bridge.export(symbol, {}, feed, dynamic=dynamic)
        bridge.check_export(symbol, {}, feed)


def test_ties_go_to_the_lower_index_and_nan_is_largest(bridge):
    feed = {"x": np.float32([1, 0, np.nan, 1, np.inf, 0, -np.inf, np.nan] * 12)}
    x = mx.sym.var("x")
    bridge.export(mx.sym.Group([x.argsort(), x.argsort(is_ascend=False), x.topk(k=40)]), {}, feed)
    keys = np.nan_to_num(feed["x"], nan=9, posinf=8, neginf=-8)
    rising, falling = (np.argsort(sign * keys, kind="stable") for sign in (1, -1))
    bridge.compare(bridge.runtime(feed), [rising, falling, falling[:40]])


def test_every_converter_has_a_case(samplers):
    symbols = [build(*case.values) for case in CASES]
    tested = {json.loads(symbol.tojson())["nodes"][-1]["op"] for symbol in symbols}
    assert {op for op in CONVERTERS if not op.startswith("_np")} - tested - samplers == set()
