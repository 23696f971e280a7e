"""CSVIter and LibSVMIter read what is written, or say where they cannot."""

import io
import sys
import warnings

import mxnet as mx
import numpy as np
import pytest
from mxnet._io import text

ROWS = [[1.5, 2, -3], [4, 0.25, 6]]


@pytest.fixture
def write(tmp_path):
    def write(contents, name="table.txt"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return str(path)

    return write


def rows_of(iterator, part="data"):
    return [row for batch in iterator for row in getattr(batch, part)[0].asnumpy().tolist()]


def csv(path, columns=3, batch_size=1, **options):
    return mx.io.CSVIter(data_csv=path, data_shape=(columns,), batch_size=batch_size, **options)


def libsvm(path, columns=3, batch_size=1, **options):
    return mx.io.LibSVMIter(
        data_libsvm=path, data_shape=(columns,), batch_size=batch_size, **options
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "contents",
    [
        "1.5,2,-3\n4,.25,6",
        "\ufeff1.5,2,-3\r\n\r\n4,0.25,6\r\n",
        "1.5,2,-3\r4,0.25,6\r",
        "1.5,2,-3,\n4,0.25,6,,\n",
        " 1.5 , +2 ,\t-3\n  \n4.,25e-2,06\n",
        '"1.5","2","-3"\n4, "0.25",6\n',
        "1.5;2;-3\n4;0.25;6\n",
        "1,5;2;-3\n4;0,25;6\n",
        "1,5\t2\t-3\n4\t0,25\t6\n",
        '"1,5",2,-3\n4,"0,25",6\n',
        "1.5  2 -3\n4 0.25 6\n",
        "1.5\t2\t-3\r\n4\t0.25\t6\r\n".encode("utf-16"),
    ],
    ids=ascii,
)
def test_csv_as_people_save_it(write, contents):
    assert rows_of(csv(write(contents))) == ROWS


def test_titles_give_one_notice_for_all_files_and_passes(write, tmp_path):
    write("Sales of 2024\n\nx1;x2;x3\n1,5;2;-3\n", "parts/a.csv")
    write("x1,x2,x3\n4,0.25,6\n", "parts/b.csv")
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always")
        iterator = csv(str(tmp_path / "parts"))
        assert rows_of(iterator) == ROWS
        iterator.reset()
        assert rows_of(iterator) == ROWS
    (notice,) = [str(notice.message) for notice in notices if notice.category is UserWarning]
    assert "a.csv: skipped 2 rows" in notice


@pytest.mark.parametrize(
    ("line", "dtype", "expected"),
    [
        ("010,08,2e3", "int32", [10, 8, 2000]),
        ("1.0,-2147483648,2147483647", "int32", [1, -(2**31), 2**31 - 1]),
        ("9007199254740993,-9223372036854775808,1", "int64", [2**53 + 1, -(2**63), 1]),
        ("9007199254740993.0,1e18,1", "int64", [2**53 + 1, 10**18, 1]),
        ("1e-50,123456789012345678901234,0.1", "float32", [0, 1.23456789012e23, 0.1]),
        ("NaN,inf,-Infinity", "float32", [np.nan, np.inf, -np.inf]),
    ],
)
def test_numbers_are_read_as_written(write, line, dtype, expected):
    row = next(csv(write(line), dtype=dtype)).data[0].asnumpy()[0]
    np.testing.assert_array_equal(row, np.array(expected, dtype), strict=True)


@pytest.mark.parametrize(
    ("cell", "dtype"),
    [
        *((cell, "float32") for cell in ["", "2024-01-05", "15%", "0x10", "1_0", "1e", "1e39"]),
        *((cell, "float32") for cell in ['"3,000.25"', '"3,000"', "1 2", "+-1", "nan(1)", "NA"]),
        *((cell, "int32") for cell in ["1.5", "nan", "2147483648"]),
        ("9223372036854775808", "int64"),
    ],
)
def test_other_cells_are_refused_with_their_place(write, cell, dtype):
    with pytest.raises(mx.MXNetError, match=r"table\.txt, line 3: in column 2") as caught:
        rows_of(csv(write(f"1,2,3\r\n\r\n4,{cell},6\r\n"), dtype=dtype))
    assert (cell.strip('"') or "empty") in str(caught.value)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("2024-01-05,12:30,15%\n1,2,3\n", "line 1: .*2024-01-05"),
        ("1,2,3\n1,2\n", "line 2: .* 2 cells"),
        ("1,2,3\n1,,3,4\n", "line 2: .*empty"),
        ("1,5;2;3\n1.234;2;3\n", "line 2: .*decimal mark"),
        ("1,000\t2\t3\n", "line 1: .*thousands"),
        ("", "no row of numbers"),
    ],
)
def test_wrong_or_ambiguous_tables_are_refused(write, contents, message):
    with pytest.raises(ValueError, match=message):
        rows_of(csv(write(contents)))


