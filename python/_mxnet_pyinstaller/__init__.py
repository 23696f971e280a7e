"""Tells PyInstaller how to bundle MXNet. Added by mxnet-feedstock."""

import os


def hook_folders() -> list[str]:
    return [os.path.dirname(__file__)]
