"""The `scolab check` command."""

import argparse
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...analysis.wording import labelled, listed, paragraph, table
from ..premises.findings import FAILS, Finding
from ..premises.run import Report, check_all
from . import flags

SUMMARY = "test a construction's premises numerically: its gradient, convexity, smoothness, ..."
_NUMBERS_SHOWN = 24


def add_arguments(parser: argparse.ArgumentParser) -> None:
    meaning = "A built-in construction, or your own file."
    parser.add_argument("construction", metavar="NAME|FILE.py", help=meaning)
    flags.add(parser, "seed")
    flags.add_point(parser, "the points to test (default: two small ones)", eta="", steps="", n="")


def _shown(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_shown, value))})"
    number = {"float_kind": lambda x: f"{x:.12g}"}
    options: dict[str, Any] = {"threshold": _NUMBERS_SHOWN, "edgeitems": 6, "formatter": number}
    return np.array2string(np.asarray(value), sys.maxsize, separator=", ", **options)


def _counterexample(finding: Finding) -> Iterator[str]:
    if finding.probe:
        w, z, origin = finding.probe
        yield f"  {finding.premise[0].upper()}{finding.premise[1:]} fails at {origin}:"
        values = {"w": w, "w′": finding.other_w, "z": z}
        yield from (labelled(f"  {k} =", _shown(v), 6) for k, v in values.items() if v is not None)


def _claimed(finding: Finding) -> str:
    if isinstance(finding.claimed, bool):
        return "yes" if finding.claimed else "no"
    return "-" if finding.claimed is None else f"≤ {finding.claimed:.6g}"


def _printed(report: Report) -> str:
    rows = [["premise", "claimed", "verdict", "found"]]
    for each in report.findings:
        verdict = each.verdict.upper() if each.verdict == FAILS else each.verdict
        rows.append([each.premise, _claimed(each), verdict, each.found])
    counterexamples = [line for each in report.findings for line in _counterexample(each)]
    return "\n".join([f"{report.problem.name} at {report.point}", table(rows), *counterexamples])


def run(args: argparse.Namespace) -> int:
    failed: dict[str, None] = {}
    for report in check_all(vars(args)):
        print(_printed(report), end="\n\n", flush=True)
        failed |= dict.fromkeys(f.premise for f in report.findings if f.verdict == FAILS)
    passed = "No premise fails. That is evidence from the points tested, not a proof."
    print(paragraph(f"Failed: {listed(list(failed))}." if failed else passed))
    return 1 if failed else 0
