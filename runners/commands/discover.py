"""The `scolab discover` command."""

import argparse
from pathlib import Path

from ..engine import output
from ..experiments.redrawing import figure_files, save, table_in
from ..options import LayoutOptions
from ..planning.looks import formats_from, look_from
from . import flags

SUMMARY = "find the terms and exponents of a rate in several variables, with no guess"
EPILOG = """\
Each algorithm on each instance gets a rate of its own.

examples:
  scolab discover results/theorem5-grid --x tau,n
  scolab discover mine.csv --x n,d --y risk
  scolab discover mine.csv --x n,d --y loss --model "E + A/n^a + B/d^b"
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EPILOG
    add = parser.add_argument
    add("source", metavar="DIR|FILE.csv", help="The output folder of a sweep, or any table.")
    add(
        "--x",
        metavar="LIST",
        required=True,
        help="The variables: eta, T, tau, n, parameters, hyperparameters or columns, or formulas "
        "of them.",
    )
    add("--y", metavar="NAME", help="The metric or the column to fit. Default: the risk.")
    add(
        "--model",
        metavar="EXPR",
        help='Fit this formula instead, such as "E + A/n^a". Any name that is not in --x is an '
        "unknown.",
    )
    add("--by", metavar="LIST", help="Fit a rate for each value of these settings or columns.")
    flags.add_table(parser)
    flags.add_figure(parser, "DIR/discover, or results/<FILE>-discover", LayoutOptions)


def run(args: argparse.Namespace) -> int:
    look, formats = look_from(vars(args)), formats_from(args.format)
    source = Path(args.source).expanduser()
    file, folder = table_in(source), output.folder_beside(source, "discover", args.out)

    from ..experiments.discovery import DiscoveryResult

    result = DiscoveryResult.of_file(file, vars(args), {"kind": "discover"})
    files = result._tables()
    for stem, drawing in result._drawings().items():
        files |= figure_files(stem, drawing, look, formats)
    print(result.summary, save(folder, "discover", files, vars(args), [file]), sep="\n\n")
    return 0
