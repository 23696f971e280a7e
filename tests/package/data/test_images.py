"""Images, lists of them and im2rec, where Pillow is not installed."""

import struct
import sys

import mxnet as mx
import numpy as np
import pytest
from mxnet._io import im2rec


@pytest.fixture(autouse=True)
def no_imaging_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL.Image", None)
    monkeypatch.setattr(mx.recordio, "cv2", None)


@pytest.fixture
def folder(tmp_path, png, pixels):
    for name in ("cat/a b.png", "dog/c.PNG", "dog/d.image"):
        (path := tmp_path / "images" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(png(pixels))
    return tmp_path / "images"


def tiff(pixels, compression=1):
    height, width, _ = pixels.shape
    tags = {256: width, 257: height, 258: 8, 259: compression, 262: 2, 273: 122, 277: 3}
    tags |= {278: height, 279: pixels.size}
    entries = b"".join(struct.pack("<HHIHxx", tag, 3, 1, value) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4) + pixels.tobytes()


@pytest.mark.filterwarnings("error")
def test_whole_images_decode_quietly(png, grey_jpeg, pixels, folder):
    for data in (png(pixels), tiff(pixels)):
        for buffer in (data, mx.nd.array(np.frombuffer(data, "uint8"), dtype="uint8")):
            np.testing.assert_array_equal(mx.image.imdecode(buffer).asnumpy(), pixels)
    bgr = mx.image.imread(folder / "dog" / "c.PNG", to_rgb=0)
    np.testing.assert_array_equal(bgr.asnumpy(), pixels[..., ::-1])
    assert mx.image.imdecode(grey_jpeg(64, 64), 0).shape == (64, 64, 1)


def test_other_formats_say_what_to_install():
    with pytest.raises(mx.MXNetError, match=r"GIF.*install Pillow"):
        mx.image.imdecode(b"GIF89a" + bytes(30) + b";")


@pytest.mark.parametrize("compression", [50000, 50002, 12345])
def test_a_tiff_that_libtiff_cannot_read_is_refused(pixels, compression):
    if getattr(mx.base._LIB, "TIFFIsCODECConfigured", lambda _: False)(compression):
        pytest.skip("this libtiff has that codec")
    with pytest.raises(mx.MXNetError, match=rf"TIFF with compression {compression}.*Pillow"):
        mx.image.imdecode(tiff(pixels, compression))


def test_a_truncated_image_warns(png, grey_jpeg, pixels):
    with pytest.warns(UserWarning, match="is truncated"):
        assert (mx.image.imdecode(grey_jpeg(64, 64)[:-10]).asnumpy() == 128).all()
    for data in (png(pixels)[:-40], tiff(pixels)[:-40], b"\xff\xd8\xff\xe0"):
        with pytest.warns(UserWarning), pytest.raises(mx.MXNetError, match="truncated"):
            mx.image.imdecode(data)


def test_the_pixel_limit(png, grey_jpeg, pixels, monkeypatch):
    bmp = b"BM" + struct.pack("<8xIIiiHHI", 54, 40, 40000, -40000, 1, 24, 0)
    for data in (png(pixels, claimed=(40000, 40000)), grey_jpeg(40000, 40000), bmp):
        with pytest.raises(mx.MXNetError, match=r"40000x40000.*MXNET_MAX_IMAGE_PIXELS"):
            mx.image.imdecode(data)
    monkeypatch.setenv("MXNET_MAX_IMAGE_PIXELS", "96")
    assert mx.image.imdecode(tiff(pixels)).shape == (8, 12, 3)
    monkeypatch.setenv("MXNET_MAX_IMAGE_PIXELS", "95")
    with pytest.raises(mx.MXNetError, match="limit of 95"):
        mx.image.imdecode(tiff(pixels))


def test_folder_data_sets_take_more_extensions_on_request(folder):
    with pytest.warns(UserWarning, match="exts"):
        assert len(mx.gluon.data.vision.ImageFolderDataset(str(folder))) == 2
    images = mx.gluon.data.vision.ImageFolderDataset(str(folder), exts=[".png", "IMAGE"])
    assert [label for _, label in images] == [0, 1, 1]


@pytest.mark.filterwarnings("ignore:.*skipped")
@pytest.mark.parametrize(
    "contents",
    [
        "\ufeff7\t0.5\tcat/a b.png\r\n\r\n8\t2\tdog\\c.PNG\t\r\n",
        'My images\nindex;label;path\n7;0,5;"cat/a b.png"\n8;2;dog/c.PNG\n;;\n',
        '"7","0.5","cat/a b.png"\n8, 2, dog/c.PNG',
        "7 0.5 cat/a b.png\n8  2  dog/c.PNG\n",
    ],
    ids=ascii,
)
def test_lists_as_people_save_them(folder, contents):
    (lst := folder / "images.lst").write_bytes(contents.encode())
    images = mx.image.ImageIter(2, (3, 8, 8), path_imglist=str(lst), path_root=str(folder))
    assert next(images).label[0].asnumpy().tolist() == [0.5, 2]


def test_im2rec_packs_files_as_they_are_and_says_what_else_needs(folder, pixels, capsys):
    names = [str(folder.parent / "data"), str(folder)]
    assert im2rec.main([*names, "--list", "--recursive", "--no-shuffle"]) == 0
    assert "1 with .image" in capsys.readouterr().err
    assert im2rec.main(names) == 1
    assert "install Pillow" in capsys.readouterr().err
    assert im2rec.main([*names, "--pass-through"]) == 0
    assert "2/2 images" in capsys.readouterr().err
    packed = list(mx.gluon.data.vision.ImageRecordDataset(names[0] + ".rec"))
    assert [label for _, label in packed] == [0, 1]
    np.testing.assert_array_equal(packed[1][0].asnumpy(), pixels)
