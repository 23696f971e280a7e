"""With Pillow installed, every reader of single images takes what Pillow reads."""

import io

import mxnet as mx
import numpy as np
import pytest
from mxnet._io import im2rec
from PIL import Image

PIXELS = np.random.default_rng(0).integers(0, 2, (20, 30, 3), dtype="uint8") * 255
LOSSLESS = [
    ("WEBP", {"lossless": True}),
    *((name, {}) for name in ("GIF", "PPM", "TGA", "BMP", "PNG")),
    *(("TIFF", {"compression": c}) for c in ("tiff_lzw", "tiff_adobe_deflate", "zstd", "lzma")),
    ("TIFF", {"big_tiff": True}),
]


def encoded(kind, pixels=PIXELS, **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("kind", "options"), LOSSLESS, ids=str)
def test_formats(kind, options):
    data = encoded(kind, **options)
    np.testing.assert_array_equal(mx.image.imdecode(data).asnumpy(), PIXELS)
    out = mx.nd.zeros(PIXELS.shape, dtype="uint8")
    assert mx.image.imdecode(data, to_rgb=False, out=out) is out
    np.testing.assert_array_equal(out.asnumpy(), PIXELS[..., ::-1])
    grey = PIXELS @ [[0.299], [0.587], [0.114]]
    np.testing.assert_allclose(mx.image.imdecode(data, 0).asnumpy(), grey, atol=1.5)


@mx.util.use_np
@pytest.mark.parametrize("kind", ["GIF", "PNG"])
def test_numpy_mode_gives_numpy_arrays(kind):
    assert isinstance(mx.image.imdecode(encoded(kind)), mx.np.ndarray)


def test_sixteen_bits_keep_their_upper_half():
    data = encoded("PPM", np.array([[0, 0x1234, 0xFFFF]], "uint16"))
    assert mx.image.imdecode(data, 0).asnumpy().ravel().tolist() == [0, 0x12, 0xFF]


def test_the_pixel_limit_covers_pillows_formats(monkeypatch):
    monkeypatch.setenv("MXNET_MAX_IMAGE_PIXELS", "599")
    with pytest.raises(mx.MXNetError, match="30x20 pixels"):
        mx.image.imdecode(encoded("GIF"))


@pytest.mark.parametrize("kind", ["GIF", "WEBP"])
def test_a_truncated_image_that_cannot_be_decoded_says_so(kind, tmp_path):
    (path := tmp_path / "cut").write_bytes(encoded(kind)[:-100])
    with pytest.raises(mx.MXNetError, match="cut is truncated"):
        mx.image.imread(path)


@pytest.fixture
def names(tmp_path):
    for number, (kind, options) in enumerate(LOSSLESS[:2] * 5):
        (folder := tmp_path / "images" / kind).mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.{kind}").write_bytes(encoded(kind, **options))
    return [str(tmp_path / "data"), str(tmp_path / "images")]


LIST = ["--list", "--recursive", "--exts", "webp", ".GIF"]


def test_im2rec_makes_them_fit_for_a_record_iterator(names):
    assert im2rec.main([*names, *LIST]) == 0
    assert im2rec.main([*names, "--encoding", ".png", "--center-crop", "--num-thread", "2"]) == 0
    batch = next(
        mx.io.ImageRecordIter(path_imgrec=names[0] + ".rec", data_shape=(3, 20, 20), batch_size=10)
    )
    assert sorted(batch.label[0].asnumpy()) == [0] * 5 + [1] * 5
    assert (batch.data[0].asnumpy() == PIXELS[:, 5:25].transpose(2, 0, 1)).all()


def test_im2rec_splits_without_loss_and_scales(names):
    assert im2rec.main([*names, *LIST, "--train-ratio", ".75", "--test-ratio", ".25"]) == 0
    assert im2rec.main([*names, "--resize", "10", "--color", "0"]) == 0
    parts = [f"{names[0]}_{part}.rec" for part in ("train", "test")]
    train, test = map(mx.gluon.data.vision.ImageRecordDataset, parts)
    assert (len(train), len(test), train[0][0].shape) == (8, 2, (10, 15, 3))


def test_im2rec_reports_what_it_leaves_out_and_keeps_files_on_failure(names, tmp_path, capsys):
    assert im2rec.main([*names, *LIST]) == 0
    (tmp_path / "images" / "GIF" / "1.GIF").write_text("not an image")
    assert im2rec.main(names) == 1
    assert "1.GIF" in capsys.readouterr().err
    assert im2rec.main([names[0], str(tmp_path)]) == 1
    assert "none of the images" in capsys.readouterr().err
    assert len(mx.gluon.data.RecordFileDataset(names[0] + ".rec")) == 9
