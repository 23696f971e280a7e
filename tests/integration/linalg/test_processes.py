"""What is settled when a process starts, and what must survive threads and fork."""

import mmap
import os
import shutil
import subprocess
import sys
from pathlib import Path

import linalg_cases
import mxnet as mx
import pytest

HERE = Path(__file__).parent
PRELUDE = """
import ctypes
import mxnet as mx
path = ctypes.CFUNCTYPE(ctypes.c_char_p)(("mxnet_linalg_path", mx.base._LIB))().decode()
"""
# Only our operators name the member.
REPORT = """
try:
    mx.nd.linalg.potrf(-mx.nd.eye(2)).asnumpy()
except mx.MXNetError as error:
    print(path, "batch index" in str(error), sep="|")
"""
WORK = """
from linalg_cases import named
def work(seed):
    for name in ("linalg.gemm2", "linalg.inverse", "linalg.potrf", "np.matmul"):
        for batch, n in ((3000, 6), (8, 70), (1, 200)):
            arrays = named(name).make((batch,), n, n, seed=seed)
            named(name).check(named(name)(*named(name).to_mxnet(arrays)), arrays)
"""


def python(*arguments, **settings):
    search = [str(Path(linalg_cases.__file__).parent), *sys.path]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(search), **settings}
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def report(**settings):
    done = python("-c", PRELUDE + REPORT, **settings)
    path, names_member = done.stdout.strip().split("|")
    assert (names_member == "True") != path.startswith("stock")
    return path, done.stderr


def test_the_off_switch_gives_the_stock_operators():
    assert report(MXNET_BATCHED_LINALG="0")[0] == "stock (MXNET_BATCHED_LINALG=0)"


def test_the_stock_switch_gives_the_stock_operators():
    assert report(MXNET_STOCK_OPERATORS="1")[0] == "stock (MXNET_STOCK_OPERATORS=1)"


@pytest.mark.parametrize("variable", ["MXNET_BATCHED_LINALG", "MXNET_STOCK_OPERATORS"])
def test_an_unknown_setting_is_reported(variable):
    path, warning = report(**{variable: "fastest"})
    assert path.startswith("stock") and variable in path
    assert variable in warning


def test_an_unknown_instruction_set_is_reported_and_keeps_our_operators():
    path, warning = report(MXNET_BATCHED_LINALG_ISA="fastest")
    assert path == report(MXNET_BATCHED_LINALG_ISA="")[0]
    assert "MXNET_BATCHED_LINALG_ISA" in warning and "fastest" in warning


def test_a_library_built_for_another_engine_stays_out(tmp_path):
    engine = Path(mx.base._LIB._name)
    other = Path(shutil.copy(engine, tmp_path))
    note = b"\x14\0\0\0\x03\0\0\0GNU\0"  # the header of a 20-byte build ID
    with other.open("r+b") as file, mmap.mmap(file.fileno(), 0) as binary:
        start = binary.rfind(note) + len(note)
        build_id = binary[start : start + 20].hex()
        binary[start : start + 20] = bytes(20)

    for neighbour in set(engine.parent.glob("*.so*")) - {engine}:
        (tmp_path / neighbour.name).symlink_to(neighbour)
    path, warning = report(MXNET_LIBRARY_PATH=str(other))
    other.unlink()
    assert path.startswith("stock") and build_id in path and "0" * 40 in path
    assert "build ID" in warning


@pytest.mark.parametrize(("cap", "name"), [("baseline", "SSE2"), ("avx2", "AVX2")])
def test_properties_hold_on_older_instruction_sets(cap, name):
    best = report()[0]
    if best == name or best in ("SSE2", "NEON"):
        pytest.skip(f"{best} is the best here, and the other tests already run on it")
    assert report(MXNET_BATCHED_LINALG_ISA=cap)[0] == name
    options = ["-q", "--import-mode=importlib", "-p", "no:cacheprovider"]
    python("-m", "pytest", *options, HERE / "test_properties.py", MXNET_BATCHED_LINALG_ISA=cap)


@pytest.mark.parametrize("engine", ["ThreadedEnginePerDevice", "ThreadedEngine"])
def test_concurrent_threads(engine):
    script = """
from concurrent.futures import ThreadPoolExecutor
list(ThreadPoolExecutor(4).map(work, range(4)))
"""
    settings = {"MXNET_CPU_WORKER_NTHREADS": "2", "OMP_NUM_THREADS": "2"}
    python("-c", WORK + script, MXNET_ENGINE_TYPE=engine, **settings)


def test_forked_children():
    script = """
import multiprocessing
work(0)
for seed in range(2):
    child = multiprocessing.get_context("fork").Process(target=work, args=[seed], daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0, child.exitcode
work(0)
"""
    python("-c", WORK + script, OMP_NUM_THREADS="2")
