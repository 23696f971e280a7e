"""The variant's BLAS is the one that runs, whatever else the process loads."""

import ctypes
import json
import os
import re
import shutil
from pathlib import Path

import mxnet  # noqa: F401 (On Windows, it tells the loader where the DLLs are.)
import pytest
from blas_support import BLAS, BRIDGE, ENGINE, PREFIX, linux_only, run_python

OPENMP_RUNTIME = re.compile(r"lib(g|i)?omp5?[.-]")
ANY_BLAS = re.compile(r"lib\w*(openblas|mkl_rt|armpl|blis|atlas)")


def ask(question):
    function = getattr(ctypes.CDLL(str(BRIDGE)), f"mxblas_{question}")
    function.restype = ctypes.c_char_p
    return function().decode()


def probe(*steps):
    result = run_python(Path(__file__).with_name("probe.py"), BRIDGE, *steps, OMP_NUM_THREADS="2")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def loaded(report, pattern):
    return [path for path in report["loaded"] if pattern.match(Path(path).name)]


def test_the_bridge_is_bound_to_the_variants_library():
    path = Path(ask("path"))
    assert ask("name") == BLAS
    assert re.search(r"\d\.\d", ask("version"))
    if BLAS == "accelerate":
        assert "Accelerate.framework" in path.parts
    else:
        assert BLAS in path.resolve().name and path.resolve().is_relative_to(PREFIX)


@pytest.mark.skipif(BLAS != "openblas", reason="only OpenBLAS names its kernels")
def test_openblas_recognises_the_cpu():
    assert ask("kernel").lower() not in {"", "unknown", "katmai", "prescott"}


@linux_only
def test_the_engine_loads_one_blas_and_runs_it_on_several_threads():
    report = probe(f"local:{ENGINE}")
    assert loaded(report, ANY_BLAS) == [report["library"]]
    assert len(loaded(report, OPENMP_RUNTIME)) == 1
    if len(os.sched_getaffinity(0)) > 2 or BLAS != "mkl":  # MKL counts two hyperthreads as one.
        assert min(report["threads"], report["running"]) >= min(2, len(os.sched_getaffinity(0)))


@linux_only
@pytest.mark.parametrize("order", [1, -1], ids=["numpy first", "engine first"])
def test_numpy_shares_the_blas_and_the_openmp_runtime(order):
    report = probe(*["numpy", f"local:{ENGINE}"][::order])
    # Beside PyTorch, NumPy may be on MKL while we are on OpenBLAS.
    numpys = str((PREFIX / "lib" / "libcblas.so.3").resolve())
    assert report["library"] == ask("path")
    assert set(loaded(report, ANY_BLAS)) == {report["library"], numpys}
    assert len(loaded(report, OPENMP_RUNTIME)) == 1


@linux_only
@pytest.mark.skipif(BLAS != "openblas", reason="the decoy is a copy of the variant's OpenBLAS")
@pytest.mark.parametrize("captured", [False, True], ids=["ours not yet loaded", "ours captured"])
def test_a_global_blas_of_the_same_name_gets_no_call(tmp_path, captured):
    decoy = shutil.copy(ask("path"), tmp_path.resolve())
    for name in ("gfortran", "gomp", "quadmath", "gcc_s"):
        for dependency in PREFIX.glob(f"lib/lib{name}.so.?"):
            (tmp_path / dependency.name).symlink_to(dependency)
    report = probe(f"decoy:{decoy}", *[f"local:{ask('path')}"] * captured)
    assert report["library"] == ask("path")
