"""How the native projects find their libraries, and what they say when they cannot."""

import subprocess
from pathlib import Path

import pytest

NATIVE = Path(__file__).parents[3] / "native" / "bridges"


def configure(project, folder, *options):
    """Configure with `folder` as the only place that holds packages and libraries."""
    confinement = [f"-DCMAKE_FIND_ROOT_PATH={folder}", f"-DCMAKE_PREFIX_PATH={folder}"]
    confinement += ["-DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY"]
    command = ["cmake", "-GNinja", "-S", NATIVE / project, "-B", folder / "out"]
    return subprocess.run([*command, *confinement, *options], capture_output=True, text=True)


def provide_openblas(folder, config):
    library = folder / "libopenblas.so"
    library.touch()
    (folder / "OpenBLASConfig.cmake").write_text(config.format(library))
    return library


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "Unknown BLAS_IMPL ''"),
        (["-DBLAS_IMPL=atlas"], "Unknown BLAS_IMPL 'atlas'"),
        (["-DBLAS_IMPL=accelerate"], "accelerate exists only on macOS"),
        (["-DBLAS_IMPL=openblas"], "openblas needs OpenBLASConfig.cmake"),
        (["-DBLAS_IMPL=mkl", "-DBLAS_LIBRARY=/no/such.so"], "for mkl does not exist"),
    ],
)
def test_a_missing_or_unknown_blas_stops_the_configure_step(tmp_path, options, message):
    result = configure("blas", tmp_path, *options)
    assert result.returncode != 0 and message in result.stderr


def test_another_blas_is_no_fallback(tmp_path):
    provide_openblas(tmp_path, 'set(OpenBLAS_LIBRARIES "{}")')
    assert configure("blas", tmp_path, "-DBLAS_IMPL=mkl").returncode == 0
    steps = (tmp_path / "out" / "build.ninja").read_text()
    assert "libmkl_rt.so" in steps and "libopenblas" not in steps


@pytest.mark.parametrize(
    "config",
    [
        'set(OpenBLAS_LIBRARIES "{}")',
        "add_library(OpenBLAS::OpenBLAS SHARED IMPORTED)\n"
        'set_property(TARGET OpenBLAS::OpenBLAS PROPERTY IMPORTED_LOCATION "{}")',
    ],
    ids=["variables", "imported target"],
)
def test_either_kind_of_openblas_config_is_linked(tmp_path, config):
    library = provide_openblas(tmp_path, config)
    result = configure("blas", tmp_path, "-DBLAS_IMPL=openblas")
    assert result.returncode == 0, result.stderr
    assert str(library) in (tmp_path / "out" / "build.ninja").read_text()


def test_a_config_that_names_no_library_is_refused(tmp_path):
    provide_openblas(tmp_path, "")
    assert "names no openblas" in " ".join(
        configure("blas", tmp_path, "-DBLAS_IMPL=openblas").stderr.split()
    )


def test_nccl_must_be_there_when_asked_for(tmp_path):
    result = configure(
        "nccl", tmp_path, "-DWITH_NCCL=ON", "-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY"
    )
    assert result.returncode != 0 and "needs libnccl.so.2" in result.stderr
