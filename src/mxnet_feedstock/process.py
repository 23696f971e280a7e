"""Run long steps with progress and a log. Standard library only: the launcher needs it."""

import os
import re
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from .errors import FeedstockError

Command = Sequence[str | Path]

_STARTED = time.monotonic()
_HEARTBEAT_SECONDS = 30
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_OFFLINE = re.compile(
    "error sending request|dns error|Failed to establish a new connection|ProxyError"
    "|CondaHTTPError|Could not resolve host|Request failed after"
)


def say(message: str) -> None:
    minutes, seconds = divmod(int(time.monotonic() - _STARTED), 60)
    print(f"[{minutes}:{seconds:02}] {message}", file=sys.stderr, flush=True)


def new_log(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"")
    return path


def logged(
    command: Command,
    log: Path,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    on_tick: Callable[[], None] = lambda: None,
) -> None:
    """Append the command's output to the log. If it fails, raise with the cause found there."""
    with log.open("ab", buffering=0) as file:
        file.write(f"$ {shlex.join(map(str, command))}\n".encode())
        start = file.tell()
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=subprocess.STDOUT,
            env=env,
            cwd=cwd,
            process_group=0 if os.name == "posix" else None,
        )
    try:
        _wait(child, log, on_tick)
    except BaseException:
        # Compilers and tests that the child started must not outlive an interruption.
        if sys.platform == "win32":
            child.kill()
        else:
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()
        raise
    if child.returncode:
        output = _COLOUR.sub("", log.read_bytes()[start:].decode(errors="replace"))
        raise FeedstockError(f"{cause(Path(command[0]).name, output)}\nThe log is {log}")


def shown(command: Command, env: Mapping[str, str], cwd: Path, files: Command = ()) -> None:
    """Run a command whose output is the point, such as a linter or a test runner."""
    say(shlex.join([Path(command[0]).name, *map(str, command[1:])]))
    if subprocess.run([*command, *files], env=env, cwd=cwd).returncode:
        raise FeedstockError(f"{Path(command[0]).name} failed; its output is above")


def cause(program: str, output: str) -> str:
    # Imported late: the launcher puts recipe/ on the path.
    from repack.errors import LOG_MARKER

    if refusal := re.search(f"{LOG_MARKER}(.+)", output):
        from_compiler = re.findall(r"\S+:\d+:\d+: (?:fatal )?error: .*", output)
        return "\n  ".join([refusal[1], *from_compiler[:10]])
    if failures := re.findall(r"^(?:FAILED|ERROR) \S+\.py.*", output, re.MULTILINE):
        return "\n  ".join(["the package's tests failed:", *list(dict.fromkeys(failures))[:10]])
    if _OFFLINE.search(output):
        return "cannot reach conda-forge or pip's package index; check the network"
    return "\n  ".join([f"{program} failed:", *output.strip().splitlines()[-15:]])


def _wait(child: "subprocess.Popen[bytes]", log: Path, on_tick: Callable[[], None]) -> None:
    heartbeat = time.monotonic() + _HEARTBEAT_SECONDS
    while child.poll() is None:
        time.sleep(0.2)
        on_tick()
        if time.monotonic() > heartbeat:
            heartbeat = time.monotonic() + _HEARTBEAT_SECONDS
            say(f"  still working; see {log}")
