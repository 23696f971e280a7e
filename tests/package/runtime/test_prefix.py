"""The package finds the engine and the headers of its own environment."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

from mxnet import libinfo

ROOT = Path(sys.base_prefix, "Library" if os.name == "nt" else "")


def test_engine_is_found_from_a_venv_without_activation(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "copy2", shutil.copy)  # Wine 8 lacks CopyFile2.
    builder = venv.EnvBuilder(system_site_packages=True, symlinks=os.name != "nt")
    builder.create(tmp_path)
    python = builder.ensure_directories(tmp_path).env_exe
    env = {name: value for name, value in os.environ.items() if not name.startswith("CONDA")}
    env["PATH"] = os.pathsep.join(
        folder for folder in os.get_exec_path() if not Path(folder).is_relative_to(sys.base_prefix)
    )
    code = "import mxnet; print(mxnet.base._LIB._name)"
    loaded = subprocess.check_output([python, "-c", code], env=env, text=True)
    assert Path(loaded.strip()).parent.samefile(ROOT / ("bin" if os.name == "nt" else "lib"))


def test_only_mxnet_library_path_overrides_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"])  # find_lib_path extends it on Windows.
    own = libinfo.find_lib_path()[0]
    other = tmp_path / Path(own).name
    other.touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    assert libinfo.find_lib_path()[0] == own
    monkeypatch.setenv("MXNET_LIBRARY_PATH", str(other))
    assert libinfo.find_lib_path() == [str(other)]


def test_headers_are_found(tmp_path, monkeypatch):
    folder = Path(libinfo.find_include_path())
    assert folder.is_relative_to(ROOT)
    assert (folder / "mxnet" / "c_api.h").is_file()
    assert (folder / "dmlc" / "logging.h").is_file()
    monkeypatch.setenv("MXNET_INCLUDE_PATH", str(tmp_path))
    assert libinfo.find_include_path() == str(tmp_path)
