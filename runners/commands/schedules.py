"""`scolab schedules`."""

import argparse
from pathlib import Path

from .. import output
from ..schedules import DEFAULTS, FILES, USUAL_N, ScheduleResult, comparison
from . import flags

SUMMARY = "train a homogeneous network under three schedules, each from its best first step"
EPILOG = """\
The construction is network unless given. `scolab list network` shows its parameters.

examples:
  scolab schedules --set data=digits --set loss=logistic
  scolab schedules --set data=mine.csv --set label=diagnosis --set flip=0
  scolab schedules --construction radial --n 2e4 -T 1e5
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EPILOG
    flags.add_job(parser, DEFAULTS["trials"], "results/<construction>-schedules")
    add = parser.add_argument
    add("--eta", metavar="LIST", help=f"the first steps to try (default {DEFAULTS['eta']})")
    add("--steps", "-T", metavar="T", help=f"default {DEFAULTS['steps']}")
    add("--n", metavar="N", help=f"default: two thirds of a dataset's rows, or else {USUAL_N}")
    flags.add_set(parser)


def run(args: argparse.Namespace) -> int:
    folder = None if args.out is None else output.folder_named(args.out)
    job = comparison(vars(args), args.command_line)
    folder = folder or Path("results", f"{job.request.entry.name}-schedules")
    output.run_and_report(lambda: ScheduleResult(job), folder, "schedules", FILES)
    return 0
