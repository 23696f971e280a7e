"""Derive the `meta.yaml` recipes that boa needs from the rendered v1 recipe."""

import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml
from conda_package_streaming.extract import extract

from .matrix import Output


def write_condarc(prefix: Path, work: Path) -> Path:
    """The settings that make boa's packages and solves like rattler-build's."""
    settings = {
        "channels": [(work / "channel").as_uri(), "conda-forge"],
        "channel_priority": "strict",
        "pkgs_dirs": [str(prefix / "pkgs"), str(work / "unpacked")],
        "conda_build": {"pkg_format": 2, "root-dir": str(work / "boa")},
    }
    (work / "condarc.yaml").write_text(yaml.safe_dump(settings))
    return work / "condarc.yaml"


def unpack_built(work: Path) -> None:
    """boa's conda-build reads a local `.conda` dependency only from a package cache, unpacked."""
    for package in (work / "channel").glob("*/*.conda"):
        if not (folder := work / "unpacked" / package.stem).exists():
            extract(package, folder)


def write_recipes(root: Path, outputs: Sequence[Output], folder: Path) -> list[Path]:
    """One recipe folder for each package, in build order."""
    written = []
    for output in outputs:
        source = folder / "sources" / Path(output.file).stem
        for path, place in output.sources(root).items():
            (source / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, source / place)
        for meta in [_package(output), *_script_tests(output)]:
            recipe = folder / f"{meta['package']['name']}-{output.build_string}"
            shutil.copytree(root / "recipe" / "licenses", recipe / "licenses")
            text = yaml.safe_dump({**meta, "source": {"path": str(source)}}, sort_keys=False)
            (recipe / "meta.yaml").write_text(text)
            written.append(recipe)
    return written


def _package(output: Output) -> dict[str, Any]:
    recipe = output.recipe
    build, requirements, about = recipe["build"], recipe["requirements"], recipe["about"]
    script = output.script
    demotion = build.get("variant", {}).get("down_prioritize_variant", 0)
    build_section = {
        "string": output.build_string,
        "noarch": build.get("noarch"),
        "entry_points": build.get("python", {}).get("entry_points"),
        "script": " && ".join(filter(None, [script["content"], *_ship_test_files(output)])),
        "script_env": [name for name in script.get("secrets", []) if name in os.environ],
        "track_features": [f"{output.name}-p-{step}" for step in range(demotion)],
        "run_exports": requirements.get("run_exports"),
        "ignore_run_exports": requirements.get("ignore_run_exports", {}).get("by_name"),
        "ignore_run_exports_from": requirements.get("ignore_run_exports", {}).get("from_package"),
    }
    return {
        "package": recipe["package"],
        "build": {"number": build["number"], **{k: v for k, v in build_section.items() if v}},
        "requirements": {
            section: list(output.specs(requirements.get(section, [])))
            for section in ("build", "host", "run")
        },
        "about": {
            "home": about["homepage"],
            **{key: about[key] for key in ("license", "license_file", "summary")},
        },
    }


def _ship_test_files(output: Output) -> Iterator[str]:
    """Commands that put each test's files where rattler-build ships them."""
    for number, test in enumerate(output.recipe.get("tests", [])):
        for source in test.get("files", {}).get("source", []):
            target = f"etc/conda/test-files/{output.name}/{number}/{source}"
            if os.name == "nt":
                yield f'xcopy /E /I "{Path(source)}" "%PREFIX%\\{Path(target)}"'
            else:
                yield f'mkdir -p "$PREFIX/{target}" && cp -R {source}. "$PREFIX/{target}"'


def _script_tests(output: Output) -> Iterator[dict[str, Any]]:
    """A `meta.yaml` has one test environment, so each test gets a throwaway package."""
    tests = [test for test in output.recipe.get("tests", []) if "script" in test]
    for number, test in enumerate(tests):
        yield {
            "package": {"name": f"{output.name}-test{number}", "version": output.version},
            "build": {"string": output.build_string},
            "requirements": {"run": [f"{output.name} =={output.version} {output.build_string}"]},
            "test": {
                "requires": test.get("requirements", {}).get("run", []),
                "source_files": test.get("files", {}).get("source", []),
                "commands": [test["script"]],
            },
        }
