"""What a tracker starts in place of each process: it runs the command, and reports its end.

The launcher ends a job by closing its connections, as its own death would.
"""

import base64
import contextlib
import ctypes
import json
import os
import signal
import socket
import subprocess
import sys
import threading


def encoded(order: object) -> str:
    """The trackers pass it through shells, unquoted."""
    return base64.urlsafe_b64encode(json.dumps(order).encode()).decode()


def _die_with_parent() -> None:
    if sys.platform == "linux":
        set_parent_death_signal = 1
        ctypes.CDLL(None).prctl(set_parent_death_signal, signal.SIGKILL)


def main() -> None:
    host, port, token, command, variables = json.loads(base64.urlsafe_b64decode(sys.argv[1]))
    env = {"DMLC_NODE_HOST": host} | os.environ | variables
    # With Ctrl-C the launcher ends the job.
    signal.signal(signal.SIGINT, lambda *_: None)
    try:
        launcher = socket.create_connection((host, port))
    except ConnectionRefusedError:
        return  # The job has ended already.

    def report(*message: object) -> None:
        with contextlib.suppress(OSError):
            launcher.sendall(json.dumps(message).encode() + b"\n")

    try:
        process = subprocess.Popen(
            command, env=env, start_new_session=True, preexec_fn=_die_with_parent
        )
    except OSError as error:
        report(token, env["DMLC_ROLE"], os.getpid(), env["DMLC_NODE_HOST"])
        return report(f"could not start: {error}")
    report(token, env["DMLC_ROLE"], process.pid, env["DMLC_NODE_HOST"])

    def end_with_its_children() -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    def obey() -> None:
        with contextlib.suppress(OSError):
            launcher.recv(1)
        end_with_its_children()

    threading.Thread(target=obey, daemon=True).start()
    code = process.wait()
    end_with_its_children()
    ending = f"exited with code {code}" if code > 0 else f"was killed by signal {-code}"
    report(ending if code else None)


if __name__ == "__main__":
    main()
