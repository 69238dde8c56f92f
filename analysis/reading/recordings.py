"""The table of `scolab.torch.Recorder`: a training loop's norm and steps."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ...errors import normalise_name
from ...spreadsheets import Sheet
from ..bounds import TypedClaim
from ..curves import Section
from .any_table import Choice, section_of

_MEASURED = ("norm", "nominal_step", "effective_step")


def is_recording(columns: Iterable[object]) -> bool:
    return {"step", *_MEASURED} <= {normalise_name(str(name)) for name in columns}


def sections_of_recording(sheet: Sheet, options: Mapping[str, Any], title: str) -> list[Section]:
    """Give a panel to each measured column, or to `metric` alone. A rate is about the last."""
    by = "group,none" if "group" in map(normalise_name, sheet.names) else "none"
    names = [options["metric"]] if options.get("metric") else _MEASURED
    sections = []
    for name in names:
        claim = TypedClaim.among(options if name == names[-1] else {})
        choice = Choice(options.get("x") or "step", name, "none", by, claim)
        sections.append(section_of(sheet, choice, title))
    # One legend serves all the panels, whose axes say what they show.
    curves = [c if "group" in by else replace(c, name="run") for s in sections for c in s.curves]
    return [replace(sections[-1], curves=tuple(curves))]
