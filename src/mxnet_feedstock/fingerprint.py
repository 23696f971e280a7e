"""Digests of everything that goes into each package, to tell which need rebuilding."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from .matrix import Output, pinning_files


def digests(root: Path, platform: str, outputs: Sequence[Output], tool: str) -> dict[str, str]:
    """By channel path. `mxnet` tests all the packages that it needs, so their inputs count too."""
    recipe = root / "recipe"
    common = {recipe / "recipe.yaml", *pinning_files(root, platform)}
    common |= {path for path in (recipe / "licenses").rglob("*") if path.is_file()}
    own = {output.name: common | set(output.sources(root)) for output in outputs}
    inputs: dict[str, set[Path]] = {}
    for output in outputs:
        files = inputs.setdefault(output.name, set(own[output.name]))
        requirements = output.recipe.get("requirements", {})
        for spec in output.specs([*requirements.get("host", []), *requirements.get("run", [])]):
            files |= inputs.get(spec.split()[0], set())
    # The others only link to what they need, by names that a change of its sources keeps.
    chosen = own | {"mxnet": inputs["mxnet"]}
    return {output.file: digest(root, chosen[output.name], tool) for output in outputs}


def digest(root: Path, files: set[Path], salt: str) -> str:
    total = hashlib.sha256(salt.encode())
    for path in sorted(files):
        total.update(path.relative_to(root).as_posix().encode())
        total.update(hashlib.sha256(path.read_bytes()).digest())
    return total.hexdigest()
