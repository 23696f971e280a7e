"""Gives programs to a worker process, so that a crash or a hang fails only one."""

import json
import os
import select
import subprocess
import sys
from pathlib import Path

from .program import generate, smaller

SECONDS_FOR_A_PROGRAM = 120


class Worker:
    def __init__(self, module="random_programs.running"):
        self.module, self.process, self.gradients = module, None, 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process:
            self.process.kill()
            self.process.communicate()
        self.process = None

    def failure_of(self, program):
        self.process = self.process or subprocess.Popen(
            [sys.executable, "-B", "-m", self.module],
            cwd=Path(__file__).parents[1],
            env=os.environ
            | {"OMP_NUM_THREADS": "2", "MALLOC_PERTURB_": "165", "MXNET_SUBGRAPH_VERBOSE": "0"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        print(json.dumps(program), file=self.process.stdin, flush=True)
        has_ended = select.select([self.process.stdout], [], [], SECONDS_FOR_A_PROGRAM)[0]
        if not (line := has_ended and self.process.stdout.readline()):
            self.__exit__()
            return "it crashed" if has_ended else "it hung"
        answer = json.loads(line)
        self.gradients += answer.get("gradients", 0)
        return answer.get("failure")

    def shrunk(self, program, failure):
        for candidate in smaller(program):
            if found := self.failure_of(candidate):
                return self.shrunk(candidate, found)
        return program, failure

    def failures(self, seeds):
        for seed in seeds:
            if failure := self.failure_of(program := generate(seed)):
                program, failure = self.shrunk(program, failure)
                yield f"seed {seed}: {failure}\n{json.dumps(program)}"
