"""Every import converter against onnxruntime, at old and current opsets."""

import itertools

import mxnet as mx
import numpy as np
import pytest
from mxnet._onnx.importer.registry import CONVERTERS
from onnx import TensorProto, helper, numpy_helper

X, IMAGE = (2, 3, 4), (2, 4, 7, 8)
UNIT = np.random.default_rng(1).uniform(0.1, 0.9, X).astype(np.float32)
HALVES = np.arange(-12, 12, dtype=np.float32).reshape(X) / 2
WHOLE = (HALVES * 2).astype(np.int64)
CASES = []


class Const:
    """An initializer: normal values of a shape, int64 values, or an array."""

    def __init__(self, spec):
        self.spec = np.array(spec, np.int64) if isinstance(spec, list | int) else spec


def real(value):
    return Const(np.array(value, np.float32))


def case(operators, *inputs, opset=17, outputs=1, **choices):
    """Add each operator with each combination of the options that are given as lists."""
    lists = [value if isinstance(value, list) else [value] for value in choices.values()]
    opsets = opset if isinstance(opset, list) else [opset]
    for op, version, values in itertools.product(
        operators.split(), opsets, itertools.product(*lists)
    ):
        options = {k: v for k, v in zip(choices, values, strict=True) if v != "default"}
        CASES.append(
            pytest.param(op, version, inputs, outputs, options, id=f"{op}-{version}{options or ''}")
        )


case("Abs Ceil Floor Neg Relu Sign Round Identity Softplus Softsign Dropout", HALVES)
case("Cos Cosh Sin Sinh Tan Tanh Acos Asin Asinh Atan Atanh Erf Exp Log Sqrt", UNIT)
case("Reciprocal Sigmoid HardSwish Selu", X)
case("Acosh", UNIT + 1)
case("IsNaN", np.float32([1, np.nan]))
case("Elu LeakyRelu Selu HardSigmoid ThresholdedRelu", X, alpha=["default", 0.7])
case("Mish", X, opset=18)
case("Gelu", X, opset=20, approximate=["default", "tanh"])
case("PRelu", X, Const((3, 1)))
case("Add Sub Mul Div Max Min Sum Mean", X, Const((4,)))
case("Add Mul Div Mod Max", WHOLE, Const(5))
case("Mod", HALVES, real(-2), fmod=1)
case("Less LessOrEqual Greater GreaterOrEqual Equal", HALVES, real(1))
case("Less Equal", WHOLE + 2**40, Const(2**40))
case("And Or Xor", HALVES > 0, HALVES[0] < -3)
case("Not", HALVES > 0)
case("Pow", UNIT, X)
case("Pow", HALVES, Const(3))
case("Where", HALVES[0] > -2, X, real(-np.inf))
case("Clip", X, opset=10, min=-0.5)
case("Clip", X, None, real(0.5))
case("Cast", HALVES, to=[TensorProto.INT32, TensorProto.BOOL, TensorProto.FLOAT16])
case("CastLike", HALVES, Const(1))
REDUCTIONS = "ReduceMean ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2 ReduceSumSquare"
REDUCTIONS += " ReduceSum ReduceLogSum ReduceLogSumExp"
case(REDUCTIONS, UNIT, opset=11, axes=["default", (0, -1)])
case(REDUCTIONS, UNIT, Const([1]), opset=18, keepdims=0)
case("ReduceL2", np.full(4, 300, np.float16))
case("ReduceSum", X, keepdims=0, noop_with_empty_axes=[0, 1])
case("ArgMax ArgMin", X, axis=["default", -1], keepdims=["default", 0])
case("TopK", X, Const([2]), outputs=2, axis=["default", 1], largest=[0, 1])
case("Softmax LogSoftmax Hardmax", X, opset=[11, 13], axis=["default", 0, 1])
case("TopK", np.float32([[1, 0, 1, 1, 0] * 20]), Const([70]), outputs=2, largest=[0, 1])
case("TopK", WHOLE % 2 + 2**60, Const([2]), outputs=2, axis=1)
case("TopK", np.float16([3]), Const([1]), outputs=2)
case("ReduceLogSumExp", np.float32([[-np.inf] * 2, [-np.inf, 1], [2, 2], [500, 0]]), axes=(1,))
case("Round", np.float32([np.inf, -np.inf, 0.49999997]))
LARGE = WHOLE * (2**55 + 1) + 1
case("Mod", LARGE, np.array([7, -7, 2**54 + 1, -1]))
case("MatMul", LARGE, np.array([[1, -2], [3, 1], [0, 1], [-1, 1]]))
case("MatMul", WHOLE[0] + 2**27, WHOLE[1].T - 2**29)
case("Abs ArgMax ArgMin", np.array([2**60, 2**60 + 1, -(2**60), -(2**60) - 1]))
case("CumSum", X, Const(-2))
for left, right in [(X, (4, 5)), (X, (2, 4, 5)), ((2, 1, 3, 4), (5, 4, 2)), ((3,), X), (X, (4,))]:
    case("MatMul", left, right)
