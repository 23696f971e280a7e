"""Runs the operator table and prints what fails. From tests/package: `python -m operators`."""

import argparse
import re
import sys
from collections import Counter
from fnmatch import fnmatchcase

from .harness import engine_list
from .harness.checks import CHECKS
from .harness.row import family_names, rows_of
from .harness.runner import QUICK, running
from .harness.verdicts import judge, matches


def parse():
    parser = argparse.ArgumentParser(prog="python -m operators", description=__doc__)
    add = parser.add_argument
    add("families", nargs="*", metavar="FAMILY", help=", ".join(family_names()))
    add("-r", "--rows", default="*", help="globs of row names, with | between them")
    add("-c", "--checks", default="*", help=f"{'|'.join(CHECKS)}|spoilt, or a glob such as 'bad:1'")
    add("-x", "--without", default="", help="checks to leave out")
    add("-v", "--verbose", action="store_true", help="show every failure, with its traceback")
    add("--known", action="store_true", help="show known failures too")
    add("--quick", action="store_true", help="only the checks that every build runs")
    add("--missing", action="store_true", help="list the operators that have no row")
    return parser.parse_args()


def show(name, outcomes, verbose):
    """One line for each cause, which names the trials that it fails."""
    groups = {}
    for outcome in outcomes:
        cause = outcome.label if verbose else re.sub(r"\[[\d:]+\]", "", outcome.failure)
        groups.setdefault(cause, []).append(outcome)
    for first, *others in groups.values():
        check = first.label.partition(":")[0]
        also = dict.fromkeys(
            o.label.partition(":")[2 if check == "mistakes" else 0] for o in others
        )
        more = f" (also {'; '.join(also)})" if also else ""
        print(f"{name} | {first.label} | {first.failure}{more}", flush=True)
        if verbose:
            print(first.trace)


def report(runner, options):
    named = "|".join(pattern.partition(":")[0] for pattern in options.checks.split("|"))
    checks = [
        check
        for check in (QUICK if options.quick else [*CHECKS, "spoilt"])
        if matches(f"{check}:", named) and not matches(f"{check}:", options.without)
    ]
    counts, operators = Counter(), set()
    for family in options.families or family_names():
        for name, row in rows_of(family).items():
            if not any(fnmatchcase(name, glob) for glob in options.rows.split("|")):
                continue
            outcomes = runner.run(family, name, checks, options.checks)
            errors, expected = judge(row, outcomes)
            show(name, errors, options.verbose)
            show(f"(known) {name}", expected if options.known else [], options.verbose)
            operators |= runner.operators_of(family, name)
            mistakes = sum(matches(outcome.label, "mistakes") for outcome in outcomes)
            counts.update(rows=1, checks=len(outcomes), mistakes=mistakes)
            counts.update(known=len(expected), failed=len(errors))
    print(
        f"{len(operators)} operators, {counts['rows']} rows, {counts['checks']} checks"
        f" ({counts['mistakes']} of them mistakes): {counts['failed']} failed,"
        f" {counts['known']} known failures"
    )
    return counts["failed"] > 0 or not counts["checks"]


def main():
    options = parse()
    with running() as runner:
        if options.missing:
            return print(*sorted(engine_list.needing_rows() - runner.operators()), sep="\n")
        return report(runner, options)


sys.exit(main())
