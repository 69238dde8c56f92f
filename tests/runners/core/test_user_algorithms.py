import json

import numpy as np
import pandas as pd
import pytest
from support import cells_of, outcomes

import scolab

JOB = "lemma19 --n 8 -T 16 --trials 4"
FILE = """
import numpy as np
import scolab

def update(w, state, step, h):
    return w - h.scale * step.eta * step.gradient(w), state

algorithm = scolab.Algorithm(update=update, hyperparameters={"scale": 1.0})
"""


def results(**options):
    job = {"n": 8, "steps": 16, "trials": 4, "progress": False}
    return scolab.sweep("lemma19", **job | options).results


def test_a_file_is_the_algorithm_that_it_writes_down_and_an_edit_is_seen(sweep, tmp_path):
    file = tmp_path / "My method.py"
    (tmp_path / "mine.py").write_text(FILE, "utf-8")
    sgd, mine = sweep(f"{JOB} --algorithm mine.py,sgd").results.itertuples()
    assert (mine.algorithm, mine.hyperparameters) == ("mine", '{"scale": 1.0}')
    assert mine.excess_risk == pytest.approx(sgd.excess_risk, rel=1e-12)
    assert "Took 8 of 8 trials" in sweep(f"{JOB} --algorithm mine.py,sgd").err

    (tmp_path / "mine.py").write_text(FILE.replace("h.scale *", "0 * h.scale *"), "utf-8")
    ran = sweep(f"{JOB} --algorithm mine.py,sgd")
    assert "Took 4 of 8 trials" in ran.err
    assert ran.results["excess_risk"][1] == pytest.approx(1 / 32)

    file.write_text(FILE, "utf-8")
    assert list(results(algorithm=file, backend="reference")["algorithm"]) == ["my_method"]


