"""Every subpackage of MXNet is installed and imports."""

import importlib
from pathlib import Path

import pytest


@pytest.mark.parametrize("name", Path(__file__).with_name("modules.txt").read_text().split())
def test_module_imports(name):
    # A folder that lost its __init__.py would still import, as a namespace with no file.
    assert importlib.import_module(name).__file__.endswith("__init__.py")
