"""`scolab discover` on real sweeps, and the sweeps that it suggests."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import scolab as api
from scolab.runners.cli import main

# One pass of SGD on a spectrum 1/i², of which the model sees d features, has risk 1/d + 1/√n.
POWER_LAW = """
import numpy as np
from scipy.special import polygamma
import scolab

def roots(p):
    return 1 / np.arange(1.0, p.d + 1)

def unseen(p):
    return float(polygamma(1, p.d + 1))

def sample(rng, count, p):
    x = roots(p) * rng.normal(size=(count, p.d))
    return x, x.sum(axis=1) + rng.normal(0, np.sqrt(0.09 + unseen(p)), count)

construction = scolab.Construction(
    loss=lambda w, z, p: (w @ z[0] - z[1]) ** 2 / 2,
    sample=sample,
    start=lambda data, p: np.zeros(p.d),
    risk=lambda w, p: (np.sum((roots(p) * (w - 1)) ** 2) + unseen(p) + 0.09) / 2,
    minimum_risk=lambda p: 0.045,
    parameters={"d": 4},
)
"""
GRID = "--algorithm gd --n 16:4096:5 --horizon 4:4096:5"


def suggested(printed, folder):
    line, *_ = re.findall(rf"^ +scolab (sweep .* --out results/\S*{folder})$", printed, re.M)
    return shlex.split(line)


def cells(folder):
    return pd.read_csv(Path(folder, "results.csv"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("job", "x", "rate", "exponents"),
    [
        (f"theorem5 {GRID}", "tau,n", "1/tau + tau/n", [[-1, 0], [1, -1]]),
        (f"theorem8 {GRID}", "tau,n", "1/tau + 1/n", [[-1, 0], [0, -1]]),
        (
            "lattice --algorithm gd --backend spectral --eta 1 --n 4096:32768:4 --trials 16 "
            "--horizon 512*n,1024*n,2048*n,4096*n",
            "tau,n",
            "tau/n^2",
            [[1, -2]],
        ),
        (
            "power_law.py --algorithm sgd --sampling one_pass --iterate suffix --steps n "
            "--eta 0.1 --n 64:32768:4 --set d=4:256:4 --trials 24",
            "n,d",
            "1/sqrt(n) + 1/d",
            [[-0.5, 0], [0, -1]],
        ),
    ],
    ids=lambda value: value.split()[0] if isinstance(value, str) else "",
)
def test_a_known_rate_is_recovered_with_no_hint(scolab, sweep, job, x, rate, exponents):
    Path("power_law.py").write_text(POWER_LAW, "utf-8")
    sweep(job)
    assert f'--rate "{rate}"' in scolab(f"discover out --x {x}").out
    terms = pd.read_csv("out/discover/terms.csv")
    np.testing.assert_allclose(terms[x.split(",")], exponents, atol=0.1)


def test_the_suggested_test_has_fresh_points_and_another_seed(scolab, sweep, capsys):
    first = sweep("lemma19 --algorithm gd --n 8:64:4 --horizon 64*n,256*n,1024*n --trials 64")
    ran = scolab("discover out --x n,tau")
    assert main(suggested(ran.out, "test")) == 0
    assert "O(1/n)" in capsys.readouterr().out
    fresh = cells("results/lemma19-test")
    assert len(fresh) == len(first.results)
    assert not {*fresh["n"]} & {*first.results["n"]}
    assert {*fresh["seed"]} == {1}
    assert (fresh["eta"] * fresh["steps"] / fresh["n"]).round(-1).nunique() == 3
    assert {*pd.read_csv("results/lemma19-test/fits.csv")["verdict"]} <= {"tight", "holds"}


def test_the_suggested_sweep_separates_variables_that_moved_together(scolab, sweep):
    sweep("lemma19 --algorithm sgd --batch 2 --n 8:128:5 --set d=4*n --horizon 16*n --trials 32")
    ran = scolab("discover out --x n,d")
    assert "d moves together with n" in ran.out
    assert main(suggested(ran.out, "wider")) == 0
    assert {*cells("results/lemma19-wider")["algorithm_params"]} == {
        *cells("out")["algorithm_params"]
    }
    assert "together" not in scolab("discover results/lemma19-wider --x n,d").out


def test_a_hyperparameter_is_a_variable_of_the_algorithms_that_have_it(scolab, sweep):
    sweep("lemma12 --algorithm gd,erm --hyper ridge=1:64:4 --n 4:256:4 --trials 32")
    ran = scolab("discover out --x n,ridge")
    assert pd.read_csv("out/discover/terms.csv")["group"].unique().tolist() == ["lemma12, ERM"]
    assert "No rate is fitted for lemma12, GD" in " ".join(ran.out.split())
    assert main(suggested(ran.out, "test")) == 0
    assert cells("results/lemma12-test")["hyperparameters"].nunique() == 4


def test_the_test_of_a_claim_s_own_sweeps_keeps_their_points(scolab, sweep):
    first = sweep("lemma19 --algorithm gd --trials 16")
    assert main(suggested(scolab("discover out --x n,tau").out, "test")) == 0
    point = ["eta", "steps", "n"]
    pd.testing.assert_frame_equal(cells("results/lemma19-test")[point], first.results[point])


def test_the_test_of_a_stability_sweep_is_about_the_quantity_that_was_fitted(scolab):
    scolab("stability --construction lemma19 --algorithm gd --n 4:32:3 -T 4:64:3 --out out")
    lines = scolab("discover out --x T,n").out.partition("another seed:\n")[2].splitlines()
    assert [main(shlex.split(line)[1:]) for line in lines[:2]] == [0, 0]
    assert {*pd.read_csv("results/lemma19-stability-test/fit/fits.csv")["metric"]} == {
        "excess_risk"
    }


@pytest.fixture
def grid(scolab):
    rows = [(4**i, 4**j, 2**-i + 4**-j) for i in range(1, 6) for j in range(1, 6)]
    pd.DataFrame(rows, columns=["n", "d", "risk"]).assign(k=1).to_csv("grid.csv", index=False)


@pytest.mark.renders
def test_the_figure_takes_a_venue_s_style(scolab, grid):
    ran = scolab("discover grid.csv --x n,d --style icml --width page --format pdf")
    assert (ran.status, ran.err) == (0, "")
    folder = Path("results/grid-discover")
    assert b"/MediaBox [ 0 0 486 " in (folder / "discovery.pdf").read_bytes()
    assert "conjecture" in (folder / "discovery.tex").read_text("utf-8")
    assert json.loads((folder / "run.json").read_text("utf-8"))["kind"] == "discover"


def test_each_region_is_labelled_where_its_term_rules(grid):
    risk, residuals = api.discover("grid.csv", "n,d").figure().axes
    places = {text.get_text(): text.get_position() for text in risk.texts}
    assert {label: n**-0.5 > 1 / d for label, (n, d) in places.items()} == {
        r"$1/\sqrt{n}$": True,
        "$1/d$": False,
    }
    assert len(risk.child_axes) == len(residuals.child_axes) == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--x n,size", "unknown column 'size'"),
        ("--x n,n", "named twice"),
        ("--x n,,d", "name from 1 to 6 variables"),
        ("--x n,d,k", "k is always 1"),
        ("--x n,risk", "the quantity to fit"),
        ("--x n", "differ in 'd'"),
        ("--x n,d --y loss", "unknown column 'loss'"),
        ("--x n,d --by n,d", "5 points are needed"),
        ("--x n,d --ratio", "unknown flag"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(scolab, grid, flags, message):
    ran = scolab(f"discover grid.csv {flags}")
    assert ran.status == 2
    assert message in ran.err
    assert not Path("results").exists()


class TestAFormulaAsTheAxis:
    @pytest.fixture
    def results(self, sweep):
        return sweep("lemma19 --algorithm gd --n 4,8 --set d=n/2,n,2*n,4*n --trials 32").results

    def test_a_setting_s_curves_share_a_panel_on_a_linear_scale(self, scolab, results):
        [axes] = api.plot(results, axis="d/n", by="n", xscale="linear").axes
        assert axes.get_xscale() == "linear"
        drawn = [bars[0].get_xydata() for bars in axes.containers]
        by_size = results.groupby("n")["excess_risk"]
        for points, (_, risks) in zip(drawn, by_size, strict=True):
            np.testing.assert_allclose(points, np.column_stack([[0.5, 1, 2, 4], risks]))
        assert scolab("plot out --x d/n --by n --xscale linear --style icml").status == 0

    def test_fit_takes_a_parameter_in_by(self, sweep):
        results = sweep("lemma19 --algorithm gd --n 4,8,16 --set d=8,64 --trials 32").results
        fits = api.fit(results, x="n", y="excess_risk", by="d")
        assert fits["sweep"].nunique() == 1
        assert [json.loads(each)["d"] for each in fits["params"]] == [8, 64]

    def test_any_table_takes_a_formula_of_its_columns(self):
        rows = pd.DataFrame({"n": [1, 2, 4, 8], "d": [3, 24, 192, 1536], "val/loss": 1.0})
        rows["err"] = (rows["n"] / rows["d"]) ** 2
        assert api.fit(rows, x="d/n", y="err")["slope"].item() == pytest.approx(-2)
        with pytest.raises(api.InputError, match="Did you mean 'val/loss'"):
            api.fit(rows, x="val/los", y="err")
