"""Where the feedstock's files, its channel and its tools live."""

from pathlib import Path

# A checkout, or the copy of one that the pip package installs.
ROOT = Path(__file__).resolve().parents[2]


def is_installed(root: Path) -> bool:
    return root == ROOT and not (root / "feedstock").is_file()


def channel(root: Path) -> Path:
    return (Path.cwd() if is_installed(root) else root) / "build_artifacts"
