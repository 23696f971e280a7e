"""The CUDA engine's linkage, which needs no GPU."""

import ctypes
import json
import os
import re
import struct
from pathlib import Path

import pytest
from blas_support import DEVICE, ENGINE, EXTRAS, PREFIX, run_python, shipped_files
from mxnet._conda import engine

pytestmark = pytest.mark.skipif(DEVICE == "cpu", reason="about the CUDA builds")

NCCL_BRIDGE = PREFIX / "lib" / "libmxnet-nccl.so"
WITH_NCCL = "nccl" in EXTRAS
SHT_DYNSYM = 11


def imported_symbols(path):
    with path.open("rb") as elf:

        def read(offset, size):
            return os.pread(elf.fileno(), size, offset)

        table, count = struct.unpack("<40xQ12xH2x", read(0, 64))
        sections = list(struct.iter_unpack("<4xI16xQQI20x", read(table, 64 * count)))
        _, offset, size, link = next(section for section in sections if section[0] == SHT_DYNSYM)
        names = read(*sections[link][1:3])
        return {
            names[name : names.index(0, name)].decode()
            for name, section in struct.iter_unpack("<I2xH16x", read(offset, size))
            if section == 0
        }


def test_every_symbol_resolves_and_only_the_driver_comes_from_outside():
    ctypes.CDLL(str(ENGINE), os.RTLD_NOW)
    paths = re.findall(r"/.*/lib(?:cu|nvrtc|nvTools|nccl).*", Path("/proc/self/maps").read_text())
    libraries = {Path(path).name.partition(".")[0]: Path(path) for path in paths}
    del libraries["libcuda"]
    assert {"libcudart", "libcublas", "libcudnn", "libcusolver", "libnvrtc"} <= libraries.keys()
    assert ("libnccl" in libraries) == WITH_NCCL
    assert all(path.is_relative_to(PREFIX) for path in libraries.values()), libraries


def test_batched_gemm_on_a_gpu_is_one_cublas_call():
    assert {"cublasSgemmStridedBatched", "cublasDgemmStridedBatched"} <= imported_symbols(ENGINE)


def test_we_ship_no_driver_and_nothing_named_like_nccl():
    assert not [path for path in shipped_files() if path.name.startswith(("libcuda", "libnccl"))]
    assert not list((PREFIX / "lib").glob("libcuda.so*"))


def test_the_gpu_architectures_are_recorded():
    facts = json.loads((PREFIX / "share" / "mxnet" / "engine.json").read_bytes())
    assert facts["device"] == DEVICE
    assert {70, 80} <= set(facts["cuda_architectures"])


@pytest.mark.skipif(not WITH_NCCL, reason="this variant has no NCCL")
@pytest.mark.parametrize(("given", "expected"), [(None, "PARALLEL"), ("GROUP", "GROUP")])
def test_the_launch_mode_has_a_default(given, expected):
    script = (
        "import ctypes, sys; assert ctypes.CDLL(sys.argv[1]).mxnccl_available();"
        "getenv = ctypes.CDLL(None).getenv; getenv.restype = ctypes.c_char_p;"
        "print(getenv(b'NCCL_LAUNCH_MODE').decode())"
    )
    assert run_python("-c", script, NCCL_BRIDGE, NCCL_LAUNCH_MODE=given).stdout.strip() == expected


@pytest.mark.skipif(WITH_NCCL, reason="this variant has NCCL")
def test_the_stand_in_throws_the_install_line():
    # Without a GPU the engine never gets this far, so nothing catches the exception here.
    script = (
        "import ctypes, resource, sys; resource.setrlimit(resource.RLIMIT_CORE, (0, 0));"
        "ctypes.CDLL(sys.argv[1]).mxnccl_ncclCommInitAll(None, 0, None)"
    )
    result = run_python("-c", script, NCCL_BRIDGE)
    assert result.returncode != 0 and "conda install" in result.stderr


def test_our_corrections_are_installed_and_every_operator_of_our_graphs_has_a_gpu_function():
    # Installing them needs the copies, CUDA's runtime and the kernels that the cures are made of.
    assert not engine.linalg_path().startswith("stock")
    runs = engine.extension().mxnet_extension_runs_on_gpu
    names = (Path(__file__).parent / "gradient_operators.txt").read_text().split()
    assert [name for name in names if not runs(name.encode())] == []
    assert not runs(b"_contrib_quantized_batch_norm")
