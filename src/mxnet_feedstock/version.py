"""`./feedstock --version`. Standard library only: the launcher needs it."""

import tomllib
from importlib.metadata import distributions

from .paths import ROOT, is_installed

_NAME = "mxnet-feedstock"


def line() -> str:
    if is_installed(ROOT):
        (installed,) = distributions(name=_NAME, path=[str(ROOT.parent)])
        return f"{_NAME} {installed.version}"
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return f"{_NAME} {project['version']}"
