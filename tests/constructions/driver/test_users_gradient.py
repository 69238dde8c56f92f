"""A user's sparse gradient, against the plain one on the reference back end."""

from dataclasses import replace

import numpy as np
import pytest
from support import cells_of, label, outcomes, sparse_example, sparse_hinge

import scolab
from scolab.runners.backends import cpu, driver
from scolab.runners.backends.driver_cost import LanePlan

SIZES = {"eta": 0.3, "steps": 37, "n": 5, "trials": 19}
MOST = {"schedule": "1/sqrt(t)", "momentum": 0.6, "radius": 0.7, "iterate": "suffix"}
slow = pytest.mark.slow


def assert_matches_the_reference(construction, coupled=False, **options):
    for cell in cells_of(construction, coupled, **SIZES | options):
        assert cpu.BACKEND.executor_for(cell) is driver.OUTPUTS
        expected = outcomes(cell, "reference")
        assert expected[:, 0].min() > 0
        np.testing.assert_allclose(outcomes(cell), expected, rtol=1e-9, atol=1e-14)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"params": {"d": 99}, "metric": "gradient_norm"},
        {"coupled": True},
        pytest.param(MOST, marks=slow),
        pytest.param({"algorithm": "sgd", "batch": 3, "sampling": "reshuffle"}, marks=slow),
    ],
    ids=label,
)
def test_interchangeable_coordinates(options):
    assert_matches_the_reference(sparse_example(), **options)


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "sgd", "batch": "1,2,9"},
        pytest.param({"algorithm": "gd"}, marks=slow),
        pytest.param(MOST, marks=slow),
    ],
    ids=label,
)
def test_a_gradient_that_branches_and_reads_what_it_has_added_to(options):
    assert_matches_the_reference(sparse_hinge(), **options)


def _shared_plain(w, z, p):
    grad, residual = np.zeros(len(w)), max(w[0] - w[1 + z], 0.0)
    grad[0], grad[1 + z] = residual / 2, -residual / 2
    return grad


def _shared_sparse(w, z, p):
    residual = max(scolab.at(w, 0) - scolab.at(w, 1 + z), 0.0)
    scolab.add(w, 0, residual / 2)
    scolab.add(w, 1 + z, -residual / 2)


@slow
def test_a_shared_coordinate_under_a_gradient_that_no_vector_register_takes():
    shared = sparse_example(
        gradient=_shared_plain,
        sparse_gradient=_shared_sparse,
        interchangeable_from=1,
        sample=lambda rng, count, p: rng.integers(p.d - 1, size=count),
        start=lambda data, p: np.eye(1, p.d)[0],
    )
    assert_matches_the_reference(shared)


def test_a_step_is_applied_at_once_only_where_that_is_proved_safe():
    def reads_again(w, z, p):
        scolab.add(w, z, scolab.at(w, z) / 2)
        scolab.add(w, z, scolab.at(w, z) / 2)

    def compares(w, z, p):
        scolab.add(w, z, 0.0 if z == 7 else scolab.at(w, z))

    examples = [
        sparse_example(),
        *(sparse_example(sparse_gradient=f) for f in (reads_again, compares)),
    ]
    cells = [cells_of(each, algorithm="sgd", **SIZES)[0] for each in examples]
    assert [LanePlan(cell).method.minibatch for cell in cells] == [False, True, True]


SCALE = 1.0


def test_a_changed_global_gives_new_code(monkeypatch):
    scaled = sparse_example(
        gradient=lambda w, z, p: SCALE * w * (np.arange(len(w)) == z),
        sparse_gradient=lambda w, z, p: scolab.add(w, z, SCALE * scolab.at(w, z)),
    )
    for scale in (1.0, 0.5):
        monkeypatch.setitem(globals(), "SCALE", scale)
        assert_matches_the_reference(scaled, algorithm="sgd")


