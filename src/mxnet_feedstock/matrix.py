"""The variants, as rattler-build renders them from the recipe, and the choice among them."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from repack import wheels

from .errors import FeedstockError

NO_CUDA = "None"


@dataclass(frozen=True)
class Variant:
    demotion: int
    platform: str
    device: str
    cuda: str
    blas: str
    nccl: bool
    version: str

    @property
    def name(self) -> str:
        """The start of `mxnet`'s build string."""
        return f"{self.device}_{self.blas}{'_nccl' if self.nccl else ''}"


@dataclass(frozen=True)
class Output:
    """One package of a rendered recipe."""

    rendered: dict[str, Any]

    @property
    def recipe(self) -> Any:
        return self.rendered["recipe"]

    @property
    def name(self) -> str:
        return str(self.recipe["package"]["name"])

    @property
    def version(self) -> str:
        return str(self.recipe["package"]["version"])

    @property
    def build_string(self) -> str:
        return str(self.recipe["build"]["string"])

    @property
    def file(self) -> str:
        """Its path in a channel."""
        subdir = self.rendered["build_configuration"]["target_platform"]
        return f"{subdir}/{self.name}-{self.version}-{self.build_string}.conda"

    @property
    def settings(self) -> dict[str, str]:
        return dict(self.rendered["build_configuration"]["variant"])

    @property
    def script(self) -> dict[str, Any]:
        """Its `content` has the variables filled in that rattler-build leaves for build time."""
        script = self.recipe["build"].get("script") or ""
        script = script if isinstance(script, dict) else {"content": script}
        values = self.recipe["context"] | self.settings
        content = re.sub(r"\$\{\{ (\w+) }}", lambda found: values[found[1]], script["content"])
        return {**script, "content": content}

    def belongs_to(self, variant: Variant) -> bool:
        own = variant_settings([variant])
        return all(self.settings.get(key, value) == value for key, (value,) in own.items())

    def sources(self, root: Path) -> dict[Path, Path]:
        """The files that its build gets, each with its place in the work folder."""
        found = {}
        for source in self.recipe["source"]:
            folder = (root / "recipe" / source["path"]).resolve()
            globs = source.get("filter", [])
            if isinstance(globs, list):
                globs = {"include": globs}
            for path in folder.rglob("*"):
                relative = path.relative_to(folder)
                if (
                    path.is_file()
                    and any(map(relative.full_match, globs.get("include") or ["**"]))
                    and not any(map(relative.full_match, globs.get("exclude", [])))
                ):
                    found[path] = source.get("target_directory", ".") / relative
        return found

    def specs(self, requirements: Sequence[Any]) -> Iterator[str]:
        """Requirements as plain match specs."""
        siblings = self.rendered["build_configuration"]["subpackages"]
        for requirement in requirements:
            if isinstance(requirement, str):
                yield requirement
            else:
                pin = siblings[requirement["pin_subpackage"]["name"]]
                yield f"{pin['name']} =={pin['version']} {pin['build_string']}"


def variant_settings(variants: Sequence[Variant]) -> dict[str, list[str]]:
    return {
        "blas_impl": sorted({v.blas for v in variants}),
        "cuda_compiler_version": sorted({v.cuda for v in variants}),
        "nccl_impl": sorted({"nccl" if v.nccl else "stub" for v in variants}),
    }


def pinning_files(root: Path, platform: str) -> list[Path]:
    """conda-forge's pins as rerendered, under the recipe's own variant file."""
    pins = sorted((root / ".ci_support").glob(f"{platform.replace('-', '_')}_*.yaml"))
    if not pins:
        raise FeedstockError(f".ci_support/ has no pins for {platform}; run `./feedstock rerender`")
    return [*pins, root / "recipe" / "conda_build_config.yaml"]


def variant_arguments(
    root: Path, platform: str, variants: Sequence[Variant], scratch: Path
) -> list[str]:
    """A builder's `-m` options for these variants, or for all if there are none."""
    files = pinning_files(root, platform)
    if variants:
        files.append(scratch / "variants.yaml")
        files[-1].write_text(yaml.safe_dump(variant_settings(variants)))
    return [argument for file in files for argument in ("-m", str(file))]


def render(root: Path, platform: str, variants: Sequence[Variant] = ()) -> list[Output]:
    """The packages in build order."""
    with tempfile.TemporaryDirectory() as scratch:
        result = subprocess.run(
            [
                *("rattler-build", "build", "--render-only", "--quiet"),
                *("--recipe", root / "recipe", "--target-platform", platform),
                *variant_arguments(root, platform, variants, Path(scratch)),
            ],
            capture_output=True,
            encoding="utf-8",
            cwd=scratch,
            env={**os.environ, "FEEDSTOCK_ROOT": str(root)},
        )
    if result.returncode:
        raise FeedstockError(f"the recipe does not render for {platform}:\n{result.stderr.strip()}")
    return [Output(rendered) for rendered in json.loads(result.stdout)]


def all_variants(root: Path) -> list[Variant]:
    """By platform, each with its preferred variants first."""
    platforms = dict.fromkeys(key[0] for key in wheels.load(root / "recipe" / "wheels.toml"))
    return [variant for platform in platforms for variant in variants_of(root, platform)]


def variants_of(root: Path, platform: str) -> list[Variant]:
    variants = (_variant(output) for output in render(root, platform) if output.name == "mxnet")
    return sorted(variants, key=lambda v: (v.demotion, v.name))


def _variant(output: Output) -> Variant:
    return Variant(
        demotion=output.recipe["build"].get("variant", {}).get("down_prioritize_variant", 0),
        platform=output.settings["target_platform"],
        device=output.recipe["context"]["device"],
        cuda=output.settings["cuda_compiler_version"],
        blas=output.settings["blas_impl"],
        nccl=output.settings["nccl_impl"] == "nccl",
        version=output.version,
    )


def select(
    variants: Sequence[Variant],
    platforms: Sequence[str] = (),
    blas: Sequence[str] = (),
    cuda: Sequence[str] = (),
    nccl: bool | None = None,
) -> list[Variant]:
    """The variants that match. An empty choice matches all; each value given must match one."""
    chosen, scope = list(variants), ""
    for field, values in (("platform", platforms), ("cuda", cuda), ("blas", blas)):
        wanted = [value.strip().lower() for value in values]
        offered = list(dict.fromkeys(getattr(v, field).lower() for v in chosen))
        for value in wanted:
            if value not in offered:
                raise FeedstockError(
                    f"there is no variant with {field} {value!r}{scope}; "
                    f"choose from {', '.join(offered)}"
                )
        if wanted:
            chosen = [v for v in chosen if getattr(v, field).lower() in wanted]
            if field == "platform":
                scope = f" on {', '.join(wanted)}"
    if nccl and not any(v.nccl for v in chosen):
        raise FeedstockError("NCCL needs CUDA: add --cuda VERSION (see `./feedstock list`)")
    return [v for v in chosen if nccl in (None, v.nccl)]
