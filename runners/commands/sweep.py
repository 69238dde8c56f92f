"""`scolab sweep`."""

import argparse
from pathlib import Path

from .. import output
from ..algorithms import MOMENTUM_KINDS, SAMPLINGS
from ..backends import BACKENDS
from ..cells import DEFAULT_TEST_SAMPLES
from ..claims import LARGE, REGIMES, SMALL
from ..experiment import Experiment
from ..plan import DEFAULT_GRID, DEFAULT_SEED, DEFAULT_TRIALS, Plan

SUMMARY = "run a construction over a grid, fit the slopes, and draw them"
EPILOG = """\
A LIST is 16,32,64, or 16:1024:7 for seven points evenly spaced in the logarithm. A value may be
1e4, 2^10, 1/2, or arithmetic in the other settings, such as 4*n.

examples:
  scolab sweep --construction lemma14 --regime large_horizon
  scolab sweep --construction lemma19 --n 16:1024:7 --horizon '4*n' --set 'd=4*n'
  scolab sweep --construction lemma13 -T 256:4096:5 --sampling replacement,reshuffle \\
      --rate 'eta*T/n' --bound lower --toward large
  scolab sweep --construction my_instance.py
"""


def _assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or "=" in value:
        raise argparse.ArgumentTypeError(f"it takes one KEY=VALUE, such as c=0.5, not {text!r}")
    return key, value


def add_set_flag(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument(
        "--set", metavar="KEY=LIST", dest="params", action="append", type=_assignment, help=meaning
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EPILOG
    add = parser.add_argument
    add("--construction", metavar="NAME", help="such as lemma14 (see `scolab list`), or FILE.py")
    add("--regime", metavar="NAME", help=f"{' or '.join(REGIMES)} (default: both)")
    add_set_flag(
        parser, "a parameter of the construction; repeatable; several numbers make an axis"
    )
    add("--trials", metavar="N", help=f"a cell (default: as declared, or {DEFAULT_TRIALS})")
    add(
        "--test-samples",
        metavar="N",
        help=f"a trial, for a risk with no closed form (default {DEFAULT_TEST_SAMPLES})",
    )
    add("--seed", metavar="N", help=f"default {DEFAULT_SEED}")
    add("--threads", metavar="N", help="default: all cores")
    add("--backend", metavar="NAME", help=f"{', '.join(BACKENDS)} (default cpu)")
    add("--save-trials", action="store_true", help="also write every trial to trials.csv")
    add("--out", metavar="DIR", help="default results/<construction>-<regime>")

    add = parser.add_argument_group("your own grid, in place of the declared sweeps").add_argument
    add("--eta", metavar="LIST", help=f"step sizes (default {DEFAULT_GRID['eta']})")
    add(
        *("--steps", "-T"),
        metavar="LIST",
        help=f"numbers of steps (default {DEFAULT_GRID['steps']}; with --regime, a horizon of "
        f"{SMALL.default_horizon} or {LARGE.default_horizon})",
    )
    add("--horizon", metavar="LIST", help="fix eta*T instead of --steps, such as 4*n")
    add("--n", metavar="LIST", help=f"sample sizes (default {DEFAULT_GRID['n']})")

    title = "algorithms (each flag takes A,B; every combination runs, on the same datasets)"
    add = parser.add_argument_group(title).add_argument
    add("--algorithm", metavar="gd,sgd", help="default: both, or those that the claim names")
    add("--batch", metavar="SIZE", help="samples in a step of SGD, such as 8 or n/4 (default 1)")
    add("--sampling", metavar="NAME", help=f"{', '.join(SAMPLINGS)} (default: the first)")
    add(
        "--schedule", metavar="EXPR", help="multiplies eta at step t: constant, 1/t, 1/sqrt(t), ..."
    )
    add("--momentum", metavar="EXPR", help="such as 0.9 or (t-1)/(t+2) (default 0)")
    add("--momentum-kind", metavar="NAME", help=f"{' (default) or '.join(MOMENTUM_KINDS)}")
    add("--radius", metavar="R", help="project on the ball of this radius about 0 (default none)")
    add("--iterate", metavar="NAME", help="average (default), last or suffix")
    add("--suffix", metavar="SHARE", help="of the iterates, in the suffix average (default 0.5)")

    add = parser.add_argument_group("your own rate, in place of the claim").add_argument
    add("--rate", metavar="EXPR", help="such as '1/(eta*T) + 1/n'")
    add("--bound", metavar="SIDE", help="lower or upper")
    add("--toward", metavar="END", help="the limit tested: small, large, or as n=large,eta=small")


def _default_folder(plan: Plan) -> Path:
    regime = plan.request.regime
    parts = [plan.request.entry.name, *([regime.name] if regime else [])]
    if plan.own_grid or not regime:
        parts.append("grid" if plan.own_grid else "all")
    return Path("results", "-".join(parts))


def run(args: argparse.Namespace) -> int:
    folder = None if args.out is None else output.folder_named(args.out)
    experiment = Experiment.checked(vars(args), args.command_line)
    experiment.run_and_report(folder or _default_folder(experiment.plan))
    return 0
