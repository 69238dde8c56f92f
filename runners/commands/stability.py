"""The `scolab stability` command."""

import argparse

from ..core.measures import STABILITY
from ..experiments.sweep import Experiment
from ..planning.plan import DEFAULT_TRIALS
from . import flags

SUMMARY = "measure how far apart runs end on training sets that differ in one sample"
EPILOG = """\
examples:
  scolab stability --construction lemma12 --n 16:256:5 -T 1024 --iterate last
  scolab stability --construction my_instance.py --rate "eta*T/n" --bound upper --toward large
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EPILOG
    flags.add_run(parser, DEFAULT_TRIALS, out="results/<construction>-stability")
    flags.add(parser, "t0")
    flags.add_sweep(parser, "the grid", ", ".join(STABILITY))
    flags.add_style(parser)


def run(args: argparse.Namespace) -> int:
    look = flags.style_from(args)
    experiment = Experiment.checked(vars(args), args.command_line, coupled=True)
    experiment.run_or_preview(args.out, args.dry_run, look)
    return 0
