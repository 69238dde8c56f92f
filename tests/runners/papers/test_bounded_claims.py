"""The claims about bounded domains come out as proved, and their checks can fail."""

import pytest

from scolab.constructions.core.definition import Point
from scolab.runners.papers.bounded import lower_bounds, upper_bound


def checks_of(verified, claim):
    return verified.verdicts[verified.verdicts["claim"] == f"bounded/{claim}"]


def test_every_claim_is_as_expected_and_says_whose_it_is(verified_bounded):
    assert verified_bounded.status == 0, verified_bounded.out
    assert verified_bounded.verdicts["claim"].nunique() == 7
    assert "not peer-reviewed, and not known to be new" in " ".join(verified_bounded.out.split())


@pytest.mark.parametrize(
    ("name", "in_n"), [("root_lattice", -1), ("gate", -1.5)], ids=["nonsmooth", "smooth"]
)
def test_the_measured_slopes(verified_bounded, name, in_n):
    rows = checks_of(verified_bounded, "rivals")
    own = rows[rows["check"].str.startswith(name)]
    along_n = own["check"].str.contains("slope in n")
    assert list(own["measured"][along_n]) == pytest.approx([in_n] * 4, abs=0.1)
    assert list(own["measured"][~along_n]) == pytest.approx([1, 1], abs=0.1)


def test_the_upper_bound_is_tested_on_every_smooth_built_in(verified_bounded):
    tested = {
        name.partition(":")[0] for name in checks_of(verified_bounded, "upper-bound")["check"]
    }
    assert tested == {
        *("gate", "hinge", "lattice", "leak", "lemma12", "lemma14", "lemma19", "lemma20", "rare"),
        *("regression", "zhang", "the worst case"),
    }


def test_theorem_2_s_formula():
    point = Point(0.5, 8, 16)  # with L = 2, G = 3 and R = 5
    last = 25 / 4 + 30 / 4 + 120 * 4 / 64 + (400 + 108) * 4 / 256
    assert upper_bound.proved_bound(point, "last", 2, 3, 5) == pytest.approx(last)
    assert upper_bound.proved_bound(point, "average", 2, 3, 5) == pytest.approx(last + 15 / 8)


def test_a_lower_bound_that_is_too_large_fails(bench, monkeypatch):
    true = lower_bounds.proved_bound
    monkeypatch.setattr(lower_bounds, "proved_bound", lambda cell: 1000 * true(cell))
    monkeypatch.setattr(lower_bounds, "_LEVELS", ((100, 50),))
    monkeypatch.setattr(lower_bounds, "_GATES", ((64, 32),))
    checks = lower_bounds.run(bench).checks
    assert [each.verdict for each in checks if "least risk" in each.name] == ["fails"] * 4


@pytest.mark.slow
def test_an_upper_bound_that_is_too_small_fails_on_the_worst_case(bench, monkeypatch):
    true = upper_bound.proved_bound
    monkeypatch.setattr(upper_bound, "proved_bound", lambda *given: true(*given) / 2)
    monkeypatch.setattr(upper_bound, "BUILT_IN", {})
    assert [check.verdict for check in upper_bound.run(bench).checks] == ["fails"]
