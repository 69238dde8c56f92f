"""Add the declared options to a command's parser."""

import argparse
import os

from ...analysis.figures.look import Look
from ...spreadsheets.separators import SEPARATORS
from ..options import (
    FLAGS,
    RENAMING,
    AlgorithmOptions,
    ClaimOptions,
    FigureOptions,
    PointOptions,
    StyleOptions,
    flags_of,
)
from ..planning.looks import look_from

Parser = argparse.ArgumentParser | argparse._ArgumentGroup
WHERE = ("threads", "workers", "scheduler")


def assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or ("=" in value and not os.path.exists(value)):
        raise argparse.ArgumentTypeError(f"it takes one KEY=VALUE, such as c=0.5, not {text!r}")
    return key, value


def add(parser: Parser, *keys: str, **defaults: object) -> None:
    """Add the flags of these options. `defaults` adds more, each with this command's default."""
    for key in dict.fromkeys([*keys, *defaults]):
        flag = FLAGS[key]
        spellings = flag.spellings or ("--" + key.replace("_", "-"),)
        default = defaults.get(key, flag.default)
        text = flag.meaning if default == "" else f"{flag.meaning} Default: {default}."
        if "=" in flag.value:  # such a flag may be repeated
            parser.add_argument(
                *spellings,
                dest=key,
                metavar=flag.value,
                help=text,
                action="append",
                type=str if flag.value == RENAMING else assignment,
            )
        elif flag.value:
            parser.add_argument(*spellings, metavar=flag.value, help=text)
        else:
            parser.add_argument(*spellings, action="store_true", help=text)


def add_run(parser: argparse.ArgumentParser, trials: object, out: str) -> None:
    """Add the flags of a command that runs a construction."""
    add(parser, "construction", "trials", "test_samples", "backend", "seed", trials=trials, out=out)
    add_where(parser)


def add_where(parser: argparse.ArgumentParser) -> None:
    add(parser.add_argument_group("where it runs"), *WHERE)


def add_point(parser: argparse.ArgumentParser, title: str, **defaults: object) -> None:
    add(parser.add_argument_group(title), *flags_of(PointOptions), **defaults)


def add_algorithms(parser: argparse.ArgumentParser) -> None:
    about = "Each flag takes a list, as in A,B. Every combination runs, on the same training sets."
    add(parser.add_argument_group("algorithms", about), "algorithm", *flags_of(AlgorithmOptions))


def add_claim(parser: Parser) -> None:
    add(parser, *flags_of(ClaimOptions))


def add_sweep(parser: argparse.ArgumentParser, grid: str, metrics: str) -> None:
    add(parser, "paired", "save_trials")
    add(parser.add_argument_group("long sweeps"), "precision", "max_trials", "dry_run")
    add_point(parser, grid)
    add_algorithms(parser)
    add(parser.add_argument_group("settings to search"), "best", "worst")
    fitted = parser.add_argument_group("the metrics to fit, and a rate to compare with")
    add(fitted, metric=metrics)
    add(fitted, "quantile")
    add_claim(fitted)


def add_style(parser: argparse.ArgumentParser) -> None:
    add(parser.add_argument_group("a figure for a paper"), *flags_of(StyleOptions))


def style_from(args: argparse.Namespace) -> Look:
    return look_from({key: getattr(args, key) for key in flags_of(StyleOptions)})


def add_table(parser: argparse.ArgumentParser) -> None:
    """Add the flags that say how to read a table from elsewhere."""
    parser.add_argument(
        "--stderr",
        metavar="COLUMN",
        help="The column of y's standard errors, or none. Default: detected from the header.",
    )
    parser.add_argument(
        "--separator",
        metavar="NAME",
        help=f"The column separator: {', '.join(SEPARATORS)}. Default: detected from the file.",
    )


def add_figure(parser: argparse.ArgumentParser, out: str, options: type = FigureOptions) -> None:
    add(parser, out=out)
    group = parser.add_argument_group("the figure")
    add(group, *flags_of(options))
    group.add_argument(
        "--format", metavar="LIST", help="Any of png, pdf and svg. Default: png,pdf."
    )
