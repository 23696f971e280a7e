"""The command line, run inside the environment that the launcher made."""

import argparse
import signal
import sys

from repack.errors import RepackError

from . import (
    bench,
    build,
    bump,
    checks,
    dev,
    environments,
    patches,
    paths,
    publish,
    smithy,
    version,
)
from .errors import FeedstockError

_WITHOUT_CHECKOUT = ("build", "list", "bench", "publish")


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser("feedstock", description="Build and maintain MXNet's packages.")
    top.add_argument("--version", action="version", version=version.line())
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary, add_arguments, run in [
        ("build", "build and test packages into build_artifacts/", build.add_arguments, build.run),
        ("list", "show the variants", None, build.list_variants),
        ("test", "run the project's tests and style checks", checks.add_arguments, checks.run),
        ("dev", "run a command with the sources as they are now", dev.add_arguments, dev.run),
        ("patches", "edit the patches as git commits", patches.add_arguments, patches.run),
        ("bench", "measure speed beside the wheel and peers", bench.add_arguments, bench.run),
        ("rerender", "regenerate the CI files with conda-smithy", None, smithy.rerender),
        ("lint", "lint the recipe and our workflows", None, smithy.lint),
        ("bump", "move the pins to another MXNet release", bump.add_arguments, bump.run),
        ("publish", "add the built packages to your channel", publish.add_arguments, publish.run),
    ]:
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(run=run)
        if add_arguments:
            add_arguments(command)
    return top


def main() -> None:
    args = parser().parse_args()
    # Unwind as for Ctrl-C, so that children are stopped and scratch folders removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if paths.is_installed(paths.ROOT) and args.command not in _WITHOUT_CHECKOUT:
            raise FeedstockError(f"run `./feedstock {args.command}` in a checkout of the feedstock")
        args.run(args, paths.ROOT)
    except (FeedstockError, RepackError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(130)
    environments.exit_now()


if __name__ == "__main__":
    main()
