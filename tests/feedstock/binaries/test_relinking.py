"""The library step on the pinned wheels, and on copies of them with one thing made wrong."""

import filecmp
import json
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pefile
import pytest
from repack import cuda, elf, library, pe, wheels
from repack.errors import RepackError
from repack.image_codecs import CODECS

from mxnet_feedstock import tools

TABLE = Path(wheels.__file__).parents[1] / "wheels.toml"
PLATFORMS = ["linux-64", "osx-64", "win-64"]


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    folder, pinned = tmp_path_factory.mktemp("wheels"), wheels.load(TABLE)
    for platform in PLATFORMS:
        wheels.unpack(wheels.fetch(pinned[platform, "cpu"]), folder / platform)
    yield {platform: folder / platform for platform in PLATFORMS}
    shutil.rmtree(folder)


@pytest.fixture
def scratch(tmp_path):
    """pytest would keep gigabytes of these."""
    yield tmp_path
    shutil.rmtree(tmp_path)


def host(prefix):
    """A prefix with copies of the codecs' files, as the recipe's host environment has."""
    installed = tools.conda_environment("codecs", [codec.name for codec in CODECS])
    shutil.copytree(installed / "include", prefix / "include")
    (prefix / "lib").mkdir()
    for codec in CODECS:
        shutil.copyfile(installed / "lib" / codec.library, prefix / "lib" / codec.library)
    return prefix


@pytest.mark.parametrize(
    ("platform", "old", "new", "message"),
    [
        *((p, b"cblas_sger\0", b"cblas_sspr\0", "bridge lacks.*cblas_sspr") for p in PLATFORMS),
        ("linux-64", b"cblas_sgemm\0", b"inner_sgemm\0", "BLAS is linked in"),
        ("linux-64", b"dposv_\0", b"dsysv_\0", "bridge lacks.*dsysv_"),
        ("linux-64", b"GLIBC_2.14\0", b"GLIBC_2.28\0", "GLIBC_2.28.*glibc 2.17"),
        ("linux-64", b"librt.so.1\0", b"libzz.so.1\0", "needs libzz.so.1"),
        ("linux-64", b"\0_ITM_register", b"\0_XYZ_register", "installs our operators"),
        ("linux-64", b"\0pthread_once\0", b"\0ncclAllToAll\0", "nccl lacks.*ncclAllToAll"),
        ("linux-64", b"\x7fELF", b"text", "not a readable ELF file"),
        ("osx-64", b"A/Accelerate\0", b"A/Decelerate\0", "BLAS is linked in"),
        ("osx-64", b"/usr/lib/libc++", b"/opt/lib/libc++", "needs /opt/lib"),
        ("osx-64", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", "one architecture"),
        ("win-64", b"libopenblas.dll", b"libsomeblas.dll", "BLAS is linked in"),
        ("win-64", b"USER32.dll", b"msvcrt.dll", "needs msvcrt.dll"),
        ("win-64", b"MZ", b"??", "not a readable DLL"),
    ],
)
def test_an_unusable_engine_is_refused_before_anything_is_written(
    trees, scratch, platform, old, new, message
):
    engine = library.engine_in(trees[platform], platform)
    damaged = scratch / "wheel" / "mxnet" / engine.name
    damaged.parent.mkdir(parents=True)
    damaged.write_bytes(engine.read_bytes().replace(old, new))
    with pytest.raises(RepackError, match=message):
        library.install(scratch / "wheel", scratch / "prefix", platform, "cpu")
    assert not (scratch / "prefix").exists()


def test_a_wheel_in_the_wrong_row_is_refused(trees):
    with pytest.raises(RepackError, match=r"no mxnet/libmxnet\.dll"):
        library.check(trees["linux-64"], "win-64", "cpu")
    with pytest.raises(RepackError, match="no GPU code"):
        library.check(trees["linux-64"], "linux-64", "cuda117")


def test_the_linux_engine_is_relinked_reproducibly(trees, scratch):
    for folder in "one", "another":
        library.install(trees["linux-64"], host(scratch / folder), "linux-64", "cpu")
    engine = scratch / "one/lib/libmxnet.so"
    assert filecmp.cmp(engine, scratch / "another/lib/libmxnet.so", shallow=False)
    relinked = elf.Engine(engine)
    assert {"mxblas_cblas_sgemm", "mxblas_dgesdd_", "mxnet_linalg_install"} <= set(relinked.imports)
    assert not [name for name in relinked.imports if name.startswith("cblas_")]
    assert not [name for name in relinked.needed if "openblas" in name or "gfortran" in name]
    assert {"jpeg_read_header", "png_read_info", "TIFFOpen", "inflate"} <= set(relinked.imports)
    assert {"libjpeg.so.8", "libpng16.so.16", "libz.so.1"} <= set(relinked.needed)
    assert all(".so" in name for name in relinked.needed)
    assert {"LIBJPEG_8.0", "PNG16_0", "LIBTIFF_4.0", "GLIBC_2.14"} <= set(relinked.versions)
    assert not relinked.codecs()


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("include/jconfig.h", rb"(JPEG_LIB_VERSION +)80", rb"\g<1>62", "80 of libjpeg.*has ABI 62"),
        ("include/png.h", rb'"1\.6\.', b'"1.8.', r"1\.6 of libpng.*has ABI 1\.8"),
        ("include/tiffvers.h", rb"Version 4\.", b"Version 5.", "4 of libtiff.*has ABI 5"),
        ("include/zlib.h", rb'ZLIB_VERSION +"1', b'ZLIB_VERSION "2', "1 of zlib.*has ABI 2"),
        ("include/zlib.h", b"ZLIB_VERSION", b"OTHER", "zlib.h does not say"),
        ("lib/libpng.so", b"png_read_image", b"png_read_other", "lacks.*png_read_image"),
        ("lib/libjpeg.so", b"jpeg_mem_src", b"MXGetVersion", "still define.*MXGetVersion"),
    ],
)
def test_a_codec_that_does_not_fit_is_refused(trees, scratch, file, old, new, message):
    path = host(scratch) / file
    path.write_bytes(re.sub(old, new, path.read_bytes()))
    with pytest.raises(RepackError, match=message):
        library.install(trees["linux-64"], scratch, "linux-64", "cpu")


