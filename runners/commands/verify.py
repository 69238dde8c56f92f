"""The `scolab verify` command."""

import argparse

from ..verify.job import Verification
from . import flags

SUMMARY = "run a paper's claims, say what fails, is loose or is tight, and write a report"
EPILOG = """\
It exits with 1 if a verdict differs from the one that theory expects.
`scolab list PAPER` shows a paper's claims.

examples:
  scolab verify
  scolab verify homogeneous
  scolab verify theorem8 lemma17 --seed 1
  scolab verify my_paper.py
  scolab verify my_instance.py
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EPILOG
    names = (
        "A paper such as smooth-sco, a claim, a lemma, or a FILE.py with your paper or your "
        "construction's own claim. FILE.py/CLAIM is one claim of your paper. Default: every "
        "built-in claim."
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=names)
    parser.add_argument(
        "--full",
        action="store_true",
        help="Use the sweeps' wider grids, which if built in are at least ten times as wide.",
    )
    parser.add_argument("--verbose", action="store_true", help="Print every check of every claim.")
    flags.add(parser, "seed", out="results/verify, with the names and -full added")
    flags.add_where(parser)
    flags.add_style(parser)


def run(args: argparse.Namespace) -> int:
    look = flags.style_from(args)
    result = Verification.checked(vars(args), args.command_line).run_as_command(args.out, look)
    return 0 if result.as_expected else 1
