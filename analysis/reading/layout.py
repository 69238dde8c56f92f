"""A figure's sections without their numbers, so that it can be drawn again from results.csv."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from ..bounds import Bound, Rate
from ..curves import Curve, Section
from ..judging.whole_grid import judged_together
from ..metrics import measuring

_CELL = ["params", "algorithm", "algorithm_params", "iterate", "eta", "steps", "n"]
_SELDOM_SET = (
    "correlated",
    "correlation",
    "uncovered",
    "stepless",
    "diagonal",
    "references",
    "on_linear_axis",
)
_UNDER_A_CLAIM = ("outside_regime", "outside_conditions")


def _keys(rows: pd.DataFrame) -> list[str]:
    """Return a key for each row's cell, with only as many digits of η as a spreadsheet keeps."""
    cells = zip(*(rows[name].tolist() for name in _CELL), strict=True)
    return [" ".join([*words, f"{eta:.6g} {steps:.0f} {n:.0f}"]) for *words, eta, steps, n in cells]


def _plain(item: Curve | Section, without: Sequence[str]) -> dict[str, Any]:
    return {
        each.name: getattr(item, each.name) for each in fields(item) if each.name not in without
    }


def described(section: Section, more: Callable[[Curve], dict[str, Any]]) -> dict[str, Any]:
    """Describe a section for JSON, without its numbers, and with `more` on each curve."""

    def of_curve(curve: Curve) -> dict[str, Any]:
        unused = [name for name in _SELDOM_SET if not getattr(curve, name)]
        own = _plain(curve, ("points", "bound", "grid", *unused))
        return own | more(curve) | {"judged": curve.bound is not None}

    bound, curves = section.bound and asdict(section.bound), list(map(of_curve, section.curves))
    return _plain(section, ("curves", "bound")) | {"bound": bound, "curves": curves}


def layout_of(sections: Sequence[Section]) -> str:
    """Return the JSON that describes these sections, and names the rows that hold their numbers."""

    def rows_of(curve: Curve) -> dict[str, Any]:
        keys, statuses = _keys(curve.points), curve.points["status"].tolist()
        outside = {k: s for k, s in zip(keys, statuses, strict=True) if s in _UNDER_A_CLAIM}
        cells = {"cells": keys, "x": curve.points["x"].tolist(), "outside": outside}
        return cells | {"verdict": curve.verdict.word}

    return json.dumps([described(section, rows_of) for section in sections])


def bound_from(given: dict[str, Any]) -> Bound:
    rates: dict[str, Any] = {k: given[k] and Rate(**given[k]) for k in ("rate", "up_to")}
    return Bound(**given | rates)


def _migrated_from_format_1(section: dict[str, Any]) -> dict[str, Any]:
    """Recover the facts that a section of format 1 kept only within its words.

    The words here are those that format 1 wrote, and must not follow any later rewording.
    """
    name, *choices = section.pop("title").split(", ")
    regime = choices.pop() if choices and choices[-1] in ("ηT ≤ n", "ηT ≥ n") else ""
    for curve in section["curves"]:
        curve["diagonal"] = curve["sweep"].endswith("along the diagonal")
    if bound := section["bound"]:
        bound["named"] = not bound["name"].endswith(bound["rate"]["formula"])
    return section | {"name": name, "choices": choices, "regime": regime}


def sections_from(layout: str, table: pd.DataFrame) -> list[Section]:
    """Rebuild the sections from a layout and a results table, which may be sorted or thinned.

    Raises ValueError if the two do not belong together.
    """
    table = table.set_axis(_keys(table))
    sections = []
    used: set[str] = set()
    for stored in json.loads(layout):
        section = _migrated_from_format_1(stored) if "title" in stored else stored
        section["choices"] = tuple(section["choices"])
        bound, curves, verdicts = section["bound"] and bound_from(section["bound"]), [], []
        for curve in section["curves"]:
            x = pd.Series(curve.pop("x"), index=curve.pop("cells"))
            rows = table.loc[x.index.intersection(table.index, sort=False)]
            points = measuring(rows, curve["metric"]).assign(x=x)
            outside = pd.Series(curve.pop("outside"), dtype=object).reindex(points.index)
            points["status"] = outside.where(outside.notna(), points["status"])
            judged = curve.pop("judged")
            verdicts.append(curve.pop("verdict"))
            if "correlation" in curve:
                kept = np.flatnonzero(x.index.isin(rows.index))
                curve["correlation"] = np.array(curve["correlation"])[np.ix_(kept, kept)].tolist()
            if len(points):
                own = bound if judged else None
                curves.append(Curve(points=points.reset_index(drop=True), bound=own, **curve))
            used.update(rows.index)
        if curves:
            found = Section(**section | {"bound": bound, "curves": judged_together(curves)})
            same = [curve.verdict.word for curve in found.curves] == verdicts
            sections.append(found if same else replace(found, headline="", explanation=""))
    if len(used) < len(table):
        raise ValueError("the table has other rows")
    return sections
