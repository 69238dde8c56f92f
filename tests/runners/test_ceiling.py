"""The worst case, against values computed apart from scolab, other programs and measured risks."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT, run_python

import scolab
from scolab.analysis.reports.ceilings import above_ceiling, summarise_ceilings
from scolab.analysis.worst_case import answer
from scolab.runners.ceiling import stored
from scolab.runners.ceiling.job import Ceilings
from scolab.runners.ceiling.sandwich import sandwich

LIPSCHITZ = {"lipschitz": 1, "not_realizable": True}
NESTEROV = """
import numpy as np
import scolab

def update(w, state, step, h):
    velocity = h.beta * state[0] + step.gradient(w - step.eta * h.beta * state[0])
    return w - step.eta * velocity, (velocity,)

algorithm = scolab.Algorithm(
    update=update,
    state=lambda w, h: (np.zeros_like(w),),
    hyperparameters={"beta": 0.5},
    full_batch=True,
)
"""


def ceiling(steps, n, **options):
    [row] = scolab.ceiling(steps=steps, n=n, **{"iterate": "last"} | options).to_dict("records")
    return row


def full_batch(update, **more):
    return scolab.Algorithm(update=update, name="mine", **{"full_batch": True} | more)


@pytest.mark.parametrize(
    ("steps", "n", "options", "value"),
    [
        (2, 2, {}, 0.121181),
        (3, 3, {}, 0.086073),
        (4, 2, {"iterate": "average"}, 0.125072),
        (8, 6, {}, 0.045497),
        (12, 6, {}, 0.047022),
        (4, 30, {}, 0.055556),
        (4, 64, {}, 0.055556),
        (6, 4, {"momentum": 0.5}, 0.158991),
        (6, 4, {"momentum": 0.5, "momentum_kind": "nesterov"}, 0.095235),
        (3, 4, {"schedule": "2 - (2 - sqrt(2))*(t - 2)^2"}, 0.074017),
        (4, 4, LIPSCHITZ, 0.447555),
        (4, 4, LIPSCHITZ | {"projected": True}, 0.395983),
        (4, 4, {"noise": 1}, 1.247389),
        (4, 4, LIPSCHITZ | {"eta": 0.5, "iterate": "average", "smoothness": "inf"}, 0.569524),
    ],
)
def test_a_value_that_was_computed_apart_from_scolab(steps, n, options, value):
    row = ceiling(steps, n, **options)
    assert (row["status"], row["program"]) == ("optimal", "whole")
    assert (row["ceiling"], row["attained"]) == pytest.approx((value, value), abs=1e-6)


@pytest.mark.slow
def test_the_plain_program_falls_toward_it_from_above():
    code = "from pepit_peer import plain; print([plain(1, 2, 2, 'last', m) for m in (3, 4)])"
    ran = run_python("-c", code, cwd=ROOT / "benchmarks")
    assert ran.returncode == 0, ran.stderr
    three, four = json.loads(ran.stdout)
    assert (three, four) == pytest.approx((0.1786, 0.1607), abs=1e-4)
    assert three > four > ceiling(2, 2)["ceiling"]


@pytest.mark.slow
def test_a_general_solver_agrees_on_the_whole_program():
    code = "import ceiling as c; print(c._general(c._question(6, 4), 'CLARABEL', False))"
    ran = run_python("-c", code, cwd=ROOT / "benchmarks")
    assert ran.returncode == 0, ran.stderr
    assert float(ran.stdout) == pytest.approx(ceiling(6, 4)["ceiling"], abs=1e-6)


def test_with_many_samples_it_is_the_worst_case_of_optimization():
    rows = scolab.ceiling(eta=[0.5, 1], steps=[1, 8], n=10**7, iterate="last")
    expected = list(1 / (4 * rows["eta"] * rows["steps"] + 2))  # Drori and Teboulle's
    assert {*rows["status"], *rows["program"]} == {"optimal", "leave-one-out"}
    assert list(rows["ceiling"]) == pytest.approx(expected, abs=1e-6)
    assert list(rows["attained"]) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"momentum": 0.7, "iterate": "suffix"},
        {"noise": 0.5, "schedule": "1/sqrt(t)"},
        LIPSCHITZ | {"projected": True, "momentum": 0.5, "momentum_kind": "nesterov"},
        LIPSCHITZ | {"smoothness": "inf", "eta": 0.3, "iterate": "average"},
    ],
)
def test_the_two_small_programs_bracket_the_whole_one(options, monkeypatch):
    exact = ceiling(6, 5, **options)["ceiling"]
    monkeypatch.setattr(answer, "_LARGEST_WHOLE_N", 2)
    row = ceiling(6, 5, certify=True, instance=True, **options)
    assert 0.9 * exact < row["attained"] < exact + 1e-7 < row["certified"] + 2e-7 < 1.5 * exact
    assert row["violation"] < 1e-7


def test_it_scales_with_the_smoothness_and_the_lipschitz_constant():
    usual = ceiling(4, 3, **LIPSCHITZ)["ceiling"]
    scaled = ceiling(4, 3, eta=1e-3, smoothness=1e3, lipschitz=1e3, not_realizable=True)
    assert scaled["ceiling"] == pytest.approx(1e3 * usual, rel=1e-6)


@pytest.mark.parametrize(("eta", "steps"), [(2, 12), (3, 12), (4, 8)])
def test_an_unstable_step_has_the_risk_of_a_quadratic(eta, steps):
    row, attained = ceiling(steps, 6, eta=eta), (eta - 1) ** (2 * steps) / 2  # that of w²/2
    assert attained <= row["ceiling"] <= attained + 2 * row["accuracy"] < 1.001 * attained


class TestBuiltInsLieUnderIt:
    def test_the_realizable_ones(self, bench):
        grid = {"eta": "0.3,1.9", "steps": "1,2,7", "n": "2,5", "iterate": "average,last"}
        job = Ceilings.checked(grid | {"momentum": "0,0.5"})
        walks, ceilings = job.solved(bench.lab)
        risks = sandwich(job.request, walks, bench.lab, 2000, 0)
        assert set(ceilings["status"]) == {"optimal"}
        assert risks.query("covered")["instance"].nunique() == 9
        assert above_ceiling(ceilings, risks).query("covered").empty
        lowered = ceilings.assign(ceiling=0.7 * ceilings["ceiling"])
        assert "contradicts" in summarise_ceilings(lowered, risks, pd.DataFrame())

    def test_a_mean_under_noise_which_nearly_attains_it(self):
        mean = scolab.Construction(
            loss=lambda w, z, p: (w[0] - z) ** 2 / 2,
            sample=lambda rng, count, p: rng.choice([-1.0, 1.0], count),
            start=lambda data, p: np.ones(1),
            minimiser=lambda p: np.zeros(1),
            risk=lambda w, p: (w[0] ** 2 + 1) / 2,
        )
        point = {"eta": 1, "steps": 1, "n": 2, "iterate": "last"}
        [risk] = scolab.sweep(mean, algorithm="gd", trials=400, **point).results["excess_risk"]
        assert 0.25 < risk / ceiling(**point, noise=1)["ceiling"] < 1


class TestAUsersMethod:
    def test_its_coefficients_are_read_by_running_it(self, scolab):
        Path("mine.py").write_text(NESTEROV, "utf-8")
        ran = scolab("ceiling --algorithm mine.py --hyper beta=0.5 -T 6 --n 4 --iterate last")
        assert "0.0952346" in ran.out

    def test_it_may_take_several_gradients_in_a_step(self):
        def twice(w, state, step, h):
            half = w - step.eta * (step.gradient(w) + step.gradient(w)) / 2
            return half - step.eta * step.gradient(half), state

        row = ceiling(2, 3, algorithm=full_batch(twice), instance=True)
        assert row["ceiling"] == pytest.approx(ceiling(4, 3)["ceiling"], rel=1e-6)
        assert row["violation"] < 1e-7

    @pytest.mark.parametrize(
        ("move", "reason"),
        [
            (lambda w, step: np.clip(step.gradient(w), -50, 50), "not linear"),
            (lambda w, step: step.gradient(w) + 1e-3, "not linear"),
            (lambda w, step: step.gradient(w) * step.loss(w), "looks at the loss"),
            (lambda w, step: step.gradient(w) + 0.1 * w, "weight decay"),
            (lambda w, step: step.gradient(w, 0), "single samples"),
        ],
    )
    def test_one_that_is_not_covered_is_refused_with_the_reason(self, move, reason):
        algorithm = full_batch(lambda w, state, step, h: (w - move(w, step), state))
        with pytest.raises(scolab.InputError, match=reason):
            ceiling(3, 3, algorithm=algorithm)

    def test_one_on_minibatches_is_refused(self):
        algorithm = full_batch(lambda w, s, step, h: (w - step.gradient(w), s), full_batch=False)
        with pytest.raises(scolab.InputError, match="full_batch=True"):
            ceiling(3, 3, algorithm=algorithm)


class TestTheBest:
    def test_step_is_the_least_of_a_scan(self):
        row, scan = ceiling(4, 3, best={"eta": "0.05:3"}), np.linspace(0.4, 1.2, 9)
        values = scolab.ceiling(eta=scan, steps=4, n=3, iterate="last")["ceiling"]
        assert 0.99 * values.min() < row["ceiling"] <= values.min() + 1e-8
        assert not row["at_edge"]
        assert ceiling(4, 3, best={"eta": "0.05:0.2"})["at_edge"]

    def test_schedule_beats_the_others_at_its_own_aim(self, scolab):
        assert scolab("ceiling -T 3 --n 3 --iterate last --best schedule=0.1:8").status == 0
        rows = pd.read_csv("results/ceiling/schedule.csv", index_col="designed_for")
        assert list(rows.sort_values("ceiling").index) == ["samples", "constant", "optimization"]
        # These are the optimal steps that Das Gupta, Van Parys and Ryu found by branch and bound.
        known = json.loads(rows["step_sizes"]["optimization"])
        assert known == pytest.approx([2**0.5, 1 + 2**0.5, 1.5], abs=0.01)
        assert rows["optimization"]["optimization"] == pytest.approx(0.042893, abs=1e-5)


def test_solved_programs_are_stored_and_merged(scolab, monkeypatch):
    line = "ceiling -T 2,3 --n 3 --lipschitz 1 --best eta=0.1:2 --certify"
    assert scolab(f"{line} --out one").status == 0
    assert scolab("merge one --out other").status == 0
    monkeypatch.setattr(stored, "solve_lazily", None)
    assert "Took 4 solved programs" in scolab(f"{line} --out other").err
    assert Path("one/ceiling.csv").read_bytes() == Path("other/ceiling.csv").read_bytes()
    with pytest.raises(TypeError, match="NoneType"):
        scolab(f"{line} --smoothness 2 --out one")


def test_the_command(scolab):
    ran = scolab("ceiling --steps 1,2,3,4 --n 2 --iterate last --instance --certify --trials 40")
    folder = Path("results/ceiling")
    table = pd.read_csv(folder / "ceiling.csv")
    assert list(table)[:6] == ["eta", "steps", "n", "iterate", "ceiling", "status"]
    assert "1 2 GD, last iterate 2 0.121181" in " ".join(ran.out.split())  # the best horizon
    assert (table["certified"] / table["ceiling"]).between(1, 1 + 1e-8).all()
    assert len(json.loads((folder / "instance.json").read_text("utf-8"))) == 4
    checked = run_python("-I", "-S", "check_certificate.py", cwd=folder)  # with no library
    assert (checked.returncode, checked.stdout.count("Proved: ")) == (0, 4)
    assert scolab("ceiling --steps 2 --n 2 --trials 40").status == 0
    assert (folder / "earlier-1/check_certificate.py").exists()


def test_a_folder_with_no_built_in_is_drawn_again(scolab):
    scolab("ceiling -T 2,3 --n 3 --smoothness inf --lipschitz 1 --out out")
    assert scolab("plot out --style icml").status == 0
    caption = Path("out/plot/ceiling.tex").read_text("utf-8")
    assert "1-Lipschitz" in caption
    assert "projects" not in caption


def test_a_solve_that_stops_short_or_fails_is_marked(scolab, monkeypatch):
    monkeypatch.setattr(answer, "ACCURATE", 1e-16)
    ran = scolab("ceiling --eta 1,1e30 -T 12 --lipschitz inf --instance --certify --out out")
    assert "did not converge" in ran.out
    assert "1 of 2 ceilings" in ran.out
    assert list(pd.read_csv("out/ceiling.csv")["status"]) == ["inaccurate", "failed"]
    assert "No built-in" not in scolab("ceiling --eta 1e30 -T 12 --out out").out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--n 1", "--n 2 or more"),
        ("-T 65", "limit of 64"),
        ("-T 33 --projected", "limit of 32"),
        ("-T 17 --best schedule=0.1:4", "limit of 16"),
        ("--smoothness inf", "unbounded, as nothing limits"),
        ("--not-realizable", "Give --noise or --lipschitz"),
        ("--smoothness -1", "from 1e-30"),
        ("--algorithm adam", "not linear"),
        ("--algorithm sgd", "sgd is not covered"),
        ("--algorithm sgld", "draws noise"),
        ("--best eta=2:1", "LOW < HIGH"),
        ("--best eta=0.1:1 --eta 1", "leave out --eta"),
        ("--best n=2:8", "unknown setting"),
    ],
)
def test_bad_input(scolab, tmp_path, line, message):
    ran = scolab(f"ceiling {line}")
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err
    assert not (tmp_path / "results").exists()
