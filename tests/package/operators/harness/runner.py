"""Runs rows in workers, so that a crash or a hang fails one trial and not the run."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from .row import family_names, rows_of
from .verdicts import Outcome, judge

QUICK = ("values", "ours")
HARMFUL = ("bad", "mistakes")
SETTINGS = {
    "OMP_NUM_THREADS": "1",
    "DMLC_LOG_STACK_TRACE_DEPTH": "0",
    # glibc then fills new memory, so that an unwritten result is not right by luck.
    "MALLOC_PERTURB_": "165",
}
THREADED = {
    "OMP_NUM_THREADS": "3",
    "OMP_WAIT_POLICY": "passive",
    "KMP_BLOCKTIME": "0",
    # The stock operators then use threads at every size.
    "MXNET_USE_OPERATOR_TUNING": "0",
}


def _cause(code):
    if code >= 0:
        return f"CRASH{' or hang' * (os.name == 'nt')} (exit code {code})"
    name = signal.Signals(-code).name
    return "HANG" if name in ("SIGPROF", "SIGALRM") else f"CRASH ({name})"


class Worker:
    def __init__(self, log, settings):
        self.log, self.settings, self.process = log, settings, None

    def start(self):
        search = os.pathsep.join([str(Path(__file__).parents[2]), *filter(None, sys.path)])
        self.process = subprocess.Popen(
            [sys.executable, "-B", "-m", f"{__package__}.worker"],
            env={**os.environ, "PYTHONPATH": search, **self.settings},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            text=True,
        )

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None

    def _attempt(self, job, outcomes):
        """Whether the job ran to its end."""
        if not self.process:
            self.start()
        logged = self.log.seek(0, os.SEEK_END)
        print(json.dumps(job), file=self.process.stdin, flush=True)
        label = None
        for line in self.process.stdout:
            event = json.loads(line)
            if "exit" in event:
                code = event["exit"]
                break
            if "started" in event:
                label = event["started"]
                job["done"].append(label)
            elif event:
                outcomes.append(
                    Outcome(label, event.get("failed"), event.get("trace", ""), event.get("passed"))
                )
        else:
            code = self.process.wait() or 1
            self.stop()
        if code:
            self.log.seek(logged)
            said = self.log.read().decode(errors="replace")[-2000:]
            if label is None:
                raise RuntimeError(f"the worker stopped before any trial of {job['row']}:\n{said}")
            outcomes.append(Outcome(label, _cause(code), said))
        return not code

    def run(self, family, name, checks, only):
        outcomes = []
        job = {"family": family, "row": name, "checks": checks, "only": only, "done": []}
        while checks and not self._attempt(job, outcomes):
            pass
        return outcomes


class Runner:
    def __init__(self, log):
        self.plain, self.threaded = Worker(log, SETTINGS), Worker(log, SETTINGS | THREADED)

    def run(self, family, name, checks, only="*"):
        """The outcomes of the trials that `only` matches."""
        jobs = [
            (self.plain, [check for check in checks if check not in ("threads", *HARMFUL)]),
            (self.threaded, [check for check in checks if check == "threads"]),
            (self.plain, [check for check in checks if check in HARMFUL]),
        ]
        return [o for worker, chosen in jobs for o in worker.run(family, name, chosen, only)]

    def errors(self, family, names, checks):
        return [
            f"{name} | {error.label} | {error.failure}"
            for name in names
            for error in judge(rows_of(family)[name], self.run(family, name, checks))[0]
        ]

    def operators_of(self, family, name):
        outcomes = self.run(family, name, ["operators"])
        return {operator for outcome in outcomes for operator in outcome.value or ()}

    def operators(self):
        """The engine's operators that have a row."""
        rows = [(family, name) for family in family_names() for name in rows_of(family)]
        return set().union(*(self.operators_of(*row) for row in rows))


@contextlib.contextmanager
def running():
    with tempfile.TemporaryFile("a+b", buffering=0) as log:
        runner = Runner(log)
        try:
            yield runner
        finally:
            runner.plain.stop()
            runner.threaded.stop()
