"""Inspect an installed osx-64 environment from any system, with a reader that the build never uses.

MXNET_TEST_PREFIX is the environment, and MXNET_TEST_WHEEL the wheel that it was made from.
"""

import functools
import os
import zipfile
from pathlib import Path

import lief
import pytest

PREFIX = Path(os.environ["MXNET_TEST_PREFIX"]).resolve()
ENGINE, BRIDGE = PREFIX / "lib" / "libmxnet.dylib", PREFIX / "lib" / "libmxnet-blas.dylib"
ACCELERATE = "/System/Library/Frameworks/Accelerate.framework/Versions/A/Accelerate"
BRIDGE_NAME = "@rpath/libmxnet-blas.dylib"
USES_ACCELERATE = os.environ["MXNET_TEST_VARIANT"].endswith("accelerate")

EXTENSION = ENGINE.with_stem("libmxnet-extension")

each_of_ours = pytest.mark.parametrize(
    "path", [ENGINE, BRIDGE, EXTENSION], ids=lambda path: path.name
)


@functools.cache
def read(path):
    return lief.MachO.parse(str(path)).take(lief.MachO.Header.CPU_TYPE.X86_64)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with zipfile.ZipFile(os.environ["MXNET_TEST_WHEEL"]) as wheel:
        return Path(wheel.extract("mxnet/libmxnet.dylib", tmp_path_factory.mktemp("wheel")))


def is_system(name):
    return name.startswith(("/usr/lib/", "/System/Library/"))


def dependencies(path):
    own_name = lief.MachO.LoadCommand.TYPE.ID_DYLIB
    return [library for library in read(path).libraries if library.command != own_name]


def rpaths(path):
    folders = [rpath.path.replace("@loader_path", str(path.parent)) for rpath in read(path).rpaths]
    return [Path(folder).resolve() for folder in folders]


def resolve(name, loader):
    candidates = [Path(name.replace("@rpath", str(folder))) for folder in rpaths(loader)]
    found = [candidate.resolve() for candidate in candidates if candidate.exists()]
    assert found, f"{loader.name} cannot find {name}"
    return found[0]


@functools.cache
def bindings(path):
    """Each binding's library (None for a weak one), symbol, address and addend."""
    return [
        (
            bind.library.name if bind.has_library else None,
            bind.symbol.name,
            bind.address,
            bind.addend,
        )
        for bind in read(path).dyld_info.bindings
    ]


@functools.cache
def exports(path):
    return {entry.symbol.name: entry.address for entry in read(path).dyld_info.exports}


@each_of_ours
def test_rpaths_stay_in_the_prefix(path):
    assert set(rpaths(path)) == {PREFIX / "lib"}


@each_of_ours
def test_libraries_are_found_and_new_enough(path):
    for library in dependencies(path):
        if not is_system(library.name):
            found = resolve(library.name, path)
            identity = read(found).get(lief.MachO.LoadCommand.TYPE.ID_DYLIB)
            assert found.is_relative_to(PREFIX)
            assert identity.compatibility_version >= library.compatibility_version


@each_of_ours
def test_imports_bind_to_a_library_that_exports_them(path):
    """Apple's libraries are not here to read; the next tests pin what is asked of them."""
    assert bindings(path)
    for library, symbol, *_ in bindings(path):
        if library and not is_system(library):
            assert symbol in exports(resolve(library, path)), (library, symbol)


def test_only_accelerates_bindings_moved(original):
    expected = [
        (BRIDGE_NAME if library == ACCELERATE else library, *rest)
        for library, *rest in bindings(original)
    ]
    assert expected != bindings(original)
    assert bindings(ENGINE) == expected


def test_nothing_but_the_load_commands_changed(original):
    header_size = 32
    end = header_size + read(ENGINE).header.sizeof_cmds
    assert end <= min(section.offset for section in read(original).sections if section.offset)
    unchanged = ENGINE.read_bytes()[end:] == original.read_bytes()[end:]
    assert unchanged


def test_each_plain_name_jumps_to_its_routine():
    for library, symbol, *_ in bindings(ENGINE):
        if library == BRIDGE_NAME:
            address = exports(BRIDGE)[symbol]
            jump = bytes(read(BRIDGE).get_content_from_virtual_address(address, 5))
            target = address + 5 + int.from_bytes(jump[1:], "little", signed=True)
            assert (jump[0], target) == (0xE9, exports(BRIDGE)[f"_mxblas{symbol}"])


def test_the_bridge_links_the_variants_blas():
    (blas,) = {library for library, symbol, *_ in bindings(BRIDGE) if symbol == "_ilaver_"}
    assert {library.name for library in dependencies(BRIDGE)} == {
        blas,
        "/usr/lib/libSystem.B.dylib",
    }
    assert blas == (ACCELERATE if USES_ACCELERATE else "@rpath/libopenblas.0.dylib")


@pytest.mark.skipif(USES_ACCELERATE, reason="Accelerate exists only on a Mac")
def test_openblas_exports_what_the_bridge_looks_up():
    strings = bytes(read(BRIDGE).get_section("__cstring").content).decode().split("\0")
    names = {name for name in strings if name.isidentifier() and "_" in name}
    assert {"cblas_sgemm", "dgesdd_", "openblas_get_config"} <= names
    wanted = {f"_{name}" for name in names if not name.endswith("_batch_strided")}  # MKL's only
    assert wanted <= exports(resolve("@rpath/libopenblas.0.dylib", BRIDGE)).keys()