def test_a_late_error_has_its_line_and_stays_until_reset(write, monkeypatch):
    monkeypatch.setattr(text, "PIECE_BYTES", 13)
    iterator = csv(write("1,2,3\r\n" * 20 + "1,x,3\r\n1,2,3\r\n"))
    for _ in range(2):
        with pytest.raises(mx.MXNetError, match="line 21"):
            rows_of(iterator)
    iterator.reset()
    assert next(iterator).index.tolist() == [0]


def test_options_in_the_file_name(write):
    assert rows_of(csv(write("1.5:2:-3\n4:.25:6\n") + "?delimiter=:")) == ROWS
    assert rows_of(csv(write("a,1.5,2,-3\nb,4,.25,6\n", "b") + "?weight_column=0")) == ROWS
    assert rows_of(csv(write("1,500\t2\t-3\n4\t0,250\t6\n", "c") + "?decimal=,")) == ROWS
    assert rows_of(csv(write("1.5,2,-3", "d") + ";" + write("4,.25,6", "e"))) == ROWS


def test_labels_follow_their_rows(write):
    data = write("1;2;3\n4;5;6\n")
    iterator = csv(data, label_csv=write("0,5\n7\n", "labels"), label_name="y")
    assert isinstance(iterator, mx.io.MXDataIter)
    assert iterator.provide_label == [("y", (1,))]
    assert rows_of(iterator, "label") == [0.5, 7]
    with pytest.raises(mx.MXNetError, match=r"has 2 rows.*short has 1"):
        rows_of(csv(data, label_csv=write("0\n", "short")))


@pytest.mark.filterwarnings("ignore:.*skipped")
@pytest.mark.parametrize(
    ("data", "labels"),
    [
        ("a,b,c\n1,1,1\n2,2,2\n", "7\n8\n"),
        ("1,1,1\n2,2,2\n\n", "\ufeffprice\r\n7\r\n8\r\n"),
        ("1,1,1\n\n2,2,2\n,,\n", "7\n8"),
        ("1,1,1\n,,\n2,2,2\n", "7\n\n8\n"),
    ],
    ids=ascii,
)
def test_skipped_lines_that_shift_no_label(write, data, labels):
    iterator = csv(write(data), label_csv=write(labels, "labels"))
    assert [(b.data[0].asnumpy()[0, 0], b.label[0].asscalar()) for b in iterator] == [
        (1, 7),
        (2, 8),
    ]


@pytest.mark.filterwarnings("ignore:.*skipped")
@pytest.mark.parametrize(
    ("data", "labels"),
    [
        ("1,1,1\n,,\n3,3,3\n", "7\n8\n9\n"),
        ("NA,NA,NA\n2,2,2\n", "7\n8\n"),
        ("1,1,1\n2,2,2\n", "NA\n8\n9\n"),
        ("a,b,c\n1,1,1\n2,2,2\n", "0\n7\n8\n"),
        ("1,1,1\n,,\n3,3,3\n4,4,4\n", '6\n7\n""\n9\n'),
        ("1,1,1\n,,\n3,3,3\n4,4,4\n", "6\n7\n\n9\n"),
    ],
    ids=ascii,
)
def test_no_batch_is_given_if_a_label_could_be_a_neighbours(write, data, labels):
    with pytest.raises(mx.MXNetError, match=r"table\.txt|labels"):
        csv(write(data), label_csv=write(labels, "labels"))


@pytest.mark.parametrize(
    ("wraps", "passes"),
    [
        (True, [([1, 2, 3, 4, 1, 2], 2), ([3, 4, 1], 1), ([2, 3, 4], 0)]),
        (False, [([1, 2, 3, 4, 2, 3], 2)] * 2),
    ],
)
def test_the_last_batch_is_padded(write, wraps, passes):
    iterator = csv(write("1\n2\n3\n4\n"), 1, 3, round_batch=wraps)
    for rows, pad in passes:
        assert (np.ravel(rows_of(iterator)).tolist(), iterator.getpad()) == (rows, pad)
        iterator.reset()


