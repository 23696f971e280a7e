"""Our table readers agree with the engine's on clean files, and with each other on any file."""

import mxnet as mx
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from mxnet._io import cells, csv_table, libsvm_table, native, text

quick = settings(
    max_examples=20,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def three_passes(create, options):
    iterator, batches = create(**options), []
    for number in range(3):
        # Not after the last, because the engine's iterator may crash if freed while it reads.
        if number:
            iterator.reset()
            batches.append("reset")
        for batch in iterator:
            arrays = [batch.data[0].asnumpy(), batch.label[0].asnumpy(), batch.index]
            batches.append([batch.pad, *((array.dtype, array.tolist()) for array in arrays)])
    return iterator.provide_data, iterator.provide_label, batches


def assert_same_as_engine(create, **options):
    assert three_passes(create, options) == three_passes(create.__wrapped__, options)


@quick
@given(
    rows=st.integers(5, 30),
    batch_size=st.integers(1, 5),
    piece=st.integers(1, 200),
    wraps=st.booleans(),
    dtype=st.sampled_from(["float32", "int32", "int64"]),
    label_width=st.integers(0, 2),
)
def test_csv_batches(tmp_path, monkeypatch, rows, batch_size, piece, wraps, dtype, label_width):
    monkeypatch.setattr(text, "PIECE_BYTES", piece)
    np.savetxt(tmp_path / "data", np.arange(rows * 4).reshape(-1, 4) - 9, "%d", ",")
    options = {"data_csv": str(tmp_path / "data"), "data_shape": (2, 2), "dtype": dtype}
    if label_width:
        np.savetxt(tmp_path / "labels", np.arange(rows * label_width).reshape(rows, -1), "%d", ",")
        options |= {"label_csv": str(tmp_path / "labels"), "label_shape": (label_width,)}
    assert_same_as_engine(mx.io.CSVIter, batch_size=batch_size, round_batch=wraps, **options)


@quick
@given(
    rows=st.lists(st.sets(st.integers(0, 4)), min_size=40, max_size=50),
    batch_size=st.integers(1, 3),
    piece=st.integers(1, 200),
    parts=st.integers(1, 3),
    newline=st.sampled_from(["\n", "\r\n"]),
)
def test_libsvm_shards(tmp_path, monkeypatch, rows, batch_size, piece, parts, newline):
    monkeypatch.setattr(text, "PIECE_BYTES", piece)
    lines = [" ".join([str(n), *(f"{i}:{n}.5" for i in sorted(row))]) for n, row in enumerate(rows)]
    (path := tmp_path / "data").write_text("\n".join(lines) + "\n", newline=newline)
    options = {"data_libsvm": str(path), "data_shape": (5,), "batch_size": batch_size}
    for part in range(parts):
        assert_same_as_engine(mx.io.LibSVMIter, num_parts=parts, part_index=part, **options)


def outcome(read):
    try:
        return repr(read())
    except mx.MXNetError as error:
        return str(error)


NUMBERS = st.from_regex(r"[-+]?[0-9]{1,20}(\.[0-9]{0,20})?(e-?[0-9]{1,2})?", fullmatch=True)
CELLS = st.one_of(NUMBERS, st.integers(0, 9).map(str), st.text('01.-+eE" \t,;:nafix_', max_size=4))


@settings(quick, max_examples=200)
@given(
    rows=st.lists(st.lists(CELLS, min_size=2, max_size=2), min_size=1, max_size=2),
    delimiter=st.sampled_from(",;\t "),
    dtype=st.sampled_from(["float32", "int32", "int64"]),
)
def test_csv_parsers_agree(tmp_path, rows, delimiter, dtype):
    (path := tmp_path / "data").write_text("\n".join(map(delimiter.join, [["1", "2"], *rows])))

    def read():
        return [rows.tolist() for rows in csv_table.CsvTable(str(path), 2, dtype).blocks()]

    quickest = outcome(read)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(native, "parse_csv", lambda *_: None)
        assert outcome(read) == quickest
        patch.setattr(cells, "plain_numbers", lambda *_: None)
        assert outcome(read) == quickest


@settings(quick, max_examples=150)
@given(label=CELLS, entries=st.lists(st.tuples(st.integers(-1, 6), CELLS), max_size=3))
def test_libsvm_parsers_agree(tmp_path, label, entries):
    line = " ".join([label, *(f"{index}:{value}" for index, value in entries)])
    (path := tmp_path / "data").write_text(f"1 2:3\n{line}\n")

    def read():
        blocks = libsvm_table.LibSvmTable(str(path), 6).blocks()
        return [[part.tolist() for part in vars(rows).values()] for rows in blocks]

    quickest = outcome(read)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(native, "parse_libsvm", lambda _: None)
        assert outcome(read) == quickest
        patch.setattr(libsvm_table, "_parse_plain", lambda _: None)
        assert outcome(read) == quickest
