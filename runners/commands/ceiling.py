"""The `scolab ceiling` command."""

import argparse

from ..ceiling.job import Ceilings
from ..ceiling.request import DEFAULT_TRIALS, DEFAULTS
from ..engine import limits
from ..options import ProofOptions, WorstCaseOptions, flags_of
from . import flags

SUMMARY = "compute a linear method's exact worst-case risk over all convex problems of a class"
EPILOG = f"""\
The start is within 1 of the minimiser, and ignores the sample. SGD is not covered.
T may be up to {limits.LARGEST_CEILING_STEPS}, and n from 2.
--trials applies to the built-in instances that are plotted under this ceiling.

examples:
  scolab ceiling --eta 1 --steps 8 --n 6 --iterate last --certify --instance
  scolab ceiling --steps 1:20:8 --n 6 --iterate last --momentum 0,0.5
  scolab ceiling --steps 8 --n 4 --lipschitz 1 --not-realizable --best eta=0.01:2
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EPILOG
    flags.add(parser, **DEFAULTS, horizon="")
    method = parser.add_argument_group("the method", "Each flag takes a list, as in A,B.")
    algorithm = "The algorithm: gd, or your FILE.py with a linear, full-batch update. Default: gd."
    method.add_argument("--algorithm", metavar="NAME", help=algorithm)
    flags.add(method, "hyper", "schedule", "momentum", "momentum_kind", "suffix", iterate="average")
    flags.add(parser.add_argument_group("the problems"), *flags_of(WorstCaseOptions))
    more = parser.add_argument_group("more than the value")
    more.add_argument(
        "--best",
        metavar="KEY=LOW:HIGH",
        action="append",
        type=flags.assignment,
        help="Find the eta, or the whole schedule of step sizes, whose worst case is least, as in "
        "eta=0.1:2 or schedule=0.1:8.",
    )
    flags.add(more, *flags_of(ProofOptions))
    flags.add(parser, "seed", "threads", trials=DEFAULT_TRIALS, out="results/ceiling")
    flags.add_style(parser)


def run(args: argparse.Namespace) -> int:
    look = flags.style_from(args)
    Ceilings.checked(vars(args), args.command_line).run_as_command(args.out, look)
    return 0
