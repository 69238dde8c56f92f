"""Direct sums, against a literal run on the concatenated vector."""

import json

import numpy as np
import pytest
from support import least_squares

import scolab as lab
from scolab.constructions.core import samples
from scolab.constructions.core.streams import DATA, PICKS
from scolab.runners import catalogue
from scolab.runners.backends import cpu, dense
from scolab.runners.planning.planner import make_plan
from scolab.runners.planning.request import request_from

POINT = {"eta": 0.4, "steps": 13, "n": 4, "trials": 6}


def literal_risk(cell, trial):
    """One vector, one sample that holds a sample of each part, and one pick a step."""
    parts = [(piece.problem, piece.point) for piece in cell.pieces]
    data = [
        each.problem.draw_training_set(each.stream(trial, DATA), each.point) for each in cell.pieces
    ]
    starts = [part.start(own, p) for (part, p), own in zip(parts, data, strict=True)]
    cuts = np.cumsum([len(start) for start in starts])[:-1]

    def gradient(w, index):
        blocks = zip(parts, np.split(w, cuts), data, strict=True)
        return np.concatenate([f.gradient(v, samples.row(z, index), p) for (f, p), v, z in blocks])

    p = cell.point
    w, total = np.concatenate(starts), 0
    for pick in cell.pieces[0].stream(trial, PICKS).indices(p.n, p.steps)[:, 0]:
        total = total + w
        batch = range(p.n) if cell.algorithm.name == "gd" else [pick]
        w = w - p.eta * np.mean([gradient(w, index) for index in batch], axis=0)
    blocks = zip(parts, np.split(total / p.steps, cuts), strict=True)
    return sum(part.risk(v, at) - part.least_risk(at) for (part, at), v in blocks)


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize(
    "source",
    ["theorem5", "theorem8", "lemma19+rare+lemma19", ["lemma19", least_squares()]],
    ids=str,
)
def test_a_sum_is_one_run_on_all_the_coordinates(source, backend):
    options = POINT | {"algorithm": "gd,sgd", "backend": backend}
    cells = make_plan(request_from({"construction": source, **options})).cells
    expected = [literal_risk(cell, trial) for cell in cells for trial in range(6)]
    found = lab.sweep(source, **options, save_trials=True).trials["excess_risk"]
    np.testing.assert_allclose(found, expected, rtol=1e-10)


def test_each_part_keeps_its_tuned_kernel_and_has_samples_of_its_own():
    [cell] = make_plan(
        request_from(
            {"construction": ["lemma19", "lemma19", least_squares()], "algorithm": "sgd", **POINT}
        )
    ).cells
    assert [dense.GENERAL is cpu.BACKEND.executor_for(c) for c in cell.pieces] == [
        False,
        False,
        True,
    ]
    assert len({piece.data_key for piece in cell.pieces}) == 3
    assert [name for name, _ in cell.point.params] == ["d_1", "d_2", "d_3"]


def test_the_parts_add_up_and_so_do_their_closed_forms():
    grid = {"n": 16, "steps": 64, "algorithm": "sgd", "trials": 4000}
    row = lab.sweep("lemma19+lemma19+lemma20", params={"d_2": 4}, **grid).results.iloc[0]
    alone = [
        lab.sweep(name, params=params, **grid).results.iloc[0]
        for name, params in (("lemma19", {}), ("lemma19", {"d": 4}), ("lemma20", {}))
    ]
    parts = json.loads(row["parts"])
    assert list(parts) == ["lemma19_1", "lemma19_2", "lemma20"]
    assert sum(parts.values()) == pytest.approx(row["excess_risk"])
    assert list(parts.values()) == pytest.approx([each["exact"] for each in alone], rel=0.05)
    assert row["exact"] == pytest.approx(sum(each["exact"] for each in alone), rel=1e-14)


def test_the_figure_shows_each_part_s_share():
    result = lab.sweep("theorem5", n=1024, horizon=[4, 64, 1024], trials=200)
    figure = result.figure()
    [strip] = figure.axes[0].child_axes
    overfitting = [path.vertices[:, 1].max() for path in strip.collections[0].get_paths()]
    assert overfitting == pytest.approx([0, 0.57, 1], abs=0.1)
    assert {"share of lemma12", "share of lemma20"} <= {text.get_text() for text in figure.texts}
    assert lab.plot(result.results, axis="steps").axes[0].child_axes


def test_one_diverging_part_marks_the_sum():
    assert set(lab.sweep("lemma12+lemma20", eta=2.5, steps=64, trials=4).results["status"]) == {
        "diverged"
    }


def test_a_rate_that_lacks_a_term_is_unbounded_across_the_crossover():
    fits = lab.sweep("theorem8", rate="1/tau", bound="lower", trials=32).fits
    assert set(fits.query("sweep == 'crossover'")["verdict"]) == {"unbounded"}


def test_a_sum_is_checked_part_by_part():
    assert set(lab.check("lemma12+lemma20", n=4)["construction"]) == {"lemma12", "lemma20"}


def test_a_toml_file_sums_its_neighbours(scolab, tmp_path):
    scolab("new c++/my.py")
    (tmp_path / "c++/job.toml").write_text('construction = "my.py + lemma20"\nn = 4\ntrials = 2')
    assert scolab("run c++/job.toml").status == 0
    assert "my+lemma20" in (tmp_path / "results/job/results.csv").read_text()


@pytest.mark.parametrize(
    ("typed", "terms"),
    [
        ("lemma12 + lemma20", ["lemma12", "lemma20"]),
        ("c++/a.py+rare+b+c.py", ["c++/a.py", "rare", "b+c.py"]),
        ("lemma1+rare", ["lemma1", "rare"]),
    ],
)
def test_a_plus_in_a_path_is_no_sum(typed, terms):
    assert catalogue.terms_of(typed) == terms


def test_a_slope_across_a_crossover_condemns_no_true_bound():
    job = {"n": 1024, "horizon": "8:128:5", "trials": 2000, "toward": "large"}
    fits = lab.sweep("theorem5", **job).fits
    assert set(fits["verdict"]) == {"holds"}
    # At a fixed n the risk does grow as τ in the end, and never falls as 1/τ.
    [later] = lab.sweep("theorem5", **job, rate="1 + tau", bound="lower").fits["verdict"]
    assert later in ("tight", "holds")
    [never] = lab.sweep("theorem5", **job, rate="1/tau + 1/tau^2", bound="upper").fits["verdict"]
    assert never == "fails"


def test_a_bound_is_not_judged_outside_its_own_condition():
    fits = lab.sweep("theorem6", n="2^10:2^12:3", steps=256, toward="large").fits.set_index("claim")
    assert list(fits["points"]) == [3, 0]
    assert "3 outside_conditions" in fits.loc["smooth-sco/theorem6-upper", "note"]