def test_a_toml_file_names_it_from_its_own_folder(scolab, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/sam.py").write_text(FILE, "utf-8")
    (tmp_path / "in/job.toml").write_text(
        'construction = "lemma19"\nn = 4\nsteps = 8\ntrials = 2\nbackend = "reference"\n'
        'algorithm = ["sam", {name = "sam.py", scale = "4/T"}]\n[hyper]\nrho = 0.5\n',
        "utf-8",
    )
    assert scolab("run in/job.toml --out out").status == 0
    table = pd.read_csv(tmp_path / "out/results.csv")
    assert list(table["algorithm"]) == ["sam", "my_sam"]
    assert list(table["algorithm_params"]) == ['{"rho": 0.5}', '{"scale": "4/T"}']
    assert json.loads(table["hyperparameters"][1]) == {"scale": 0.5}


def polyak_with_everything(w, state, step, h):
    steps, before, matrix = state
    each = step.gradients(w)
    length = step.loss(w) / (np.sum(each * each) + 1)
    jitter = step.uniform(len(w)) - 0.5 + step.normal(len(w) + 1)[1:]
    w -= length * each.sum(axis=0) + jitter * matrix[0, 0] / (10 + step.t + steps)
    return w + 0.1 * (w - before), (steps + 1, w, matrix * 0.9)


@pytest.mark.parametrize("full_batch", [False, True])
def test_all_that_a_step_offers_is_the_same_compiled(full_batch):
    algorithm = scolab.Algorithm(
        update=polyak_with_everything, state=lambda w, h: (0, w, np.eye(2)), full_batch=full_batch
    )
    batch = None if full_batch else 3
    [cell] = cells_of("lemma19", algorithm=algorithm, batch=batch, n=7, steps=300, trials=3)
    np.testing.assert_allclose(outcomes(cell), outcomes(cell, "reference"), rtol=1e-9)


def test_a_solver_sees_the_training_set():
    mean = scolab.Algorithm(solve=lambda training, h: np.array([training.data.mean()]), name="mean")
    job = {"n": 25, "eta": 1, "steps": 1, "trials": 4000, "progress": False}
    [row] = scolab.sweep("lemma12", algorithm=mean, **job).results.itertuples()
    assert abs(row.excess_risk - 1 / 50) < 5 * row.stderr < 0.003


def test_a_solver_s_noise_is_seeded_and_any_other_is_refused():
    job = {"eta": 1, "steps": 1, "n": 1, "progress": False}
    seeded = scolab.Algorithm(solve=lambda training, h: training.normal(2))
    [row] = scolab.sweep("lemma20", algorithm=seeded, **job).results.itertuples()
    assert abs(row.excess_risk - 1) < 5 * row.stderr < 0.2
    unseeded = scolab.Algorithm(solve=lambda training, h: np.random.default_rng().random(2))
    with pytest.raises(scolab.InputError, match=r"training\.normal"):
        scolab.sweep("lemma20", algorithm=unseeded, **job)


def test_a_hyperparameter_is_an_axis_in_the_sweep_and_in_its_table(sweep, scolab):
    """At a low temperature SGLD's risk on a quadratic is proportional to 1/β."""
    ran = sweep(
        "lemma20 --algorithm sgld --hyper beta=1e-3:1e-1:4 -T 32 --n 1 --trials 3000 "
        "--rate 1/beta --bound lower --toward small"
    )
    [fit] = ran.fits.itertuples()
    assert (fit.axis, fit.algorithm_params, fit.predicted) == ("beta", "{}", -1)
    assert fit.slope == pytest.approx(-1, abs=0.02)
    assert fit.verdict == "tight"
    for flags in ("", "--x beta --rate 1/beta --bound lower --toward small"):
        assert scolab(f"plot out {flags}").status == 0
    assert scolab("fit out/results.csv --x beta --y excess_risk --out again").status == 0
    again = pd.read_csv(ran.folder.with_name("again") / "fits.csv")
    # The table does not say how its points are correlated, so their errors are taken to add.
    assert list(again["slope"]) == pytest.approx([fit.slope])
    assert fit.slope - again["slope_low"][0] == pytest.approx(0.02, abs=0.003)
    assert fit.slope - fit.slope_low < 0.002


def test_a_user_s_unstable_step_is_marked_and_adam_s_bounded_one_is_not():
    def update(w, state, step, h):
        return w - step.eta * step.gradient(w), state

    both = [scolab.Algorithm(update=update, full_batch=True), "adam"]
    job = {"eta": [0.01, 0.5, 2.05], "steps": [200, 3000], "n": 1, "progress": False}
    table = scolab.sweep("lemma20", algorithm=both, **job).results
    unstable = (table["eta"] > 2) & (table["algorithm"] == "algorithm")
    assert list(table["status"] == "diverged") == list(unstable)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("step.gradient(w)", "step.gradeint(w)", "line 6"),
        ("h.scale", "h.scael", "h has no 'scael'"),
        (", state\n", "\n", "must end with `return w, state`"),
        (", state\n", ", (w,)\n", "a state like the one that it got"),
        ("h.scale *", "np.random.rand() *", "step.normal(k)"),
        ("h.scale *", "np.fft.fftshift(np.ones(1)) *", "Numba cannot compile update"),
        ("h.scale *", "np.ones(9)[step.t] *", "line 6"),  # it fails only at the ninth step
        ("step, h)", "step)", "called as update(w, state, step, h)"),
        ("update=update, ", "", "either update= or solve="),
        ("update=update", "update=update, state=lambda w, h: 0 * w", "with its comma"),
        ('"scale": 1.0', '"scale": 1.0, "batch": 2', "'batch' is taken"),
        ("1.0}", '1.0}, ranges={"scale": "0 to 1"}', "an interval such as"),
        ("1.0}", '1.0}, ranges={"scale": "(0, 1)"}', "must lie in (0, 1)"),
        ("algorithm = scolab.Algorithm", "dict", "defines no algorithm"),
    ],
)
def test_an_error_gets_one_message(scolab, tmp_path, old, new, said):
    assert old in FILE
    (tmp_path / "mine.py").write_text(FILE.replace(old, new), "utf-8")
    ran = scolab(f"sweep --construction {JOB} --algorithm mine.py")
    assert (ran.status, said in ran.err) == (2, True), ran.err


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--algorithm adamw", "Did you mean 'adam'"),
        ("--algorithm adam --hyper beta=0.5", "unknown hyperparameter of adam"),
        ("--algorithm sam --hyper rho=1/t", "use step.t"),
        ("--algorithm sam --set rho=1", "Write --hyper rho=1"),
        ("--algorithm sam --hyper d=3", "with --set"),
        ("--algorithm sgd,sgld --rate 1/beta --bound lower", "beta, which sgd lacks"),
        ("--hyper rho=1", "there are none"),
        ("--algorithm adam --hyper beta1=1", "must lie in [0, 1)"),
        ("--algorithm adam --hyper eps=1 --hyper eps=2", "given twice"),
        ("--algorithm adam --hyper momentum=0.9", "a flag of its own"),
        ("--algorithm adam --momentum 0.9", "give --algorithm gd or sgd"),
        ("--algorithm adam --backend spectral", "runs plain GD"),
        ("--algorithm adam --backend cuda", "does not cover adam"),
        ("--algorithm sam --n 4,8,16 --hyper rho=0.01:1:13", "more than 12 algorithms"),
        ("--algorithm missing.py", "scolab new missing.py --kind algorithm"),
    ],
)
def test_a_bad_flag_gets_one_message(scolab, flags, said):
    ran = scolab(f"sweep --construction lemma19 {flags}")
    assert (ran.status, said in ran.err) == (2, True), ran.err


def test_a_reduced_instance_needs_the_algorithm_s_word(scolab, tmp_path):
    line = (
        "sweep --construction lemma14 --n 32 -T 8 --trials 2 --backend reference --algorithm a.py"
    )
    (tmp_path / "a.py").write_text(FILE, "utf-8")
    assert "give it zero_respecting=True" in scolab(line).err
    (tmp_path / "a.py").write_text(FILE.replace("1.0}", "1.0}, zero_respecting=True"), "utf-8")
    assert scolab(line).status == 0


@pytest.mark.parametrize("kind", ["algorithm", "metric"])
def test_a_template_runs_as_it_says(scolab, kind):
    *_, suggested = scolab(f"new mine.py --kind {kind}").out.splitlines()
    ran = scolab(suggested.replace("scolab", "", 1).replace("8:64:4", "4:16:3"))
    assert ran.status == 0, ran.err
    assert "mine" in ran.out.lower()
