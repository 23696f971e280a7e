"""The folders of `ImageFolderDataset`, each of which is a class."""

import os
from collections.abc import Collection

from .errors import DataError

# Programs make these, and file managers do not show them.
_HIDDEN = (".", "__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "lost+found")


def require_class(path: str, extensions: Collection[str]) -> None:
    """Skipping such a folder would shift the labels of a model that was trained with it."""
    if os.path.basename(path).startswith(_HIDDEN) and not any(
        os.path.splitext(name)[1].lower() in extensions for name in os.listdir(path)
    ):
        raise DataError(
            f"{path} is hidden and holds no images, yet would be a class and shift the labels. "
            "Remove it; or, to keep the labels of a model that was trained with it, give it a "
            "visible name that sorts in the same place"
        )
