"""Weights keep every bit between formats, and the formats' own libraries read them."""

from pathlib import Path

import mxnet as mx
import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import torch

BFLOAT16 = np.dtype([("bfloat16", np.uint16)])
TYPES = ["float16", "float32", "float64", "int8", "uint8", "int32", "int64", "bool", BFLOAT16]
NAMES = ["arg:w", "aux:m", "file", "allow_pickle", "a/b", "a", "a.npy", "größe 1", "../up"]


def random_bits(dtype, shape):
    """The larger arrays of floats hold NaNs with payloads, and subnormals."""
    dtype = np.dtype(dtype)
    size = int(np.prod(shape)) * dtype.itemsize
    bits = np.random.default_rng(0).integers(2 if dtype.kind == "b" else 256, size=size, dtype="u1")
    return bits.view(dtype).reshape(shape)


def exactly(arrays):
    return [(name, a.dtype, a.shape, a.tobytes()) for name, a in arrays.items()]


@pytest.mark.parametrize("route", ["safetensors", "npz", "npz safetensors", "SAFETENSORS NPZ"])
@pytest.mark.parametrize("np_mode", [False, True])
def test_a_round_trip_gives_the_same_file(converted, route, np_mode):
    arrays = {n: random_bits(t, (3, 1, 1001)) for n, t in zip(NAMES, TYPES, strict=True)}
    with mx.np_shape(np_mode):
        mx.nd.save("a.params", {n: mx.nd.array(a, dtype=a.dtype) for n, a in arrays.items()})
    source = "a.params"
    for ending in [*route.split(), "params"]:
        converted(f"{source} b.{ending}")
        source = f"b.{ending}"
    assert Path("b.params").read_bytes() == Path("a.params").read_bytes()


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3)])
def test_scalars_and_empty_arrays_survive(converted, shape):
    arrays = {f"w{index}": random_bits(dtype, shape) for index, dtype in enumerate(TYPES)}
    np.savez("a.npz", **arrays)
    assert "npx.set_np()" in converted("a.npz a.params")
    converted("a.params a.safetensors")
    converted("a.safetensors b.npz")
    assert exactly(np.load("b.npz")) == exactly(arrays)


def test_safetensors_pass_to_and_from_pytorch(converted):
    types = [torch.bool, torch.int8, torch.bfloat16, torch.float16, torch.int64, torch.float32]
    tensors = {str(dtype): torch.arange(-1, 2).to(dtype) for dtype in types}
    safetensors.torch.save_file(tensors, "a.safetensors", metadata={"format": "pt"})
    converted("a.safetensors a.params")
    assert mx.nd.load("a.params")["torch.bfloat16"].astype("float32").asnumpy().tolist() == [
        -1,
        0,
        1,
    ]
    converted("a.params b.safetensors")
    torch.testing.assert_close(
        safetensors.torch.load_file("b.safetensors"), tensors, rtol=0, atol=0
    )


def test_byte_order_and_layout_are_only_storage(converted):
    values = np.arange(6).reshape(2, 3)
    np.savez_compressed("a.npz", big=values.astype(">f4"), fortran=np.asfortranarray(values))
    converted("a.npz a.safetensors")
    converted("a.npz a.params")
    for name in ("big", "fortran"):
        np.testing.assert_array_equal(safetensors.numpy.load_file("a.safetensors")[name], values)
        np.testing.assert_array_equal(mx.nd.load("a.params")[name].asnumpy(), values)


def test_sparse_and_unnamed_arrays_are_announced(converted):
    mx.nd.save("a.params", [mx.nd.eye(2).tostype(kind) for kind in ("csr", "row_sparse")])
    printed = converted("a.params a.npz")
    assert "had no names" in printed and "now dense: arr_0, arr_1" in printed
    np.testing.assert_array_equal(list(np.load("a.npz").values()), [np.eye(2)] * 2)


def test_options(converted):
    mx.nd.save("a.params", {"arg:w": mx.nd.ones(1), "aux:m": mx.nd.ones(1)})
    converted("a.params b.params --strip-prefixes --set-np")
    with mx.np_shape():
        assert list(mx.nd.load("b.params")) == ["w", "m"]
    assert Path("b.params").read_bytes()[24:28] != Path("a.params").read_bytes()[24:28]


@pytest.mark.parametrize("ending", ["params", "safetensors", "npz"])
@pytest.mark.parametrize("length", [0, 5, 30, -3])
def test_a_file_cut_short_is_refused(converted, refusal, ending, length):
    np.savez("whole.npz", w=np.ones(9))
    converted(f"whole.npz cut.{ending}")
    cut = Path(f"cut.{ending}")
    cut.write_bytes(cut.read_bytes()[:length])
    assert f"cannot read {cut}" in refusal(f"{cut} whole.npz --overwrite")


@pytest.mark.parametrize(
    ("arrays", "line", "message"),
    [
        ({"w": np.ones(1, "int16")}, "a.npz b.params", "w has the type int16, which MXNet lacks"),
        ({"w": np.array(["text"])}, "a.npz b.safetensors", "which safetensors lacks"),
        ({"w": np.array([{}])}, "a.npz b.params", "Object arrays cannot be loaded"),
        ({"arg:w": 1, "aux:w": 2}, "a.npz b.npz --strip-prefixes", "two arrays are named w"),
        ({}, "a.npz a.npz --overwrite", "is the source"),
        ({}, "a.npz b.pt", "must end in one of"),
        ({}, "a.pt b.npz", "a.pt does not end in"),
        ({}, "absent.params b.npz", "No such file or directory: 'absent.params'"),
        ({}, "a.npz absent/b.npz", "No such file or directory: 'absent/b.npz'"),
        ({}, "a.npz b.params --shape 1", "--shape has no meaning"),
    ],
)
def test_refusals(refusal, arrays, line, message):
    np.savez("a.npz", **arrays)
    assert message in refusal(line)


def test_a_file_is_replaced_only_on_request(converted, refusal):
    np.savez("a.npz", w=np.ones(2))
    Path("a.params").write_text("earlier")
    assert "--overwrite" in refusal("a.npz a.params")
    converted("a.npz a.params --overwrite")
    assert mx.nd.load("a.params")["w"].shape == (2,)


def test_metadata_stays_where_there_is_room(converted):
    metadata = {"format": "pt", "größe": "1"}
    safetensors.numpy.save_file({"w": np.ones(2)}, "a.safetensors", metadata)
    converted("a.safetensors a.npz")
    converted("a.npz b.safetensors")
    with safetensors.safe_open("b.safetensors", "np") as file:
        assert file.metadata() == metadata
    assert "no room for the metadata" in converted("a.safetensors a.params")
