"""Set up the command's own environment and run it there. Standard library only."""

import os
import shutil
import subprocess
import sys

from .errors import FeedstockError
from .paths import ROOT


def main() -> None:
    sys.path.insert(0, str(ROOT / "recipe"))
    from . import tools, version

    if sys.argv[1:] == ["--version"]:
        return print(version.line())  # It needs no tools.
    try:
        prefix = tools.ensure("command")
    except (FeedstockError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    env = tools.environ(
        prefix,
        PYTHONPATH=os.pathsep.join([str(ROOT / "src"), str(ROOT / "recipe")]),
        MXNET_FEEDSTOCK_CACHE=str(tools.cache()),
    )
    # The builders copy recipe/ into every package, bytecode and all. pip writes some; -B does not.
    shutil.rmtree(ROOT / "recipe/repack/__pycache__", ignore_errors=True)
    command = [str(tools.python(prefix)), "-B", "-P", "-m", "mxnet_feedstock", *sys.argv[1:]]
    if os.name == "nt":
        sys.exit(subprocess.call(command, env=env))
    os.execve(command[0], command, env)
