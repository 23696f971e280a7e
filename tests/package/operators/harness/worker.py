"""The process in which operators run. It reads jobs and writes events, a line of JSON each."""

import contextlib
import faulthandler
import json
import os
import signal
import sys
import traceback
import warnings
from functools import partial

import mxnet as mx

from . import calls
from .checks import CHECKS
from .platforms import EMULATED
from .row import rows_of
from .runner import HARMFUL
from .spoiling import spoilt
from .verdicts import matches

# A loop is caught by the processor time that it uses, which does not depend on the machine's load.
PROCESSOR_SECONDS = 100 if EMULATED else 3
# On Windows this is the only limit, and Wine does not slow the processor down.
WAITING_SECONDS = 20 if os.name == "nt" else 600 if EMULATED else 60


@contextlib.contextmanager
def time_limit():
    """Ends the process, even while the engine holds the interpreter's lock."""
    if os.name == "nt":
        faulthandler.dump_traceback_later(WAITING_SECONDS, exit=True)
        yield
        faulthandler.cancel_dump_traceback_later()
    else:
        signal.setitimer(signal.ITIMER_PROF, PROCESSOR_SECONDS)
        signal.alarm(WAITING_SECONDS)
        yield
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.alarm(0)


def operators(row):
    """Not a check: it tells the runner which of the engine's operators a row reaches."""
    for number, sample in enumerate(row.samples):
        typed = sample.typed(row.types[0])
        yield str(number), partial(lambda s: sorted(calls.operators_called(row, s)), typed)


def outcome(row, trial):
    try:
        with calls.semantics(row):
            return {"passed": trial()}
    except calls.NotApplicable:
        return {}
    except Exception as error:
        summary = " ".join(str(error).partition("Stack trace")[0].split())
        if not isinstance(error, AssertionError):
            summary = f"{type(error).__name__}: {summary[-300:]}"
        return {"failed": summary, "trace": traceback.format_exc()}
    finally:
        # Leave no work, and no error, for the next trial.
        with contextlib.suppress(Exception):
            mx.nd.waitall()


def run(job, send):
    row = rows_of(job["family"])[job["row"]]
    for check in job["checks"]:
        for detail, trial in {**CHECKS, "spoilt": spoilt, "operators": operators}[check](row):
            label = f"{check}:{detail}"
            wanted = matches(label, job["only"]) and label not in job["done"]
            if wanted and not any(matches(label, pattern) for pattern in row.skip):
                send({"started": label})
                with time_limit():
                    send(outcome(row, trial))


def run_in_a_copy(job, send):
    """A mistake that damages the heap then harms no other row, and a crash costs no restart."""
    rows_of(job["family"])
    with time_limit():
        child = os.fork()
    if not child:
        try:
            run(job, send)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def main():
    # Operators print, so the events get a descriptor of their own.
    events = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    warnings.simplefilter("ignore")

    def send(event):
        print(json.dumps(event), file=events, flush=True)

    for line in sys.stdin:
        job = json.loads(line)
        isolated = job["checks"][0] in HARMFUL and sys.platform == "linux"
        send({"exit": (run_in_a_copy if isolated else run)(job, send) or 0})


if __name__ == "__main__":
    main()
