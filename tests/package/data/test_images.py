"""Images, lists of them and im2rec, where Pillow is not installed."""

import struct
import sys
import uuid

import mxnet as mx
import numpy as np
import pytest
from mxnet._conda.engine import system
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


def tiff(pixels, compression=1, orientation=1):
    height, width, _ = pixels.shape
    tags = {256: width, 257: height, 258: 8, 259: compression, 262: 2, 273: 134}
    tags |= {274: orientation, 277: 3, 278: height, 279: pixels.size}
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


def test_a_truncated_image_raises_unless_it_is_tolerated(png, grey_jpeg, pixels, monkeypatch):
    jpeg = grey_jpeg(64, 64)[:-10]
    for data in (jpeg, png(pixels)[:-40], tiff(pixels)[:-40], b"\xff\xd8\xff\xe0"):
        with pytest.raises(mx.MXNetError, match=r"truncated.*MXNET_LOAD_TRUNCATED_IMAGES"):
            mx.image.imdecode(data)
    monkeypatch.setenv("MXNET_LOAD_TRUNCATED_IMAGES", "1")
    assert (mx.image.imdecode(jpeg).asnumpy() == 128).all()


def test_the_pixel_limit(png, grey_jpeg, pixels, monkeypatch):
    bmp = b"BM" + struct.pack("<8xIIiiHHI", 54, 40, 14000, -14000, 1, 24, 0)
    for data in (png(pixels, claimed=(14000, 14000)), grey_jpeg(14000, 14000), bmp):
        with pytest.raises(mx.MXNetError, match=r"14000x14000.*MXNET_MAX_IMAGE_PIXELS"):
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


def test_a_hidden_folder_is_no_class(folder):
    (folder / "empty").mkdir()
    images = mx.gluon.data.vision.ImageFolderDataset(str(folder), exts=["png", "image"])
    assert images.synsets == ["cat", "dog", "empty"]
    (folder / ".ipynb_checkpoints").mkdir()
    with pytest.raises(mx.MXNetError, match=r"\.ipynb_checkpoints is hidden"):
        mx.gluon.data.vision.ImageFolderDataset(str(folder))


@pytest.mark.parametrize(
    ("lines", "cause"), [(["0\t1\t2"], "--pack-label"), (["0\t1", "0\t2"], "repeats an index")]
)
def test_im2rec_drops_no_label_and_hides_no_image(folder, capsys, lines, cause):
    (folder / "data.lst").write_text("".join(f"{line}\tdog/c.PNG\n" for line in lines))
    assert im2rec.main([str(folder / "data"), str(folder), "--pass-through"]) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("orientation", range(1, 9))
def test_images_come_upright(png, pixels, orientation, tmp_path):
    turned = np.rot90(pixels, {3: 2, 4: 2, 5: 3, 6: 3, 7: 1, 8: 1}.get(orientation, 0))
    expected = turned[:, ::-1] if orientation in (2, 4, 5, 7) else turned
    exif = b"MM\0*" + struct.pack(">IHHHIH6x", 8, 1, 274, 3, 1, orientation)
    for data in (png(pixels, exif=exif), tiff(pixels, orientation=orientation)):
        np.testing.assert_array_equal(mx.image.imdecode(data).asnumpy(), expected)
        options = {"data_shape": (3, *expected.shape[:2])}
        if system() == "linux" or orientation == 1:
            np.testing.assert_array_equal(batch_of(data, tmp_path, **options)[0], expected)
        else:
            with pytest.raises(mx.MXNetError, match="sideways"):
                batch_of(data, tmp_path, **options)


def batch_of(image, folder, **options):
    writer = mx.recordio.MXRecordIO(str(path := folder / f"{uuid.uuid4()}.rec"), "w")
    for _ in range(16):
        writer.write(mx.recordio.pack((0, 0, 0, 0), image))
    writer.close()
    options |= {"batch_size": 16, "preprocess_threads": 1, "verbose": False}
    batch = next(mx.io.ImageRecordIter(path_imgrec=path.as_posix(), **options))
    return batch.data[0].asnumpy().transpose(0, 2, 3, 1)


QUARTER = {"random_resized_crop": True, "min_random_area": 0.25, "max_random_area": 0.25}


@pytest.mark.parametrize("stored", [64, 128])
@pytest.mark.parametrize("crop", [QUARTER, {"min_crop_size": 32, "max_crop_size": 32}])
def test_a_resized_crop_of_a_ramp_is_a_ramp(png, tmp_path, stored, crop):
    ramp = np.broadcast_to(
        np.arange(0, 256, 256 // stored, "uint8")[:, None, None], (stored,) * 2 + (3,)
    )
    options = crop | {"data_shape": (3, 64, 64)} | ({"resize": 64} if stored > 64 else {})
    if system() != "linux":
        with pytest.raises(mx.MXNetError, match="Pass resize="):
            batch_of(png(ramp), tmp_path, **options)
        return
    columns = batch_of(png(ramp), tmp_path, **options)[:, :, 9, 0]
    expected = 4 * np.clip((np.arange(64) + 0.5) / 2 - 0.5, 0, 31)
    assert abs(columns - columns[:, :1] - expected).max() <= 1


@pytest.mark.skipif(system() != "linux", reason="elsewhere such sizes are refused")
def test_where_no_crop_fits_the_image_stays(png, pixels, tmp_path):
    options = QUARTER | {"min_random_area": 2, "max_random_area": 2, "data_shape": (3, 8, 12)}
    assert (batch_of(png(pixels), tmp_path, **options) == pixels).all()
