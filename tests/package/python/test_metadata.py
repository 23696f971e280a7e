"""What pip sees of the package."""

from importlib import metadata

import mxnet as mx


def test_mxnet_is_installed_without_upper_pins():
    assert metadata.version("mxnet").startswith(mx.__version__)
    requirements = metadata.requires("mxnet")
    assert any(requirement.startswith("numpy") for requirement in requirements)
    assert not [requirement for requirement in requirements if "<" in requirement]
