"""The `scolab trajectory` command."""

import argparse

from ..experiments.trajectory import DEFAULT_CHECKPOINTS, DEFAULT_TRIALS, Trajectories
from . import flags

SUMMARY = "follow one run: its excess risk, training risk, gap and distance, step by step"
EPILOG = """\
examples:
  scolab trajectory --construction lemma12 --n 64 -T 4096
  scolab trajectory --construction lemma14 --set start=witness,spread --n 16 --horizon "64*n"
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EPILOG
    flags.add_run(parser, DEFAULT_TRIALS, out="results/<construction>-trajectory")
    flags.add(parser, checkpoints=DEFAULT_CHECKPOINTS, metric="")
    flags.add_point(parser, "the grid point, or up to six of them")
    flags.add_algorithms(parser)
    flags.add_style(parser)


def run(args: argparse.Namespace) -> int:
    look = flags.style_from(args)
    Trajectories.checked(vars(args), args.command_line).run_as_command(args.out, look)
    return 0
