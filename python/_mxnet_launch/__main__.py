"""Start a parameter-server job: a scheduler, servers and workers, which all run COMMAND."""

import argparse
import contextlib
import json
import os
import queue
import re
import secrets
import shlex
import socket
import sys
import tempfile
import threading
import time
from importlib import import_module
from pathlib import Path

from . import node

_LOOPBACK = "127.0.0.1"
_SECONDS_TO_START, _SECONDS_TO_END = 120, 10
# Where a machine goes down, nothing closes its connections.
_PROBES = {"TCP_KEEPIDLE": 10, "TCP_KEEPINTVL": 3, "TCP_KEEPCNT": 4}


class Job:
    """Hears from every process. An event is a role, and how it failed or None."""

    def __init__(self, host: str) -> None:
        self.listener, self.token = socket.create_server((host, 0)), secrets.token_hex(16)
        self.events: queue.SimpleQueue[tuple[str, str | None]] = queue.SimpleQueue()
        self.members: dict[socket.socket, threading.Thread] = {}
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self.listener.accept()
                threading.Thread(target=self._follow, args=[connection], daemon=True).start()

    def _follow(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option in _PROBES.keys() & vars(socket).keys():
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), _PROBES[option])
        with connection, connection.makefile("rb") as lines:
            try:
                token, role, number, host = json.loads(lines.readline(1000))
            except (OSError, TypeError, ValueError):
                return
            if token != self.token:
                return
            self.members[connection] = threading.current_thread()
            try:
                (failure,) = json.loads(lines.readline())
            except (OSError, ValueError):
                failure = "was lost"
        self.events.put((role, failure and f"the {role} with pid {number} on {host} {failure}"))

    def first_failure(self, workers: int, processes: int) -> str | None:
        began, ended = time.monotonic(), 0
        while ended < processes:
            try:
                role, failure = self.events.get(timeout=1 if workers else _SECONDS_TO_END)
            except queue.Empty:
                if not workers:  # The others wait for ever if no worker has used them.
                    return None
                if len(self.members) < processes and time.monotonic() > began + _SECONDS_TO_START:
                    return f"only {len(self.members)} of {processes} processes have started"
                continue
            if failure:
                return failure
            ended, workers = ended + 1, workers - (role == "worker")
        return None

    def end(self) -> None:
        for connection in [self.listener, *self.members]:
            with contextlib.suppress(OSError):
                connection.shutdown(
                    socket.SHUT_WR if connection in self.members else socket.SHUT_RD
                )
        deadline = time.monotonic() + _SECONDS_TO_END
        for follower in list(self.members.values()):
            follower.join(max(0, deadline - time.monotonic()))


def _count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def _machines(path: str) -> list[str]:
    try:
        lines = Path(path).read_text("utf-8-sig").splitlines()
    except (OSError, ValueError) as error:
        raise argparse.ArgumentTypeError(f"cannot read {path}: {error}") from None
    names = [name for line in lines if (name := re.sub(r"#.*|slots=\d+", "", line).strip())]
    for name in names or [""]:
        if not re.fullmatch(r"\w[\w.-]*(:\d+)?", name):
            raise argparse.ArgumentTypeError(f"{path} needs HOST or HOST:PORT, not {name!r}")
    return names


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="mxnet-launch", description=__doc__)
    add = parser.add_argument
    add("-n", "--num-workers", type=_count, required=True)
    add("-s", "--num-servers", type=_count, default=1)
    add("-H", "--hostfile", type=_machines, help="the machines for ssh (default: only this one)")
    add("--host", help="with --hostfile, the address at which they reach this machine")
    add("--env", action="append", default=[], metavar="NAME", help="a variable to pass to them")
    add("command", nargs=argparse.REMAINDER, metavar="COMMAND")
    options = parser.parse_args()
    options.command = options.command[options.command[:1] == ["--"] :]
    if not options.command:
        parser.error("give the command to run, as in `mxnet-launch -n 2 python train.py`")
    if bool(options.hostfile) != bool(options.host):
        parser.error("--hostfile and --host go together")
    if unset := [name for name in options.env if name not in os.environ]:
        parser.error(f"--env: {unset[0]} is not set")
    if os.name == "nt":
        parser.error("MXNet's Windows engine has no parameter server")
    return options


def main() -> None:
    options = _parse()
    host = options.host or _LOOPBACK
    try:
        job = Job(host)
    except OSError as error:
        sys.exit(f"mxnet-launch: {host} is no address of this machine: {error}")
    variables = {name: os.environ[name] for name in options.env}
    if not options.hostfile:
        variables["DMLC_NODE_HOST"] = host
    order = [host, job.listener.getsockname()[1], job.token, options.command, variables]
    options.command = [shlex.quote(sys.executable), "-m", node.__name__, node.encoded(order)]
    options.host_ip, options.local_num_attempt, options.sync_dst_dir = host, 0, None
    tracker = import_module("dmlc_tracker.ssh" if options.hostfile else "dmlc_tracker.local")
    # The trackers' threads fail if a node cannot be reached, or is itself killed.
    threading.excepthook = lambda failed: job.events.put(("", _unreachable(failed.exc_value)))
    failure: str | None = "it was interrupted"
    with tempfile.NamedTemporaryFile("w") as machines, contextlib.suppress(KeyboardInterrupt):
        print(*options.hostfile or [], sep="\n", file=machines, flush=True)
        options.host_file = machines.name
        threading.Thread(target=tracker.submit, args=[options], daemon=True).start()
        processes = options.num_workers + options.num_servers + 1
        failure = job.first_failure(options.num_workers, processes)
    job.end()
    if failure:
        sys.exit(f"mxnet-launch: the job has ended, because {failure}")


def _unreachable(error: BaseException | None) -> str:
    # Its own text would show the whole environment.
    machine = re.match(r"ssh (\S+)", str(getattr(error, "cmd", "")))
    return f"a process on {machine[1] if machine else 'this machine'} was lost, or did not start"


if __name__ == "__main__":
    main()
