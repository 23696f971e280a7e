"""Run random programs, and print the smallest form of each that fails."""

import argparse
import sys

from .search import Worker

parser = argparse.ArgumentParser(prog="python -m random_programs", description=__doc__)
parser.add_argument("count", type=int)
parser.add_argument("--first", type=int, default=0, help="the first seed")
options = parser.parse_args()
failed = 0
with Worker() as worker:
    for report in worker.failures(range(options.first, options.first + options.count)):
        failed += 1
        print(report, flush=True)
print(f"{failed} of {options.count} programs failed; {worker.gradients} calls compared gradients")
sys.exit(failed > 0)