case("MatMul", (2, 3), X)
case("MatMul", WHOLE, WHOLE[0].T.copy())
case("Gemm", (3, 3), Const((3, 3)), Const((3,)), transA=[0, 1], transB=[0, 1], alpha=2.0, beta=0.5)
case("Gemm", (2, 3), (3, 4))
case("BatchNormalization", X, *[Const((3,))] * 3, real([1, 2, 3]), epsilon=["default", 0.1])
case("BatchNormalization", X, (3,), (3,), (3,), [1, 2, 3])
case("InstanceNormalization", IMAGE, Const((4,)), Const((4,)))
case("LayerNormalization", X, Const((3, 4)), Const((3, 4)), axis=1)
case("InstanceNormalization", UNIT.astype(np.float16), *[Const(np.float16([1, 2, 3]))] * 2)
case("LayerNormalization", X, Const((4,)))
case("GroupNormalization", IMAGE, Const((4,)), Const((4,)), opset=21, num_groups=2)
case("RMSNormalization", X, Const((4,)), opset=23)
case("Swish", X, opset=24)
case("LpNormalization", X, p=[1, 2], axis=["default", 1])
case("LRN", IMAGE, size=3, alpha=0.5)
PADS, SAME = ["default", (1, 1, 1, 1), (0, 1, 2, 0)], ["SAME_UPPER", "SAME_LOWER", "VALID"]
case("Conv", IMAGE, Const((6, 2, 3, 2)), Const((6,)), group=2, dilations=(1, 2), pads=PADS)
case("Conv", X, Const((2, 3, 2)), pads=(1, 0))
case("Conv ConvTranspose", IMAGE, Const((4, 4, 3, 4)), auto_pad=SAME, strides=["default", (2, 2)])
case(
    "ConvTranspose",
    IMAGE,
    Const((4, 3, 3, 2)),
    Const((6,)),
    group=2,
    strides=(2, 2),
    pads=PADS,
    output_padding=(1, 0),
)
POOL = {"kernel_shape": (3, 2), "strides": (2, 3), "pads": PADS}
case("MaxPool AveragePool", IMAGE, opset=22, ceil_mode=[0, 1], **POOL)
case("AveragePool", IMAGE, opset=22, count_include_pad=1, ceil_mode=[0, 1], **POOL)
case("MaxPool AveragePool", IMAGE, kernel_shape=(2, 3), strides=(2, 2), auto_pad=SAME)
case("LpPool", IMAGE, p=[1, 2], **POOL)
case("GlobalAveragePool GlobalMaxPool GlobalLpPool", IMAGE)
case("MaxRoiPool", IMAGE, [[0, 1, 1, 6, 5]], pooled_shape=(2, 2))
case("Pad", X, opset=10, pads=(0, 1, 0, 1, 0, 2), value=1.5)
case("Pad", X, Const([0, 1, -1, 1, 0, 2]), real(2))
case("Pad", X, Const([1, 2]), None, Const([-1]), opset=19, mode=["edge", "reflect", "wrap"])
case("Pad", WHOLE[None], Const([0, 0, 1, 2, 0, 0, 2, 0]), mode="edge")
case("Pad", IMAGE, Const([0, 0, 1, 2, 0, 0, 3, 0]), mode=["edge", "reflect"])
GRIDS = ["default", "asymmetric", "align_corners", "pytorch_half_pixel"]
RESIZE = {"mode": ["nearest", "linear"], "coordinate_transformation_mode": GRIDS}
case("Resize", IMAGE, None, real([1, 1, 2, 0.6]), **RESIZE)
case("Resize", IMAGE, None, None, Const([2, 4, 10, 3]), **RESIZE)
case(
    "Resize", IMAGE, None, real([1, 1, 1.5, 2]), nearest_mode=["floor", "ceil", "round_prefer_ceil"]
)
case("Upsample", IMAGE, real([1, 1, 2, 3]), opset=9, mode=["nearest", "linear"])
case("DepthToSpace", (2, 8, 2, 3), blocksize=2, mode=["default", "CRD"])
case("SpaceToDepth", (2, 3, 4, 6), blocksize=2)
case("Reshape", X, Const([0, -1, 2]))
case("Flatten", X, axis=["default", 0, -1, 3])
case("Squeeze Unsqueeze", (1, 3, 1), opset=11, axes=(0, -1))
case("Squeeze Unsqueeze", (1, 3, 1), Const([2]))
case("Squeeze Transpose", (1, 3, 1, 2))
case("Unsqueeze", (), Const([0, 1]))
case("Transpose", X, perm=(1, 0, 2))
case("Concat", X, Const(X), axis=[0, -1])
case("Split", X, opset=11, outputs=2, axis=-1, split=["default", (1, 3)])
case("Split", X, Const([2, 1]), outputs=2, axis=1)
case("Split", (7,), opset=18, outputs=3, num_outputs=3)
case("Slice", X, opset=9, starts=(1, 0), ends=(99, -1))
case("Slice", X, Const([-1, 1]), Const([-(2**63), 2**63 - 1]), Const([2, 1]), Const([-2, 1]))
case("Gather", X, np.array([[0, -1], [1, 1]]), axis=["default", -1])
case("Gather", X, Const(-1), axis=1)
case("GatherElements", X, WHOLE[:, :2] % 5 - 3, axis=1)
case("GatherND", X, np.array([[0, -1], [1, 1]]))
case("Expand", (3, 1), Const([2, 1, 4]))
case("Tile", IMAGE, Const([2, 3, 2, 3]))
case("Trilu", X, Const(1), upper=["default", 0])
case("ReverseSequence", (3, 2, 2), np.array([2, 3]))
case("ReverseSequence", (2, 3), np.array([2, 1]), time_axis=1, batch_axis=0)
for op, gates, options in [("RNN", 1, {}), ("GRU", 3, {"linear_before_reset": 1}), ("LSTM", 4, {})]:
    W, R, B = (gates * 4, 3), (gates * 4, 4), (gates * 8,)
    options.update(hidden_size=4, outputs=3 if op == "LSTM" else 2)
    case(op, (5, 2, 3), Const((1, *W)), Const((1, *R)), direction=["default", "reverse"], **options)
    case(
        op,
        (5, 2, 3),
        (2, *W),
        (2, *R),
        (2, *B),
        None,
        (2, 2, 4),
        direction="bidirectional",
        **options,
    )

