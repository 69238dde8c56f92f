"""The ceiling, against the unreduced program, known worst cases, and measured risks."""

import json

import numpy as np
import pandas as pd
import pytest
from support import ROOT, run_python

import scolab
from scolab import extras
from scolab.analysis import ceiling
from scolab.analysis.figures.sandwich import above_ceiling, summarise_ceilings
from scolab.runners.experiments.ceiling import Ceilings

SMALL = [(1, 4, 2, "average"), (1, 3, 3, "last"), (0.4, 3, 2, "last"), (1.8, 3, 3, "average")]


@pytest.mark.slow
def test_it_is_the_unreduced_program_s_value():
    code = f"from pepit_peer import unreduced; print([unreduced(*job) for job in {SMALL}])"
    ran = run_python("-c", code, cwd=ROOT / "benchmarks")
    assert ran.returncode == 0, ran.stderr
    found = [ceiling.solve(*job) for job in SMALL]
    assert [each.ceiling for each in found] == pytest.approx(json.loads(ran.stdout), abs=1e-5)
    assert {each.status for each in found} == {"optimal"}


def test_with_many_samples_it_is_the_worst_case_of_optimization():
    rows = scolab.ceiling(eta=[0.5, 1], steps=[1, 8], n=10**7, iterate="last")
    expected = 1 / (4 * rows["eta"] * rows["steps"] + 2)  # Drori and Teboulle's
    assert list(rows["ceiling"]) == pytest.approx(list(expected), abs=1e-6)
    assert (abs(rows["ceiling"] - rows["primal"]) <= rows["accuracy"]).all()


def test_the_program_s_size_does_not_depend_on_n():
    shapes = [[a.shape for a in ceiling._constraints(1, 5, n, True)] for n in (2, 10**7)]
    assert shapes[0] == shapes[1]


def test_no_instance_whose_start_ignores_the_sample_rises_above_it(bench):
    grid = {"eta": "0.3,1,1.9", "steps": "1,2,5,9", "n": "2,5", "iterate": "average,last"}
    job = Ceilings.checked(grid)
    ceilings, risks = job.table(bench.lab), job.sandwich(bench.lab)
    assert set(ceilings["status"]) == {"optimal"}
    assert risks.query("covered")["instance"].nunique() == 7
    assert above_ceiling(ceilings, risks).query("covered").empty
    lowered = ceilings.assign(ceiling=0.9 * ceilings["ceiling"])
    assert "contradicts" in summarise_ceilings(lowered, risks)


def test_the_command(scolab, tmp_path):
    ran = scolab("ceiling --eta 1 --steps 4 --n 2")
    table = pd.read_csv(tmp_path / "results/ceiling/ceiling.csv")
    assert list(table)[:6] == ["eta", "steps", "n", "iterate", "ceiling", "status"]
    assert list(table["ceiling"]) == pytest.approx([0.166933], abs=1e-6)
    assert "0.166933" in ran.out
    assert (tmp_path / "results/ceiling/ceiling.pdf").exists()


def test_a_solve_that_stops_short_or_fails_is_marked(scolab, tmp_path, monkeypatch):
    monkeypatch.setattr(ceiling, "ACCURATE", 1e-16)
    assert "did not converge" in scolab("ceiling --eta 1,1e9 -T 6 --out out").out
    assert list(pd.read_csv(tmp_path / "out/ceiling.csv")["status"]) == ["inaccurate", "failed"]
    assert "No instance" not in scolab("ceiling --eta 1e9 -T 6 --out out").out


@pytest.mark.parametrize(("eta", "steps"), [(2, 12), (3, 12), (4, 8)])
def test_its_accuracy_covers_a_value_that_is_attained(eta, steps):
    found = ceiling.solve(eta, steps, 6, "last")
    assert found.ceiling + 2 * found.accuracy >= (eta - 1) ** (2 * steps) / 2  # that of w²/2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--n 1", "--n 2 or more"),
        ("-T 33", "limit of 32"),
        ("--iterate suffix", "unknown iterate"),
        ("", "extra"),
    ],
)
def test_bad_input(scolab, tmp_path, monkeypatch, line, message):
    monkeypatch.setitem(extras._MODULES, "ceiling", ("no_such_module",))
    ran = scolab(f"ceiling {line}")
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err
    assert not (tmp_path / "results").exists()


def test_its_accuracy_counts_a_fault_in_the_balance_of_values(monkeypatch):
    import cvxpy

    solve = cvxpy.Problem.solve

    def carelessly(problem, **options):
        solve(problem, **options)
        [weights] = (each for each in problem.variables() if each.ndim)
        weights.value = np.maximum(weights.value, 0) * (1 + 1e-3)

    monkeypatch.setattr(cvxpy.Problem, "solve", carelessly)
    found = ceiling.solve(1, 4, 2, "average")
    assert found.status == "inaccurate"
    assert found.accuracy >= 0.999e-3 * found.primal
