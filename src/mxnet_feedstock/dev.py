"""`./feedstock dev`: run the recipe's own steps into a lasting environment, each after a change."""

import argparse
import hashlib
import os
import shutil
from pathlib import Path

import filelock

from . import fingerprint, matrix, paths, process, tools
from .environments import native_platform
from .errors import FeedstockError

_PACKAGES = ("libmxnet-blas", "libmxnet-extension", "libmxnet", "py-mxnet-base")
# The compilers' packages set their flags in these scripts.
_ACTIVATE = 'for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$script"; done'


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: ./feedstock dev pytest tests/package/test_training.py"
    parser.add_argument(
        "words", nargs=argparse.REMAINDER, metavar="COMMAND", help="default: print the folder"
    )


def run(args: argparse.Namespace, root: Path) -> None:
    platform = native_platform()
    if not platform.startswith("linux"):
        raise FeedstockError("`dev` needs Linux; use `./feedstock build`")
    variant = matrix.select(matrix.variants_of(root, platform), cuda=[matrix.NO_CUDA])[0]
    outputs = {output.name: output for output in matrix.render(root, platform, [variant])}
    steps = [outputs[name] for name in _PACKAGES]
    name = f"dev-{hashlib.sha256(bytes(root)).hexdigest()[:8]}"
    prefix = tools.conda_environment(name, _requirements(steps), tools.TABLE["integration-pip"])
    with filelock.FileLock(prefix / "work.lock"):
        for step in steps:
            _update(root, prefix, step)
    words = args.words[1:] if args.words[:1] == ["--"] else args.words
    if not words:
        return print(prefix)
    # For `python -m operators` and `python -m random_programs`.
    tests = os.pathsep.join(str(root / "tests" / suite) for suite in ("package", "integration"))
    env = tools.environ(prefix, MXNET_TEST_VARIANT=variant.name, PYTHONPATH=tests)
    if not shutil.which(words[0], path=env["PATH"]):
        raise FeedstockError(f"the environment has no command {words[0]!r}")
    os.execvpe(words[0], words, env)


def _requirements(steps: list[matrix.Output]) -> list[str]:
    specs = {
        spec
        for step in steps
        for section in ("build", "host", "run")
        for spec in step.specs(step.recipe["requirements"].get(section, []))
        if spec.split()[0] not in _PACKAGES
    }
    return [*specs, *tools.specs("integration", "dev")]


def _update(root: Path, prefix: Path, step: matrix.Output) -> None:
    work, sources = prefix / "work" / step.name, step.sources(root)
    linked = {path for path in sources if path.is_relative_to(root / "python")}
    state = fingerprint.digest(root, sources.keys() - linked, repr(sorted(linked)))
    stamp = work.with_suffix(".built")
    if stamp.exists() and stamp.read_text() == state:
        return
    process.say(f"updating {step.name}")
    stamp.unlink(missing_ok=True)
    for old in {place.parts[0] for place in sources.values()}:
        shutil.rmtree(work / old, ignore_errors=True)
    for path, place in sources.items():
        _link(work / place, path)
    site_packages = prefix / "site-packages"
    if linked:
        _link(site_packages, next(prefix.glob("lib/python3.*/site-packages")))
        for package in (root / "python").iterdir():
            shutil.rmtree(site_packages / package.name, ignore_errors=True)
    folders = dict.fromkeys(["PREFIX", "BUILD_PREFIX", "CONDA_PREFIX"], str(prefix))
    env = tools.environ(prefix) | folders
    env |= {"PKG_VERSION": step.version, "CPU_COUNT": str(os.process_cpu_count())}
    log = process.new_log(paths.channel(root) / "logs" / "dev.log")
    process.logged(["bash", "-c", f"{_ACTIVATE}; {step.script['content']}"], log, env, work)
    for path in linked:
        _link(site_packages / path.relative_to(root / "python"), path)
    stamp.write_text(state)


def _link(link: Path, target: Path) -> None:
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(target)
