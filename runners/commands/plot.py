"""The `scolab plot` command."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ...analysis.bounds import TypedClaim
from ...analysis.wording import EXCESS, capped_table, in_words
from ...errors import InputError, errors_prefixed, match_name
from ...spreadsheets import Sheet, file_content, read_table
from ..engine import output
from ..experiments.redrawing import (
    backend_method,
    figure_files,
    provenance_of_row,
    save,
    sections_of_table,
    table_in,
)
from ..experiments.schedules import figure_of_schedules
from ..planning.looks import formats_from, look_from
from . import flags

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from ...analysis.curves import Section

SUMMARY = "plot saved results again, without running anything"
EPILOG = """\
It lists the panels, with the numbers that --panels takes.

examples:
  scolab plot results/lemma14-large_horizon --panels 2,6 --style icml
  scolab plot results/lemma14-large_horizon --size 6x2.6 --ratio --format pdf,svg
  scolab plot results.csv --x n --rate 1/n --bound lower
  scolab plot results/ridgeless-grid --x d/n --by n --xscale linear
"""
_TABLES = {"trajectory": "trajectory.csv", "ceiling": "ceiling.csv", "schedules": "schedules.csv"}
_MOST_PANELS_LISTED = 60  # the list is the only place that gives their numbers
_CHOICES = ("x", "by", "metric", *TypedClaim._fields)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EPILOG
    add = parser.add_argument
    add(
        "source",
        metavar="DIR|FILE.csv",
        help="A command's output folder, a results table, or a Recorder's.",
    )
    add("--claim", metavar="NAME", help="The claim to draw from a verification. Default: each.")
    flags.add_figure(parser, "DIR/plot, or results/<FILE>-plot")
    group = parser.add_argument_group("override the sweep's axis, metric and claim")
    group.add_argument(
        "--x",
        metavar="AXIS",
        help="The axis: eta, steps, n, a parameter, or a formula such as d/n. Default: the one "
        "with the most points.",
    )
    by = "Draw the curves for all values of these settings in one panel."
    group.add_argument("--by", metavar="LIST", help=by)
    group.add_argument("--metric", metavar="NAME", help=f"The column to draw. Default: {EXCESS}.")
    flags.add_claim(group)


@contextmanager
def _opened(file: Path) -> Iterator[Sheet]:
    """Read a table, and put the file's name before the message of any error in this block."""
    content = file_content(file)
    with errors_prefixed(str(file)):
        yield read_table(file.name, content, separator_flag="scolab fit --separator ")


def _table(file: Path) -> "pd.DataFrame":
    from ...analysis.reading.own_tables import own_table

    with _opened(file) as sheet:
        return own_table(sheet)


def _sections(file: Path, args: argparse.Namespace) -> Sequence["Section"]:
    from ...analysis.reading.layout import sections_from
    from ...analysis.reading.own_tables import is_results, origins, own_table
    from ...analysis.reading.recordings import is_recording, sections_of_recording

    with _opened(file) as sheet:
        if is_recording(sheet.names):
            return sections_of_recording(sheet, vars(args), file.name)
        if not is_results(sheet):
            raise InputError(
                "it is not a results table. Try: scolab fit FILE.csv --x NAME --y NAME"
            )
        table = own_table(sheet)
        # A sweep's saved layout describes only one version and one back end.
        if not any(getattr(args, name) for name in _CHOICES) and (origins(table) == "").all():
            try:
                return sections_from(file.with_name(output.LAYOUT).read_text("utf-8"), table)
            except (OSError, ValueError, KeyError, TypeError):
                pass  # with no usable layout, the lines are inferred from the table
        return sections_of_table(
            table, args.x, args.metric or EXCESS, TypedClaim.among(vars(args)), args.by
        )


def _other_figure(kind: str, folder: Path) -> "Figure":
    from ...analysis.figures.sandwich import sandwich_figure
    from ...analysis.figures.trajectories import trajectory_figure
    from ...analysis.reports.ceilings import NO_RISKS

    table = _table(folder / _TABLES[kind])
    try:
        if kind == "ceiling":
            risks = folder / "sandwich.csv"
            return sandwich_figure(table, _table(risks) if risks.exists() else NO_RISKS)
        if kind == "schedules":
            return figure_of_schedules(table)
        return trajectory_figure(table, provenance_of_row(table.iloc[0]), backend_method(table))
    except (KeyError, IndexError) as error:
        raise InputError(
            f"{folder / _TABLES[kind]} lacks rows or columns ({error}). Restore it."
        ) from None


def _verified(folder: Path, args: argparse.Namespace) -> dict[str, Sequence["Section"]]:
    """Return the sections of a verification's chosen claims, by the stems of their files."""
    from ...analysis.reading.saved_claims import as_drawn, claims_from

    if any(getattr(args, name) for name in _CHOICES):
        raise InputError(
            "a verification's figures keep their claims. Leave out --x, --by, --metric and --rate."
        )
    try:
        claims = as_drawn(claims_from((folder / output.CLAIMS).read_text("utf-8")))
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise InputError(
            f"{folder} has no usable {output.CLAIMS}. Run the same `scolab verify` again, which "
            "writes it from the stored trials."
        ) from None
    if not claims:
        raise InputError(
            f"no claim in {folder} is a sweep. Give `scolab verify` a --style instead."
        )
    if args.claim:
        typed = args.claim.replace("/", "-")
        ending = [stem for stem in claims if stem.endswith(f"-{typed}")]
        stem = ending[0] if len(ending) == 1 else match_name(typed, claims, "claim with a sweep")
        return {stem: claims[stem]}
    if args.panels and len(claims) > 1:
        raise InputError(f"--panels needs one --claim, such as {next(iter(claims))}.")
    return claims


def _list_of_panels(sections: Sequence["Section"]) -> str:
    from ...analysis.figures.rates import numbered_panels

    rows = [["panel", "of", "metric", "against", "at"]]
    for number, (section, [curve, *_]) in enumerate(numbered_panels(sections), start=1):
        rows.append([str(number), section.title, in_words(curve.metric), curve.symbol, curve.fixed])
    return capped_table(rows, "all", _MOST_PANELS_LISTED)


def run(args: argparse.Namespace) -> int:
    look, formats = look_from(vars(args)), formats_from(args.format)
    source = Path(args.source).expanduser()
    if source.name in _TABLES.values() and output.kind_of(source.parent) in _TABLES:
        source = source.parent
    folder = output.folder_beside(source, "plot", args.out)
    if (kind := output.kind_of(source)) != "verify" and args.claim:
        raise InputError("--claim is for the folder of `scolab verify`. Leave it out.")
    if kind in _TABLES:
        if any(getattr(args, name) for name in _CHOICES):
            raise InputError(
                f"the figure of `scolab {kind}` has its own axes, and no claim. Leave out --x, "
                "--by, --metric and --rate."
            )
        files = figure_files(kind, _other_figure(kind, source), look, formats)
        print(save(folder, "plot", files, vars(args), [source / _TABLES[kind]]))
        return 0
    if kind == "verify":
        drawings, sources = _verified(source, args), [source / output.CLAIMS]
    else:
        file = table_in(source)
        drawings, sources = {"rates": _sections(file, args)}, [file, file.with_name(output.LAYOUT)]
    files = {}
    for stem, sections in drawings.items():
        files |= figure_files(stem, sections, look, formats)
    panels = [_list_of_panels(each) for each in drawings.values()] if len(drawings) == 1 else []
    print(*panels, save(folder, "plot", files, vars(args), sources), sep="\n\n")
    return 0
