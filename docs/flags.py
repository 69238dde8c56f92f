"""Write the reference's tables of flags from the options themselves.

python docs/flags.py
"""

import argparse
import re
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from scolab.runners.cli import COMMANDS

REFERENCE = Path(__file__).with_name("reference.md")
_GENERATED = re.compile(r"(?<=<!-- Written by docs/flags.py -->\n\n).*?(?=<!-- End of)", re.S)
# The sections that explain a flag further, each with the flags that link to it.
_EXPLAINED = {
    "constructions.md": "construction",
    "#algorithms": "algorithm batch sampling schedule momentum momentum-kind radius iterate suffix",
    "#back-ends": "backend",
    "#lists-and-formulas": "eta steps horizon n set",
    "#metrics": "metric",
    "#files-of-stability": "t0",
    "experiments.md#set-hyperparameters": "hyper",
    "experiments.md#measure-other-metrics-and-quantiles": "quantile",
    "experiments.md#find-the-best-step-or-the-worst-instance": "best worst",
    "experiments.md#test-your-own-rate": "rate bound toward up-to",
    "experiments.md#plan-the-cost-and-the-precision": "precision max-trials dry-run",
    "experiments.md#run-on-a-dask-cluster": "workers scheduler",
    "figures.md#make-a-figure-for-a-paper": "style width size panels name ratio",
    "discovery.md#fit-your-own-formula": "model",
    "figures.md#choose-the-axis-and-the-curves": "xscale",
    "worst-case.md#what-it-covers": "smoothness lipschitz not-realizable noise projected",
    "worst-case.md#the-certificate": "certify",
    "worst-case.md#the-instance": "instance",
    "findings.md#verify-a-paper": "full",
    "homogeneous.md#sgd-on-the-sphere": "step-kind",
    "method.md#explicit-constants": "exact-constants",
    "method.md#paired-sweeps": "paired",
    "your-code.md#start-from-a-built-in": "from",
    "your-code.md#with-no-closed-form-risk": "test-samples",
}
_LINKS = {f"--{flag}": link for link, flags in _EXPLAINED.items() for flag in flags.split()}


class _Row(NamedTuple):
    usage: str
    meaning: str
    default: str


def _escaped(text: str) -> str:
    """Escape what Markdown would take for emphasis, a tag or the end of a table's cell."""
    return re.sub(r"[*<|]", r"\\\g<0>", text)


def _row(action: argparse.Action) -> _Row:
    first, *others = action.option_strings or [""]
    typed = f"{first} {action.metavar or ''}".strip().replace("|", r"\|")
    linked = f"[`{typed}`]({_LINKS[first]})" if first in _LINKS else f"`{typed}`"
    meaning, _, default = _escaped(action.help or "").partition(" Default: ")
    usage = ", ".join([linked, *(f"`{other}`" for other in others)])
    return _Row(usage, meaning, default.removesuffix("."))


def _rows(command: str) -> dict[str, _Row]:
    """Map each flag or positional argument of a command to its row."""
    parser = argparse.ArgumentParser(add_help=False)
    COMMANDS[command].add_arguments(parser)
    return {(action.option_strings or [action.dest])[0]: _row(action) for action in parser._actions}


def _section(command: str, earlier: Mapping[str, Mapping[str, _Row]]) -> Iterator[str]:
    """Yield a command's blocks. A flag that an earlier command's table has is only named."""
    rows = dict(_rows(command))
    yield f"### Flags of `{command}`"
    sentences = []
    for other, theirs in earlier.items():
        shared = [flag for flag in rows if flag.startswith("-") and theirs.get(flag) == rows[flag]]
        if shared and (other == "sweep" or len(shared) > 1):
            names = ", ".join(f"`{flag}`" for flag in shared)
            sentences.append(f"It shares these with `{other}`: {names}.")
            rows = {flag: row for flag, row in rows.items() if flag not in shared}
    if sentences:
        yield textwrap.fill(" ".join(sentences), 100, break_on_hyphens=False)
    table = ["| Flag | Meaning | Default |", "|---|---|---|"]
    for flag, row in rows.items():
        in_sweep = earlier.get("sweep", {}).get(flag)
        same = in_sweep is not None and in_sweep.meaning == row.meaning
        table.append(
            f"| {row.usage} | {'As for `sweep`.' if same else row.meaning} | {row.default} |"
        )
    yield "\n".join(table)


def page() -> str:
    """Return the reference, with its tables as the options now give them."""
    blocks: list[str] = []
    earlier: dict[str, dict[str, _Row]] = {}
    for command in COMMANDS:
        if rows := _rows(command):
            blocks += _section(command, earlier)
            earlier[command] = rows
    tables = "\n\n".join([*blocks, ""])
    text, count = _GENERATED.subn(lambda _: tables, REFERENCE.read_text("utf-8"))
    assert count == 1
    return text


if __name__ == "__main__":
    REFERENCE.write_text(page(), "utf-8")
