"""`scolab ceiling`."""

import argparse
from pathlib import Path

from .. import limits, output
from ..ceiling import DEFAULT_TRIALS, DEFAULTS, FILES, CeilingResult, Ceilings
from . import flags

SUMMARY = "compute the most that GD's risk can be on any realizable, smooth, convex problem"
EPILOG = """\
The problem is 1-smooth, and its start is within 1 of the minimiser and ignores the sample.

examples:
  scolab ceiling --eta 1 --steps 4 --n 2
  scolab ceiling --steps 1:20:8 --n 6,12 --iterate last
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EPILOG
    add = parser.add_argument
    add("--eta", metavar="LIST", help=f"default {DEFAULTS['eta']}")
    most = limits.LARGEST_CEILING_STEPS
    add("--steps", "-T", metavar="LIST", help=f"up to {most} (default {DEFAULTS['steps']})")
    add("--horizon", metavar="LIST", help="fix eta*T instead of --steps")
    add("--n", metavar="LIST", help=f"from 2 up (default {DEFAULTS['n']})")
    add("--iterate", metavar="NAME", help="average (default), last, or both")
    add(
        "--trials", metavar="N", help=f"for each instance drawn below it (default {DEFAULT_TRIALS})"
    )
    flags.add_run(parser, "results/ceiling")


def run(args: argparse.Namespace) -> int:
    folder = Path("results", "ceiling") if args.out is None else output.folder_named(args.out)
    job = Ceilings.checked(vars(args))
    output.run_and_report(lambda: CeilingResult(job, args.command_line), folder, "ceiling", FILES)
    return 0