def _weighted(w, z, p):
    scolab.add(w, z, scolab.at(w, z) / (1 + z))


def _neighbour(w, z, p):
    scolab.add(w, z, scolab.at(w, z) + 0 * scolab.at(w, (z + 1) % p.d))


def _makes_an_array(w, z, p):
    scolab.add(w, z, scolab.at(w, z) * np.ones(2)[0])


FAULTS = {
    "the two gradients differ: in coordinate": {
        "sparse_gradient": _weighted,
        "interchangeable_from": None,
    },
    "treat their coordinates differently": {
        "sparse_gradient": _weighted,
        "gradient": lambda w, z, p: w * (np.arange(len(w)) == z) / (1 + z),
    },
    "the two gradients differ: in coordinate 77": {  # for one sample in 300
        "sparse_gradient": lambda w, z, p: scolab.add(w, z, scolab.at(w, z) * (z != 77)),
        "interchangeable_from": None,
        "parameters": {"d": 300},
    },
    "write int": {"sparse_gradient": lambda w, z, p: scolab.add(w, z / 1, 0.0)},
    "take its length from": {"sparse_gradient": lambda w, z, p: scolab.add(w, z, w.shape[0])},
    "involves coordinate": {"sparse_gradient": _neighbour},
    "start that is equal": {"start": lambda data, p: np.linspace(0, 1, p.d)},
    "w is not an array": {"sparse_gradient": lambda w, z, p: scolab.add(w, z, w[z])},
    "must return nothing": {"sparse_gradient": lambda w, z, p: scolab.at(w, z)},
    "coordinates 0 to 9, and not -1": {"sparse_gradient": lambda w, z, p: scolab.add(w, -1, 0.0)},
    "it makes an array": {"sparse_gradient": _makes_an_array},
    "must be a coordinate's index": {"interchangeable_from": True},
    "needs sparse_gradient=": {"sparse_gradient": None},
    "called as sparse_gradient\\(w, z, p\\)": {"sparse_gradient": lambda w: None},
}


@pytest.mark.parametrize("said", FAULTS)
def test_a_fault_gets_one_message_before_any_work(said, tmp_path):
    with pytest.raises(scolab.InputError, match=said):
        scolab.sweep(
            sparse_example(**FAULTS[said]), algorithm="sgd", store=tmp_path / "out", **SIZES
        )
    assert not (tmp_path / "out").exists()


def _strays_late(w, z, p):
    value = scolab.at(w, z)
    scolab.add(w, z if abs(value) > 1e-3 else 10**9, value)


@slow
def test_a_coordinate_beyond_w_is_caught_on_a_branch_that_only_the_run_takes():
    [cell] = cells_of(sparse_example(sparse_gradient=_strays_late), algorithm="sgd", **SIZES)
    with pytest.raises(scolab.InputError, match="a coordinate that w does not have"):
        outcomes(replace(cell, point=replace(cell.point, steps=400)))


@pytest.mark.parametrize(
    ("said", "premise"),
    [
        ("the two gradients differ: in coordinate", "sparse gradient"),
        ("treat their coordinates differently", "interchangeability"),
        ("start that is equal", "interchangeability"),
    ],
)
def test_check_refutes_it(said, premise):
    table = scolab.check(sparse_example(**FAULTS[said]), n=3)
    assert set(table.loc[table["premise"] == premise, "verdict"]) == {"fails"}


def test_the_template_passes_its_check_and_has_the_built_in_s_risk(scolab, sweep):
    assert scolab("new mine.py --kind sparse").status == 0
    assert "interchangeability yes holds" in " ".join(scolab("check mine.py").out.split())
    mine, built_in = (sweep(f"{name} --n 32 -T 128").results for name in ("mine.py", "lemma19"))
    assert (abs(mine["excess_risk"] - built_in["exact"]) < 5 * mine["stderr"]).all()
    assert (mine["stderr"] < 0.01 * built_in["exact"]).all()
