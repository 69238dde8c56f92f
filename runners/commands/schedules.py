"""The `scolab schedules` command."""

import argparse

from ..experiments.image_schedules import EPOCHS, ETAS, TRIALS, ImageSchedules, is_resnet
from ..experiments.schedules import DEFAULTS, USUAL_N, Schedules
from . import flags

SUMMARY = "compare three step-size schedules on a network, tuning eta for each"
EPILOG = f"""\
The construction is network unless given. `scolab list network` shows its parameters.

resnet18 and homogeneous_resnet18 train in PyTorch, on a GPU if there is one. They take
--set data= (a folder of CIFAR-10, an NPZ file, or digits), width (64) and batch (128). Their
defaults are --eta {ETAS}, {TRIALS} trials, all the training images, and {EPOCHS} epochs.

examples:
  scolab schedules --set data=digits --set loss=logistic
  scolab schedules --set data=mine.csv --set label=diagnosis --set flip=0
  scolab schedules --construction radial --n 2e4 -T 1e5
  scolab schedules --construction resnet18 --set data=cifar-10-batches-py
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EPILOG
    flags.add_run(parser, DEFAULTS["trials"], out="results/<construction>-schedules")
    n = f"two thirds of a dataset's rows, or else {USUAL_N}"
    group = parser.add_argument_group("the run", "Only --eta may be a list, of step sizes to try.")
    flags.add(group, eta=DEFAULTS["eta"], steps=DEFAULTS["steps"], n=n, params="")
    flags.add_style(parser)


def run(args: argparse.Namespace) -> int:
    look = flags.style_from(args)
    kind = ImageSchedules if is_resnet(args.construction) else Schedules
    kind.checked(vars(args), args.command_line).run_as_command(args.out, look)
    return 0
