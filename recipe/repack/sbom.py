"""Write the CycloneDX list of the third-party code that the engine runs."""

import json
import mmap
import re
from collections.abc import Sequence
from pathlib import Path

from .errors import RepackError
from .licenses import MXNET_LICENSE, PARTS, Part
from .wheels import Wheel


def write(
    tree: Path, prefix: Path, platform: str, device: str, wheel: Wheel, shared: Sequence[str] = ()
) -> None:
    """Describe the engine of the unpacked wheel `tree` in the prefix's share/mxnet/.

    `shared` names the parts that relinking has replaced with shared libraries.
    """
    components = [
        _component(part, version, part.name in shared)
        for part, version in linked_parts(tree).items()
    ]
    engine = {
        "type": "library",
        "bom-ref": "libmxnet",
        "name": "libmxnet",
        "version": wheel.version,
        "licenses": [{"expression": MXNET_LICENSE}],
        "pedigree": {
            "ancestors": [
                {
                    "type": "library",
                    "name": wheel.name,
                    "version": wheel.version,
                    "purl": f"pkg:pypi/{wheel.name}@{wheel.version}",
                    "hashes": [{"alg": "SHA-256", "content": wheel.sha256}],
                }
            ],
            "notes": "Relinked by mxnet-feedstock; see MODIFICATIONS.txt among the licences.",
        },
        "properties": [
            {"name": "mxnet-feedstock:platform", "value": platform},
            {"name": "mxnet-feedstock:device", "value": device},
        ],
    }
    # No timestamp or serial number, so that two builds give the same bytes.
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {"component": engine},
        "components": components,
        "dependencies": [{"ref": "libmxnet", "dependsOn": [each["name"] for each in components]}],
    }
    folder = prefix / ("Library" if platform.startswith("win") else "") / "share" / "mxnet"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "libmxnet.cdx.json").write_bytes(json.dumps(document, indent=2).encode() + b"\n")


def _component(part: Part, version: str | None, shared: bool) -> dict[str, object]:
    properties = {"linkage": "shared" if shared else "static"}
    component: dict[str, object] = {"type": "library", "bom-ref": part.name, "name": part.name}
    if shared:
        # No version: the environment decides it.
        component["purl"] = f"pkg:conda/{part.name}?channel=conda-forge"
        properties["unreachable-copy"] = version or "unknown version"
    elif version:
        component["version"] = version
    return component | {
        "licenses": [{"expression": part.license}],
        "properties": [
            {"name": f"mxnet-feedstock:{name}", "value": value}
            for name, value in properties.items()
        ],
    }


def linked_parts(tree: Path) -> dict[Part, str | None]:
    """The parts in the wheel's engine, each with its version if the binary states it."""
    engines = [tree / "mxnet" / f"libmxnet.{suffix}" for suffix in ("so", "dylib", "dll")]
    engine = next(filter(Path.is_file, engines), None)
    if engine is None:
        raise RepackError(f"{tree} has no mxnet/libmxnet library")
    with engine.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as binary:
        return {
            part: _onednn_version(tree, binary) if part.name == "onednn" else _version(part, binary)
            for part in PARTS
            if binary.find(part.marker) >= 0
        }


def _version(part: Part, binary: mmap.mmap) -> str | None:
    if part.version_label is None:
        return None
    position = 0
    while (position := binary.find(part.version_label, position)) >= 0:
        position += len(part.version_label)
        if found := re.match(part.version_pattern, binary[position : position + 256]):
            return found[1].decode()
    return None


def _onednn_version(tree: Path, binary: mmap.mmap) -> str | None:
    """The binary names only oneDNN's commit; the wheel's header maps that commit to a version."""
    for header in sorted(tree.glob("mxnet/include/**/dnnl_version.h")):
        values = dict(re.findall(rb'#define DNNL_VERSION_(\w+) +"?(\w+)', header.read_bytes()))
        commit = values.get(b"HASH", b"")
        if len(commit) == 40 and binary.find(commit) >= 0:
            return b".".join(values[key] for key in (b"MAJOR", b"MINOR", b"PATCH")).decode()
    return None