SAMPLERS = {
    "RandomUniform": ([], {"low": 1.0, "high": 3.0, "shape": (4000,)}),
    "RandomNormal": ([], {"mean": 1.0, "scale": 3.0, "shape": (4000,)}),
    "RandomUniformLike": ([(4000,)], {"low": 1.0, "high": 3.0}),
    "RandomNormalLike": ([(4000,)], {"mean": 1.0, "scale": 3.0}),
    "Multinomial": ([[[2, 0, -1]]], {"sample_size": 4000}),
}


def save(bridge, op, opset, inputs, outputs, options):
    if opset > helper.defs.onnx_opset_version():
        pytest.skip(f"the installed onnx predates opset {opset}")
    names = ["" if spec is None else f"x{index}" for index, spec in enumerate(inputs)]
    specs = {name: spec for name, spec in zip(names, inputs, strict=True) if name}
    feed = {k: bridge.data(v) for k, v in specs.items() if not isinstance(v, Const)}
    constants = {k: bridge.data(v.spec) for k, v in specs.items() if isinstance(v, Const)}
    results = [f"y{index}" for index in range(outputs)]
    bridge.save([helper.make_node(op, names, results, **options)], feed, constants, opset, results)
    return feed


@pytest.mark.parametrize(("op", "opset", "inputs", "outputs", "options"), CASES)
def test_numbers_match(bridge, op, opset, inputs, outputs, options):
    bridge.check_import(save(bridge, op, opset, inputs, outputs, options))