@pytest.mark.filterwarnings("ignore:.*skipped")
@pytest.mark.parametrize(
    "contents",
    [
        "1 0:1.5 2:-3\n-1\n+2 1:25e-2",
        "\ufeff1 0:1.5 2:-3 \r\n\r\n-1\r\n2 01:.25\r\n",
        "# made in 2024\nlabel features\n1 qid:7 2:-3 0:1.5 # note\n-1\n2\t1:0.25\n",
        '1;0:1,5;2:-3\n-1;;\n2;"1:0,25";\n',
        "1,0:1.5,2:-3\n-1,,\n2,1:0.25,\n",
    ],
    ids=ascii,
)
def test_libsvm_as_people_save_it(write, contents):
    batch = next(libsvm(write(contents), batch_size=3))
    batch.data[0].check_format()
    assert batch.data[0].asnumpy().tolist() == [[1.5, 0, -3], [0, 0, 0], [0, 0.25, 0]]
    assert batch.label[0].asnumpy().tolist() == [1, -1, 2]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 1:1 3:3", "'3:3'.*one-based"),
        ("1 -1:2", "'-1:2'"),
        ("1 0:1 0:2", "second time"),
        ("1 0:15%", "'15%' is not a number"),
        ("1 0:", "empty"),
        ("1 2", "index:value"),
        ("1,2 0:1", "label"),
        ("cat 0:1", "'cat'"),
    ],
)
def test_libsvm_mistakes_are_refused_with_their_place(write, line, message):
    with pytest.raises(mx.MXNetError, match=rf"table\.txt, line 2: .*{message}"):
        rows_of(libsvm(write(f"0 0:1\n{line}\n")))


@pytest.mark.parametrize("mode", [1, -1])
def test_one_based_libsvm_on_request(write, mode):
    path = write("1 1:1 3:3\n0\n") + f"?indexing_mode={mode}"
    assert rows_of(libsvm(path)) == [[1, 0, 3], [0, 0, 0]]


def test_shards_cover_each_row_once_with_its_label(write):
    data = write("".join(f"0 0:{row}\n" for row in range(1, 13)))
    labels = write("".join(f"0 1:{row}.{'0' * row * 3}\n" for row in range(1, 13)), "labels")
    seen = []
    for part in range(3):
        options = {"label_libsvm": labels, "label_shape": (2,), "num_parts": 3, "part_index": part}
        for batch in libsvm(data, **options):
            seen.append((batch.data[0].asnumpy()[0, 0], batch.label[0].asnumpy()[0, 1]))
    assert seen == [(row, row) for row in range(1, 13)]


@pytest.mark.parametrize("quote", ["", '"'])
def test_a_label_column_gives_the_labels(write, quote):
    path = write(f"9,1.5,{quote}7{quote},2,-3\n9,4,8,.25,6\n") + "?label_column=2&weight_column=0"
    assert (rows_of(csv(path)), rows_of(csv(path), "label")) == (ROWS, [7, 8])
    assert rows_of(csv(path, label_csv=write("1\n2\n", "labels")), "label") == [1, 2]
    with pytest.raises(mx.MXNetError, match="no column 5"):
        csv(path.replace("=2", "=5"))


@pytest.mark.filterwarnings("ignore:.*skipped")
@pytest.mark.parametrize("parts", [2, 3, 7])
def test_csv_parts_share_out_the_rows(write, monkeypatch, parts):
    monkeypatch.setattr(text, "PIECE_BYTES", 16)
    data = write("x\n" + "".join(f"{n}\n" + "\n" * (n % 3 == 0) for n in range(50)))
    options = {"label_csv": write("".join(f"{n}000\n" for n in range(50)), "y"), "num_parts": parts}
    shares = [rows_of(csv(data, 1, part_index=at, **options)) for at in range(parts)]
    assert [row for share in shares for row in share] == [[n] for n in range(50)]
    assert {len(share) - 50 // parts for share in shares} <= {0, 1}
    labels = rows_of(csv(data, 1, part_index=1, **options), "label")
    assert labels == [1000 * row[0] for row in shares[1]]


def test_standard_input_is_read_by_the_same_rules(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"1,5;2;-3\n4;0,25;6\n")))
    assert rows_of(csv("stdin")) == ROWS
