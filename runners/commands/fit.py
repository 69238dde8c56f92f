"""The `scolab fit` command."""

import argparse
from pathlib import Path

from ...errors import errors_prefixed
from ...spreadsheets import file_content, read_table
from ..engine import output
from ..experiments.redrawing import figure_files, save, sections_of_sheet, table_in
from ..planning.looks import formats_from, look_from
from . import flags

SUMMARY = "fit a power law to any table, and plot it"
EPILOG = """\
Rows with the same x are replicates. A rate may use x and the names of the table's columns.
Rows that cannot be fitted, such as step 0 or a blank cell, are left out and counted.

examples:
  scolab fit mine.csv --x n --y risk
  scolab fit mine.csv --x n --y risk --stderr se --by method --rate "1/sqrt(n)"
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EPILOG
    add = parser.add_argument
    add(
        "file",
        metavar="FILE.csv",
        help="A sweep's folder, or a table: text, JSON, JSON Lines, Parquet, xlsx or ARFF.",
    )
    add(
        "--x",
        metavar="COLUMN",
        required=True,
        help="The column for x, by name or number from 1, or a formula such as d/n.",
    )
    add("--y", metavar="COLUMN", required=True, help="The column for y, by name or number from 1.")
    add(
        "--by",
        metavar="COLUMNS",
        help="Fit a curve for each value of these columns or parameters. If the list includes "
        "none, as in method,none, rows that differ in other columns are replicates.",
    )
    flags.add_table(parser)
    flags.add_claim(parser)
    flags.add_figure(parser, "results/<FILE>-fit")


def run(args: argparse.Namespace) -> int:
    look, formats = look_from(vars(args)), formats_from(args.format)
    source = Path(args.file).expanduser()
    file, folder = table_in(source), output.folder_beside(source, "fit", args.out)
    content = file_content(file)

    from ...analysis.curves import fits_table
    from ...analysis.reports.summary import summarise_fits

    with errors_prefixed(str(file)):
        sheet = read_table(file.name, content, args.separator, (args.x, args.y))
        sections = sections_of_sheet(sheet, vars(args), file.name)
        summary, fits = summarise_fits(sections), output.as_csv(fits_table(sections))
    files = {"fits.csv": fits, **figure_files("rates", sections, look, formats)}
    print(summary, save(folder, "fit", files, vars(args), [file]), sep="\n\n")
    return 0
