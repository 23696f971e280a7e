"""`./feedstock rerender` and `./feedstock lint`: conda-smithy, offline, and actionlint."""

import argparse
import shutil
import tempfile
from pathlib import Path

from . import paths, process, tools


def rerender(args: argparse.Namespace, root: Path) -> None:
    prefix = tools.ensure("smithy")
    process.say("rerendering with conda-smithy")
    with tempfile.TemporaryDirectory() as scratch:
        # Beside the pinning's own list of migrations, smithy would delete every newer one.
        pinning = shutil.copy(prefix / "conda_build_config.yaml", scratch)
        process.logged(
            ["conda-smithy", "rerender", "--no-check-uptodate", "--exclusive-config-file", pinning],
            process.new_log(paths.channel(root) / "logs" / "rerender.log"),
            tools.environ(prefix),
            cwd=root,
        )
    process.say("done; `git status` shows what changed")


def lint(args: argparse.Namespace, root: Path) -> None:
    env = tools.environ(tools.ensure("smithy"))
    process.shown(["conda-smithy", "recipe-lint", "recipe"], env, root)
    workflows = sorted((root / ".github" / "workflows").glob("*.yml"))
    ours = [path for path in workflows if path.name != "conda-build.yml"]  # conda-smithy's
    process.shown(["actionlint", *(path.relative_to(root) for path in ours)], env, root)
