"""figure.json holds a section's facts as data. Format 1 had some of them only within its words."""

import json
from dataclasses import replace

import pandas as pd
import pytest
from support import ROOT

from scolab.analysis.figures.bare_rates import bare_figure
from scolab.analysis.reading.layout import layout_of, sections_from

RELEASE = ROOT / "tests/data/release-1"
STORED = sorted(file.parent.name for file in RELEASE.glob("*/figure.json"))


def stored(name):
    layout = json.loads((RELEASE / name / "figure.json").read_text("utf-8"))
    return layout, pd.read_csv(RELEASE / name / "results.csv")


@pytest.mark.parametrize("name", STORED)
def test_a_layout_of_format_1_keeps_its_titles_and_curves(name):
    layout, table = stored(name)
    sections = sections_from(json.dumps(layout), table)
    assert [(each.title, len(each.curves)) for each in sections] == [
        (each["title"], len(each["curves"])) for each in layout
    ]
    saved = layout_of(sections)
    assert layout_of(sections_from(saved, table)) == saved


@pytest.mark.parametrize(
    ("title", "choices", "regime"),
    [
        ("lemma14", (), ""),
        ("lemma14, spread start", ("spread start",), ""),
        ("lemma14, ηT ≤ n", (), "ηT ≤ n"),
        ("lemma14, spread start, witness=law, ηT ≥ n", ("spread start", "witness=law"), "ηT ≥ n"),
    ],
)
def test_a_title_of_format_1_is_taken_apart(title, choices, regime):
    layout, table = stored("declared")
    layout[0]["title"] = title
    [section] = sections_from(json.dumps(layout), table)
    assert (section.name, section.choices, section.regime) == ("lemma14", choices, regime)


def test_a_diagonal_of_format_1_is_not_taken_for_a_sweep():
    layout, table = stored("declared")
    curves = layout[0]["curves"]
    count = len(curves)
    curves.append(curves[0] | {"sweep": "steps along the diagonal"})
    [section] = sections_from(json.dumps(layout), table)
    assert len(section.curves) == count


@pytest.mark.parametrize(("name", "named"), [("lemma20", True), ("lower bound 1/tau", False)])
def test_a_claim_of_format_1_is_named_unless_it_was_typed(name, named):
    layout, table = stored("declared")
    layout[0]["bound"]["name"] = name
    [section] = sections_from(json.dumps(layout), table)
    assert section.bound.named == named


def test_words_decide_nothing_in_a_new_layout():
    layout, table = stored("declared")
    [section] = sections_from(json.dumps(layout), table)
    curves = tuple(replace(c, sweep=f"{c.sweep} along the diagonal") for c in section.curves)
    sections = [replace(section, name=f"runs, {k}", curves=curves) for k in ("a", "b")]
    found = sections_from(layout_of(sections), table)
    assert [len(each.curves) for each in found] == [len(curves)] * 2
    figure = bare_figure([(each, [each.curves[0]]) for each in found], ["", ""], {})
    titles = [axes.get_title(loc="left") for axes in figure.axes]
    assert titles == ["runs, a, ηT ≥ n", "runs, b, ηT ≥ n"]
