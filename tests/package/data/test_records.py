"""RecordIO files are read rightly, or the error names them."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import mxnet as mx
import pytest
from mxnet import recordio
from mxnet._io.record_files import MAGIC

# The magic word makes the writer divide a record into parts.
RECORDS = [b"%03d" % number * 11 for number in range(11)] + [b"", b"abcd" + MAGIC + b"efghi"]
ITERATORS = ["ImageRecordIter", "ImageRecordUInt8Iter", "ImageRecordIter_v1", "ImageDetRecordIter"]


@pytest.fixture
def pack(tmp_path):
    def pack(records=RECORDS):
        idx, rec = tmp_path / "data.idx", tmp_path / "data.rec"
        writer = recordio.MXIndexedRecordIO(str(idx), str(rec), "w")
        for key, record in enumerate(records):
            writer.write_idx(key, record)
        writer.close()
        return idx, rec

    return pack


@pytest.fixture
def image_records(png, pixels):
    return [recordio.pack((0, key, key, 0), png(pixels)) for key in range(4)]


def labels_of(rec, kind="ImageRecordIter", **options):
    options |= {"data_shape": (3, 8, 8), "batch_size": 1, "preprocess_threads": 1, "verbose": False}
    iterator = getattr(mx.io, kind)(path_imgrec=str(rec), **options)
    return [batch.label[0].asscalar() for batch in iterator]


def test_a_cut_file_gives_its_whole_records_and_then_an_error(pack):
    _, rec = pack()
    for missing in range(1, 28):
        os.truncate(rec, rec.stat().st_size - 1)
        reader = recordio.MXRecordIO(str(rec), "r")
        assert [reader.read() for _ in RECORDS[1:]] == RECORDS[:-1], missing
        with pytest.raises(mx.MXNetError, match=r"data\.rec is truncated"):
            reader.read()
        reader.close()


@pytest.mark.parametrize("missing", [1, 16, 28, 100])
def test_an_index_that_outruns_its_records_is_refused(pack, missing):
    _, rec = pack()
    os.truncate(rec, rec.stat().st_size - missing)
    with pytest.raises(mx.MXNetError, match=r"data\.rec"):
        mx.gluon.data.RecordFileDataset(str(rec))


def test_a_cut_index_is_refused_or_noticed(pack):
    idx, rec = pack(RECORDS[:11])
    whole = idx.read_text()
    assert whole.endswith("10\t440\n")  # and 44 is an offset too
    for missing in range(2, 7):
        idx.write_text(whole[:-missing])
        with pytest.raises(mx.MXNetError, match=r"data\.idx"):
            mx.gluon.data.RecordFileDataset(str(rec))
    idx.write_text(whole[:-7])
    with pytest.warns(UserWarning, match=r"data\.idx leaves out"):
        assert list(mx.gluon.data.RecordFileDataset(str(rec))) == RECORDS[:10]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_index_saved_on_windows(pack, image_records, encoding):
    idx, rec = pack(image_records)
    idx.write_bytes((idx.read_text() + "\n").replace("\n", "\r\n").encode(encoding))
    assert list(mx.gluon.data.RecordFileDataset(str(rec))) == image_records
    assert sorted(labels_of(rec, path_imgidx=str(idx), shuffle=True)) == [0, 1, 2, 3]


def test_each_thread_reads_where_it_sought(pack):
    reader = recordio.MXIndexedRecordIO(*map(str, pack()), "r")
    reader.seek(3)
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(reader.read_idx, reader.keys * 20)) == RECORDS * 20
    assert [reader.read(), reader.read()] == RECORDS[3:5]
    assert pickle.loads(pickle.dumps(reader)).read_idx(5) == RECORDS[5]


@pytest.mark.parametrize("kind", ITERATORS)
def test_iterators_refuse_a_cut_file(pack, image_records, kind):
    _, rec = pack(image_records)
    os.truncate(rec, rec.stat().st_size - 40)
    with pytest.raises(mx.MXNetError, match=r"data\.rec is truncated"):
        labels_of(rec, kind)


@pytest.mark.parametrize("good", [1, 75])
def test_iterators_say_how_to_repack_what_they_cannot_decode(pack, image_records, good):
    _, rec = pack([*image_records * good, recordio.pack((0, 0, 9, 0), b"GIF89a\0;")])
    with pytest.raises(mx.MXNetError, match=rf"record {4 * good} of .*data\.rec.*GIF.*im2rec"):
        labels_of(rec)


def test_iterators_take_labels_from_a_list_as_a_spreadsheet_saves_it(pack, image_records, tmp_path):
    _, rec = pack(image_records)
    lst = tmp_path / "data.lst"
    rows = "".join(f"{key};{key},5;a b.png\r\n" for key in (3, 2, 1, 0))
    lst.write_bytes(f"index;label;file\r\n{rows}".encode("utf-8-sig"))
    with pytest.warns(UserWarning, match="title or header"):
        assert labels_of(rec, path_imglist=str(lst)) == [0.5, 1.5, 2.5, 3.5]
    lst.write_text("0\t1\ta.png\n1\tcat\tb.png\n")
    with pytest.raises(mx.MXNetError, match=r"data\.lst, line 2: 'cat'"):
        labels_of(rec, path_imglist=str(lst))
