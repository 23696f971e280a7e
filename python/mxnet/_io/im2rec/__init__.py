"""The `im2rec` command, which lists images and packs them into RecordIO files."""

from .command import main

__all__ = ["main"]