def test_the_windows_layout_and_its_cmake_version(trees, scratch):
    library.install(trees["win-64"], scratch, "win-64", "cpu")
    root = scratch / "Library"
    assert b"mxnet-blas.dll" in pe.read_imports(root / "bin/libmxnet.dll")[1]
    assert (root / "lib/libmxnet.lib").is_file() and (root / "include/mxnet/c_api.h").is_file()
    assert json.loads((root / "share/mxnet/engine.json").read_text())["version"] == "1.7.0.post2"

    requests = {"1.7.0 EXACT": 1, "1.2": 1, "1.0...<2": 1, "1.8": 0, "0.9": 0, "1.0...<1.7": 0}
    for request, expected in requests.items():
        (scratch / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.21)\nproject(user NONE)\n"
            f"find_package(mxnet {request} CONFIG REQUIRED NO_DEFAULT_PATH PATHS Library)\n"
        )
        result = subprocess.run(["cmake", "--fresh", "."], cwd=scratch, capture_output=True)
        assert (result.returncode == 0) == expected, (request, result.stderr)


def test_the_checksum_agrees_with_pefiles(trees):
    image = pefile.PE(trees["win-64"] / "mxnet/libgcc_s_seh-1.dll", fast_load=True)
    image.OPTIONAL_HEADER.CheckSum = 0
    assert pe.checksum(bytes(image.write())) == image.generate_checksum()


def test_architectures_come_from_every_fat_binary(tmp_path):
    def fatbin(*entries):
        body = b"".join(struct.pack("<H2xIQ12xI32x8x", kind, 64, 8, arch) for kind, arch in entries)
        return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body

    def architectures(contents):
        (tmp_path / "fatbins").write_bytes(contents)
        objcopy = ["objcopy", "-Ibinary", "-Oelf64-little", "--rename-section=.data=.nv_fatbin"]
        subprocess.run([*objcopy, "fatbins", "engine"], cwd=tmp_path, check=True)
        return cuda.architectures(tmp_path / "engine")

    assert architectures(fatbin((2, 86), (2, 50)) + fatbin((2, 50), (1, 90))) == ([50, 86], [90])
    with pytest.raises(RepackError, match="unknown fat binary"):
        architectures(fatbin((2, 86)) + bytes(16))