@pytest.mark.parametrize("op", SAMPLERS)
def test_samples_have_the_same_distribution(bridge, op):
    inputs, options = SAMPLERS[op]
    feed = save(bridge, op, 17, inputs, 1, options)
    (found,), (wanted,) = bridge.imported()(feed), bridge.runtime(feed)
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    assert found.mean() == pytest.approx(wanted.mean(), abs=0.2 * float(wanted.std()))
    assert found.std() == pytest.approx(wanted.std(), rel=0.2)


def test_arithmetic_on_dynamic_shapes(bridge):
    node = helper.make_node
    nodes = [
        node("Shape", ["x"], ["shape"]),
        node("Gather", ["shape", "one"], ["steps"]),
        node("Add", ["steps", "one"], ["more"]),
        node("Range", ["one", "more", "one"], ["range"]),
        node("Div", ["shape", "halve"], ["halved"]),
        node(
            "ConstantOfShape", ["halved"], ["filled"], value=numpy_helper.from_array(np.int32([7]))
        ),
        node("Gather", ["shape", "order"], ["swapped"]),
        node("Reshape", ["x", "swapped"], ["reshaped"]),
        node("Tile", ["x", "swapped"], ["tiled"]),
        node("Size", ["x"], ["size"]),
    ]
    constants = {"one": np.array(1), "halve": np.array([1, 2, 1]), "order": np.array([1, 2, 0])}
    feeds = [{"x": bridge.data(shape)} for shape in ((2, 5, 3), (3, 4, 3))]
    outputs = ["range", "filled", "reshaped", "tiled", "size", "shape"]
    bridge.save(nodes, feeds[0], constants, 17, outputs, {"x": ("batch", None, 3)})
    bridge.check_import(*feeds)


@pytest.mark.parametrize(
    ("start", "end", "step"), [(-512, 9999, 1), (-4, -1, 2), (99, -99, -1), (-2, -(2**63), -1)]
)
def test_slice_is_clamped_to_a_dynamic_axis(bridge, start, end, step):
    constants = {"s": [start], "e": [end], "a": [1], "t": [step]}
    node = helper.make_node("Slice", ["x", *constants], ["y"])
    feeds = [{"x": bridge.data((2, length))} for length in (3, 7)]
    constants = {name: np.array(value) for name, value in constants.items()}
    bridge.save([node], feeds[0], constants, 17, shapes={"x": (2, None)})
    bridge.check_import(*feeds)


def test_uneven_split_of_a_dynamic_axis(bridge):
    node = helper.make_node("Split", ["x"], list("abc"), axis=1, num_outputs=3)
    feeds = [{"x": bridge.data((2, length))} for length in (3, 7, 8, 9)]
    bridge.save([node], feeds[0], {}, 18, "abc", {"x": (2, None)})
    bridge.check_import(*feeds)
    block = mx.contrib.onnx.import_to_gluon(bridge.path, mx.cpu())
    for feed in feeds:
        bridge.compare([p.asnumpy() for p in block(mx.nd.array(feed["x"]))], bridge.runtime(feed))


