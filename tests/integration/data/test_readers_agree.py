"""Every reader gives Pillow's upright picture of whatever Pillow writes, or says why it cannot."""

import contextlib
import io
import struct
import sys
import warnings

import mxnet as mx
import numpy as np
import pytest
from mxnet._io import im2rec, record_iterators
from PIL import Image, ImageOps

Image.init()
# Smooth, so that decoders of lossy formats agree, and unlike any turn or mirror of itself.
DOWN, ACROSS = np.mgrid[:24, :40]
PICTURE = Image.fromarray(
    np.dstack([DOWN * 10, ACROSS * 6, 250 - 4 * (DOWN + ACROSS), 255 - 5 * DOWN]).astype("uint8")
)
MODES = ["1", "L", "LA", "P", "PA", "RGB", "RGBA", "CMYK", "YCbCr", "LAB", "I", "I;16", "F"]
OPTIONS = {
    "JPEG": [{}, {"progressive": True}],
    "TIFF": [{"strip_size": 500, "compression": each} for each in ("raw", "tiff_lzw", "jpeg")],
}
# Two decoders may round colours differently, and JPEG's may interpolate them differently.
TOLERANCE = 3


def in_mode(mode):
    if mode in ("I", "I;16"):
        return Image.fromarray((DOWN * 2000 + ACROSS * 300).astype("uint16")).convert(mode)
    return PICTURE.convert(mode) if "A" in mode[-1] else PICTURE.convert("RGB").convert(mode)


def upright(data):
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype("uint8"))
    return np.asarray(image.convert("RGB"))


def files_of(kind):
    """Those that Pillow both writes and reads."""
    seen = set()
    for mode in MODES:
        for options in OPTIONS.get(kind, [{}]):
            if options.get("compression") == "jpeg" and mode not in ("L", "RGB"):
                continue  # libtiff cannot
            for orientation in range(1, 9):
                (exif := Image.Exif())[0x0112] = orientation
                try:
                    with warnings.catch_warnings(action="ignore"):
                        in_mode(mode).save(file := io.BytesIO(), kind, exif=exif, **options)
                        expected = upright(data := file.getvalue())
                except (OSError, ValueError, TypeError, KeyError):
                    break
                if data not in seen:
                    seen.add(data)
                    yield f"{mode} {options} {orientation}", data, expected


def by_iterator(data, shape, folder):
    writer = mx.recordio.MXRecordIO(str(path := folder / "data.rec"), "w")
    writer.write(mx.recordio.pack((0, 0, 0, 0), data))
    writer.close()
    options = {"data_shape": (3, *shape[:2]), "batch_size": 1, "verbose": False}
    batch = next(mx.io.ImageRecordIter(path_imgrec=str(path), preprocess_threads=2, **options))
    return batch.data[0][0].asnumpy().transpose(1, 2, 0)


