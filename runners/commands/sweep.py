"""The `scolab sweep` command."""

import argparse

from ..experiments.sweep import Experiment
from ..planning.plan import DEFAULT_TRIALS
from . import flags

SUMMARY = "run a construction over a grid, fit the slopes, and plot them"
EPILOG = """\
A LIST is 16,32,64, or 16:1024:7 for seven points evenly spaced in the logarithm. A value may be
1e4, "2**10", 1/2, or arithmetic in the other settings, such as "4*n".

examples:
  scolab sweep --construction lemma14 --regime large_horizon
  scolab sweep --construction lemma19 --n 16:1024:7 --horizon "4*n" --set "d=4*n"
  scolab sweep --construction lemma13 -T 256:4096:5 --sampling replacement,reshuffle
  scolab sweep --construction lemma13 -T 256:4096:5 --rate "eta*T/n" --bound lower --toward large
  scolab sweep --construction my_instance.py
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EPILOG
    trials = f"the number that the claim's sweeps declare, or {DEFAULT_TRIALS}"
    flags.add_run(parser, trials, out="results/<construction>-<regime>")
    flags.add(parser, "regime")
    flags.add_sweep(parser, "your own grid, instead of the declared sweeps", "excess_risk")
    flags.add_style(parser)


def run(args: argparse.Namespace) -> int:
    look = flags.style_from(args)
    Experiment.checked(vars(args), args.command_line).run_or_preview(args.out, args.dry_run, look)
    return 0
