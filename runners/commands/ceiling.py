"""The `scolab ceiling` command."""

import argparse

from ..engine import limits
from ..experiments.ceiling import DEFAULT_TRIALS, DEFAULTS, Ceilings
from . import flags

SUMMARY = "compute GD's worst-case risk over all realizable, smooth, convex problems"
EPILOG = f"""\
The problem is 1-smooth, and its start is within 1 of the minimiser and ignores the sample.
T may be up to {limits.LARGEST_CEILING_STEPS}, and n from 2.
--trials applies to the built-in instances that are plotted under this ceiling.

examples:
  scolab ceiling --eta 1 --steps 4 --n 2
  scolab ceiling --steps 1:20:8 --n 6,12 --iterate last
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EPILOG
    flags.add(parser, **DEFAULTS, horizon="")
    output = "The output: the average of the iterates, the last one, or both. Default: average."
    parser.add_argument("--iterate", metavar="NAME", help=output)
    flags.add(parser, "seed", "threads", trials=DEFAULT_TRIALS, out="results/ceiling")
    flags.add_style(parser)


def run(args: argparse.Namespace) -> int:
    look = flags.style_from(args)
    Ceilings.checked(vars(args), args.command_line).run_as_command(args.out, look)
    return 0
