"""Write the reference's table of flags from the options themselves.

python docs/flags.py
"""

import argparse
import re
from pathlib import Path

from scolab.runners.commands import sweep

REFERENCE = Path(__file__).with_name("reference.md")
_TABLE = re.compile(r"(?<=<!-- Written by docs/flags.py -->\n\n)(?:\|.*\n)+")
# The sections that explain a flag further, each with the flags that link to it.
_EXPLAINED = {
    "constructions.md#direct-sums-and-theorems-5-to-8": "construction",
    "#algorithms": "batch sampling schedule step-kind momentum momentum-kind radius iterate suffix",
    "#lists-and-formulas": "eta steps horizon n set",
    "your-algorithm.md#built-in-algorithms": "algorithm",
    "your-algorithm.md#hyperparameters": "hyper",
    "your-algorithm.md#metrics": "metric",
    "your-algorithm.md#quantiles": "quantile",
    "your-construction.md#with-no-closed-form-risk": "test-samples",
    "experiments.md#find-the-best-step-or-the-worst-instance": "best worst",
    "experiments.md#test-your-own-rate": "rate bound toward up-to",
    "method.md#explicit-constants": "exact-constants",
    "method.md#paired-sweeps": "paired",
    "store.md#planning": "precision max-trials dry-run",
    "store.md#run-on-a-dask-cluster": "workers scheduler",
    "figures.md": "style width",
}
_LINKS = {f"--{flag}": link for link, flags in _EXPLAINED.items() for flag in flags.split()}


def _row(action: argparse.Action) -> str:
    first, *others = action.option_strings
    typed = f"`{first} {action.metavar}`" if action.metavar else f"`{first}`"
    linked = f"[{typed}]({_LINKS[first]})" if first in _LINKS else typed
    # Markdown would take the stars of a formula for emphasis, and <construction> for a tag.
    meaning, _, default = re.sub(r"[*<]", r"\\\g<0>", action.help or "").partition(" Default: ")
    flags = ", ".join([linked, *(f"`{each}`" for each in others)])
    return f"| {flags} | {meaning} | {default.removesuffix('.')} |\n"


def page() -> str:
    """Return the reference, with its table as the options now give it."""
    parser = argparse.ArgumentParser(add_help=False)
    sweep.add_arguments(parser)
    table = "| Flag | Meaning | Default |\n|---|---|---|\n" + "".join(map(_row, parser._actions))
    text, count = _TABLE.subn(lambda _: table, REFERENCE.read_text("utf-8"))
    assert count == 1
    return text


if __name__ == "__main__":
    REFERENCE.write_text(page(), "utf-8")
