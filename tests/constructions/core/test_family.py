"""Generic code obeys what a family declares, and needs to know no family by name."""

from dataclasses import replace

import pytest

import scolab
from scolab.constructions.core.family import STANDARD
from scolab.constructions.core.problem import Problem
from scolab.errors import InputError

JOB = {"algorithm": "gd", "n": 4, "steps": 8, "trials": 2, "backend": "reference"}


@pytest.fixture
def declare(monkeypatch):
    return lambda **changes: monkeypatch.setattr(Problem, "family", replace(STANDARD, **changes))


def test_its_defaults_measures_and_caption_reach_the_result(declare):
    declare(default_iterate="last", usual_metrics=("training_risk",), caption="Scored oddly.")
    result = scolab.sweep("lemma12", **JOB)
    assert list(result.results["iterate"]) == ["last"]
    assert result.results["training_risk"].notna().all()
    assert "Scored oddly." in result.summary


@pytest.mark.parametrize(
    ("changes", "name", "options"),
    [
        ({"unsupported_settings": {"schedule": "is odd"}}, "lemma12", {"schedule": "1/t"}),
        ({"why_no_solver": "is odd"}, "lemma12", {"algorithm": "erm"}),
        ({"why_no_sum": "is odd"}, "lemma12+lemma20", {}),
    ],
)
def test_its_reason_is_given_for_what_it_refuses(declare, changes, name, options):
    declare(**changes)
    with pytest.raises(InputError, match="lemma12 is odd"):
        scolab.sweep(name, **JOB | options)