@pytest.mark.parametrize(("shape", "size"), [((2, 5, 3), 3), ((2, 5), 3), ((2, 5, 2, 3), 4)])
def test_lrn_of_any_rank_and_window(bridge, shape, size):
    """onnxruntime has only the usual case, so the formula is the reference."""
    (x,) = save(bridge, "LRN", 17, [shape], 1, {"size": size, "alpha": 0.5}).values()
    windows = [x[:, max(c - (size - 1) // 2, 0) : c + size // 2 + 1] for c in range(shape[1])]
    sums = np.stack([(window**2).sum(1) for window in windows], 1)
    bridge.compare(bridge.imported()({"x0": x}), [x / (1 + 0.5 / size * sums) ** 0.75])


def retyped(spec, bridge, dtype):
    if isinstance(spec, Const):
        return Const(retyped(spec.spec, bridge, dtype))
    array = bridge.data(spec)
    return array if array is None or array.dtype != np.float32 else array.astype(dtype)


# One case of each operator. The resizing ones take their scales in float32 only.
OF_EACH = {c.values[0]: c for c in CASES[::-1] if c.values[0] not in ("Resize", "Upsample")}


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
@pytest.mark.parametrize(("op", "opset", "inputs", "outputs", "options"), OF_EACH.values())
def test_other_floats_match_float32(bridge, op, opset, inputs, outputs, options, dtype):
    inputs = [retyped(spec, bridge, np.float32) for spec in inputs]
    wanted = bridge.runtime(save(bridge, op, opset, inputs, outputs, options))
    feed = save(bridge, op, opset, [retyped(s, bridge, dtype) for s in inputs], outputs, options)
    try:
        model = bridge.imported()
    except NotImplementedError as error:
        assert "onnx finds it invalid" in str(error)
        return
    found = model({k: v.astype(np.float32) if v.dtype == bool else v for k, v in feed.items()})
    bridge.compare(
        found, [np.atleast_1d(w).astype(f.dtype) for w, f in zip(wanted, found, strict=True)]
    )


def test_every_converter_has_a_case():
    tested = {case.values[0] for case in CASES} | set(SAMPLERS)
    assert set(CONVERTERS) - tested == {"Range", "ConstantOfShape"}  # In the test above.


@pytest.mark.parametrize(
    ("op", "inputs", "outputs", "options", "cause"),
    [
        ("NonZero", [X], 1, {}, "NonZero not implemented"),
        ("Reshape", [X, np.array([6, 4])], 1, {}, "depends on the inputs' values"),
        ("ReduceSum", [X, np.array([1])], 1, {}, "must be a constant"),
        ("ArgMax", [X], 1, {"select_last_index": 1}, "select_last_index"),
        ("MaxPool", [IMAGE], 2, {"kernel_shape": (2, 2)}, "output 'y1'"),
        ("MaxPool", [IMAGE], 1, {"kernel_shape": (2, 2), "dilations": (2, 2)}, "dilations"),
        ("Resize", [IMAGE, None, real([1, 1, 2, 2])], 1, {"mode": "cubic"}, "cubic"),
        ("GRU", [X, (1, 6, 4), (1, 6, 2)], 1, {"hidden_size": 2}, "linear_before_reset"),
        ("RNN", [X, (1, 2, 4), (1, 2, 2)], 1, {"hidden_size": 2, "clip": 1.0}, "attribute clip"),
        ("RNN", [X, (1, 2, 4), (1, 2, 2), None, np.int32([1, 2, 2])], 1, {}, "sequence_lens"),
        ("Cast", [X], 1, {"to": TensorProto.UINT16}, "no type uint16"),
        ("Softmax", [(0, 3)], 1, {}, "empty"),
        ("Slice", [X, Const([1]), Const([1])], 1, {}, "empty"),
    ],
)
def test_refusal_names_the_node_and_the_cause(bridge, op, inputs, outputs, options, cause):
    save(bridge, op, 17, inputs, outputs, options)
    with pytest.raises(NotImplementedError, match=f"{op} node 'y0'.*{cause}"):
        bridge.imported()