def by_iterator_unchecked(*arguments):
    """As for the records after those that Python checks first."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(record_iterators, "_RECORDS_CHECKED_FIRST", 0)
        return by_iterator(*arguments)


def by_im2rec(data, _, folder):
    (folder / "image").write_bytes(data)
    (folder / "packed.lst").write_text("0\t0\timage\n")
    with contextlib.redirect_stderr(said := io.StringIO()):
        status = im2rec.main([str(folder / "packed"), str(folder), "--encoding", ".png"])
    assert status == 0, said.getvalue()
    return mx.gluon.data.vision.ImageRecordDataset(str(folder / "packed.rec"))[0][0].asnumpy()


def without(library, read):
    def run(*arguments):
        with pytest.MonkeyPatch.context() as patch:
            if library == "cv2":
                patch.setattr(mx.recordio, "cv2", None)
            else:
                patch.setitem(sys.modules, library, None)
            return read(*arguments)

    return run


def by_imdecode(data, *_):
    return mx.image.imdecode(data).asnumpy()


def by_unpacking(data, *_):
    return mx.recordio.unpack_img(mx.recordio.pack((0, 0, 0, 0), data), 1)[1][..., ::-1]


READERS = {
    "imdecode": by_imdecode,
    "unpack_img": by_unpacking,
    "im2rec": by_im2rec,
    "im2rec by Pillow": without("cv2", by_im2rec),
}
# These have only the engine's decoders.
MAY_REFUSE = {
    "imdecode alone": without("PIL.Image", by_imdecode),
    "iterator": by_iterator,
    "iterator, late": by_iterator_unchecked,
}


@pytest.mark.parametrize("kind", sorted(Image.SAVE))
def test_every_format_mode_and_orientation(kind, tmp_path):
    files, wrong = list(files_of(kind)), []
    if not files:
        pytest.skip("Pillow cannot both write and read it here")
    for label, data, expected in files:
        for name, read in (READERS | MAY_REFUSE).items():
            try:
                found = read(data, expected.shape, tmp_path)
            except mx.MXNetError as error:
                is_common = kind in ("JPEG", "PNG", "BMP") or (kind, label[:4]) == ("TIFF", "RGB ")
                assert name in MAY_REFUSE and not is_common, (name, label, error)
                assert "Pillow" in str(error)
                continue
            if found.shape != expected.shape or abs(found - 1.0 * expected).max() > TOLERANCE:
                wrong.append((name, label))
    assert not wrong


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "TIFF", "GIF", "WEBP", "PPM", "TGA"])
def test_no_reader_takes_a_truncated_image(kind, tmp_path):
    in_mode("RGB").save(file := io.BytesIO(), kind)
    data = file.getvalue()[: file.tell() * 9 // 10]
    for name, read in (READERS | MAY_REFUSE).items():
        with pytest.raises(AssertionError if "im2rec" in name else mx.MXNetError):
            read(data, (24, 40), tmp_path)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "TIFF"])
def test_truncation_can_be_tolerated(kind, monkeypatch):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), dtype="uint8")
    Image.fromarray(noise).save(file := io.BytesIO(), kind)
    monkeypatch.setenv("MXNET_LOAD_TRUNCATED_IMAGES", "1")
    found = by_imdecode(file.getvalue()[: file.tell() * 2 // 3])
    assert 24 < (found == upright(file.getvalue())).all(axis=(1, 2)).sum() < 48


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_an_orientation_in_xmp_counts(kind, tmp_path):
    from PIL.PngImagePlugin import PngInfo

    xmp = '<x:xmpmeta><rdf:Description tiff:Orientation="8"/></x:xmpmeta>'
    (info := PngInfo()).add_itxt("XML:com.adobe.xmp", xmp)
    in_mode("RGB").save(file := io.BytesIO(), kind, xmp=xmp.encode(), pnginfo=info)
    expected = upright(file.getvalue())
    for read in (by_imdecode, by_iterator):
        np.testing.assert_allclose(read(file.getvalue(), (40, 24), tmp_path), expected, atol=3)


@pytest.mark.parametrize("shifts", [(16, 8, 0), (24, 16, 8)])
def test_a_bitmaps_channel_masks(shifts, tmp_path):
    colour = (200, 100, 50)
    pixels = struct.pack("<I", sum(c << s for c, s in zip(colour, shifts, strict=True))) * 4
    header = struct.pack("<IiiHHII16x3I", 108, 2, 2, 1, 32, 3, 16, *(0xFF << s for s in shifts))
    data = b"BM" + struct.pack("<I4xI", 138, 122) + header.ljust(108, b"\0") + pixels
    for name, read in (READERS | MAY_REFUSE).items():
        if name in MAY_REFUSE and shifts[2]:
            with pytest.raises(mx.MXNetError, match="channel masks"):
                read(data, (2, 2), tmp_path)
        else:
            assert (read(data, (2, 2), tmp_path) == colour).all(), name
