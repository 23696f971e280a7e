"""What the engine's extension adds to reading: quick parsers, and checks on every record."""

import mxnet as mx
import pytest
from mxnet._conda.engine import system
from mxnet._io import native

pytestmark = pytest.mark.skipif(system() != "linux", reason="the extension is for Linux")


def test_plain_tables_take_the_quick_parsers():
    assert native.parse_csv(b"1.5, +2e1,\n\n-.5,010\n", ",", 2, False).tolist() == [
        [1.5, 20],
        [-0.5, 10],
    ]
    assert native.parse_csv(b"9007199254740993\n", ",", 1, True).tolist() == [[2**53 + 1]]
    rows = native.parse_libsvm(b"+1 0:1.5\t7:2 \n\n-1\n")
    assert [part.tolist() for part in vars(rows).values()] == [[1, -1], [0, 2, 2], [0, 7], [1.5, 2]]


@pytest.fixture
def read_after_many(tmp_path, png, pixels):
    """Read an image that lies beyond those that Python checks first."""

    def read(image, kind="ImageRecordIter", damage=lambda contents: contents):
        writer = mx.recordio.MXRecordIO(str(path := tmp_path / "data.rec"), "w")
        for data in [png(pixels)] * 260 + [image, png(pixels)]:
            writer.write(mx.recordio.pack((0, [2, 5, 0, 0, 0, 1, 1], 7, 0), data))
        writer.close()
        path.write_bytes(damage(path.read_bytes()))
        options = {"data_shape": (3, 8, 8), "batch_size": 131, "label_width": 7, "resize": 8}
        return len(list(getattr(mx.io, kind)(path_imgrec=str(path), verbose=False, **options)))

    return read


@pytest.mark.parametrize("kind", ["ImageRecordIter", "ImageDetRecordIter"])
def test_a_late_bad_record_is_an_error_and_not_a_crash(read_after_many, png, pixels, kind):
    def zero_a_header(contents):
        at = len(contents) // 262 * 260
        return contents[:at] + bytes(8) + contents[at + 8 :]

    assert read_after_many(png(pixels), kind) == 2
    with pytest.raises(mx.MXNetError, match=r"record 260 of .*data\.rec.*im2rec"):
        read_after_many(b"not an image", kind)
    with pytest.raises(mx.MXNetError, match="is truncated or damaged") as caught:
        read_after_many(png(pixels), kind, zero_a_header)
    assert "data.rec" in str(caught.value)


def test_late_images_meet_the_pixel_limit(read_after_many, png, pixels, monkeypatch):
    monkeypatch.setenv("MXNET_MAX_IMAGE_PIXELS", "100")
    with pytest.raises(mx.MXNetError, match=r"record 260 .* 12x16 pixels"):
        read_after_many(png(pixels.repeat(2, axis=0)))


def test_a_late_truncated_jpeg_raises_unless_tolerated(read_after_many, grey_jpeg, monkeypatch):
    with pytest.raises(mx.MXNetError, match=r"record 260 .* is truncated"):
        read_after_many(grey_jpeg(64, 64)[:-6])
    monkeypatch.setenv("MXNET_LOAD_TRUNCATED_IMAGES", "1")
    assert read_after_many(grey_jpeg(64, 64)[:-6]) == 2
