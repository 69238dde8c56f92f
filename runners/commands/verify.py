"""`scolab verify`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from .. import limits, output
from ..options import count, seed_from
from ..verification.bench import Bench
from ..verification.selection import Selection, select
from . import flags

if TYPE_CHECKING:
    from ..verification.run import Verification

SUMMARY = "run a paper's claims, print a scoreboard, and write a report"
EPILOG = """\
It exits with 1 if a verdict differs from the one that theory expects.
`scolab list` shows the claims.

examples:
  scolab verify
  scolab verify homogeneous
  scolab verify theorem8 lemma17 --seed 1
  scolab verify my_instance.py
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EPILOG
    meaning = (
        "a paper (smooth-sco, homogeneous), a claim, a lemma, or FILE.py for its own claim; "
        "default all"
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=meaning)
    parser.add_argument(
        "--full", action="store_true", help="make every sweep at least ten times as wide"
    )
    flags.add_run(parser, "results/verify, with the names and -full added")


def _default_folder(args: argparse.Namespace, selection: Selection) -> Path:
    """So that a run of a few claims does not replace the report of them all."""
    stems = [target.stem for target in selection.targets.values()] if args.names else []
    papers = {target.name.partition("/")[0] for target in selection.targets.values()}
    if papers == set(args.names):
        stems = sorted(papers)
    named = stems if len(stems) < 3 else [stems[0], f"and-{len(stems) - 1}-more"]
    return Path("results", "-".join(["verify", *named, *["full"] * args.full]))


def _file_names(selection: Selection) -> list[str]:
    tables = ["scoreboard.md", "scoreboard.tex", "sources.bib"]
    tables += ["table1.md", "table1.tex"] * selection.fills_table1
    each = [
        f"{target.stem}.{kind}"
        for target in selection.targets.values()
        for kind in ("png", "csv", *["pdf"] * target.vector)
    ]
    return ["report.html", "verdicts.csv", *tables, *each]


def run(args: argparse.Namespace) -> int:
    threads = count(vars(args), "threads", 1, limits.LARGEST_THREADS)
    folder = None if args.out is None else output.folder_named(args.out)
    selection = select(args.names, Bench(seed_from(vars(args)), args.full, threads))

    def verify() -> "Verification":
        from ..verification.run import Verification

        return Verification(selection, args.command_line)

    folder = folder or _default_folder(args, selection)
    return (
        0
        if output.run_and_report(verify, folder, "verify", _file_names(selection)).as_expected
        else 1
    )
