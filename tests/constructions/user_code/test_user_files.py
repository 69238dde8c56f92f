"""A user's own file: it runs, it is cached, an edit is seen, and a fault gets one message."""

import os
import re
import sys
import types

import numpy as np
import pytest
from support import least_squares, run_python

import scolab as lab
from scolab.constructions.user_code.loading import load
from scolab.runners.commands.new import TEMPLATE

SOURCE = TEMPLATE.read_text("utf-8")
SMALL = "--n 4 -T 8 --trials 20"


def edited(*changes):
    source = SOURCE
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert source.count(old) == 1
        source = source.replace(old, new)
    return source


@pytest.mark.slow
def test_the_template_is_short_passes_its_check_and_attains_its_claim(scolab, sweep):
    assert scolab("new my_instance.py").status == 0
    assert len(SOURCE.splitlines()) <= 30
    assert scolab("check my_instance.py").status == 0
    ran = sweep("my_instance.py --algorithm sgd --trials 4000")
    [fit] = ran.fits.itertuples()
    assert (fit.construction, fit.provenance, fit.verdict) == ("my_instance", "user", "tight")
    assert "reconstructed" not in ran.text
    for row in sweep(
        "my_instance.py --algorithm gd --iterate last --n 8 --set d=2,5"
    ).results.itertuples():
        d = int(row.params[-2])
        assert abs(row.excess_risk - d / 16) < 5 * row.stderr < 0.3 * d / 16


def test_new_overwrites_nothing(scolab, tmp_path):
    (tmp_path / "mine.py").write_text("precious")
    assert scolab("new mine.py").status == scolab("new mine").status == 2
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [
        ("mine.py", "precious")
    ]


def test_a_file_and_its_object_give_the_same_numbers(tmp_path):
    file = tmp_path / "any name.py"
    file.write_bytes(b"\xef\xbb\xbf" + SOURCE.replace("\n", "\r\n").encode())
    names = {}
    exec(SOURCE, names)
    tables = [lab.sweep(each, n=4, trials=20).results for each in (file, names["construction"])]
    assert list(tables[0]["excess_risk"]) == list(tables[1]["excess_risk"])


PROBE = """
import scolab
from scolab.constructions.cpu import general, general_compiler
risk = scolab.sweep("my.py", n=4, trials=5, algorithm="gd", backend="cpu").results["excess_risk"][0]
[oracle] = general_compiler._oracles.values()
[shapes] = oracle._fixed
stepping = general_compiler._compiled(oracle, general.advance, (shapes[0], *shapes))
kernels = stepping, general_compiler._compiled(oracle, general.mean_losses)
print(risk, sum(sum(kernel._dispatcher.stats.cache_hits.values()) for kernel in kernels))
"""


@pytest.mark.slow
def test_a_file_is_cached_on_disk_and_an_edit_to_its_helper_is_seen(tmp_path):
    def probe():
        ran = run_python("-c", PROBE, cwd=tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
        assert (ran.returncode, ran.stderr) == (0, "")
        return ran.stdout.split()

    source = edited("import scolab", "import scolab, helper", "w - z\n", "w - helper.scaled(z)\n")
    (tmp_path / "my.py").write_text(source, "utf-8")
    helper = tmp_path / "helper.py"
    helper.write_text("SCALE = 1.0\ndef scaled(z):\n    return SCALE * z\n")
    risk, hits = probe()
    assert hits == "0"
    assert probe() == [risk, "2"]

    before = helper.stat()
    helper.write_text(helper.read_text().replace("1.0", "2.0"))
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert float(probe()[0]) == pytest.approx(4 * float(risk))


def test_a_notebook_s_change_to_an_array_is_seen():
    target = np.array([1.0, 0.0])
    construction = lab.Construction(
        loss=lambda w, z, p: np.sum((w - target) ** 2) / 2,
        gradient=lambda w, z, p: w - target,
        start=lambda data, p: [0, 0],
        minimum_risk=0,
    )

    def risk():
        return lab.sweep(construction, steps=2, iterate="last").results["excess_risk"][0]

    assert risk() == 1 / 32
    target[0] = 2.0
    assert risk() == 4 / 32


def test_parameters_of_every_kind_reach_compiled_code():
    def curvature(p):
        return (p.L if p.shape == "steep" else 1.0) / p.k

    construction = lab.Construction(
        loss=lambda w, z, p: curvature(p) * w**2 / 2,  # an array of one number
        gradient=lambda w, z, p: [curvature(p) * w[0]],
        start=lambda data, p: 1 + p.shift,
        minimiser=lambda p: 0,
        parameters={"L": 3.0, "k": lambda p: 2 * p.n, "shape": ("flat", "steep"), "shift": 0.0},
    )
    params = {"shape": "flat,steep", "shift": [-3, 0]}
    table = lab.sweep(construction, eta=1, steps=1, n=2, params=params, iterate="last").results
    expected = [c * (w * (1 - c)) ** 2 / 2 for c in (1 / 4, 3 / 4) for w in (-2, 1)]
    assert list(table["excess_risk"]) == pytest.approx(expected)


@pytest.mark.slow
def test_an_estimated_risk_is_unbiased_and_its_noise_is_in_the_error_bars():
    def row(construction, **options):
        return lab.sweep(construction, n=4, steps=8, algorithm="sgd", **options).results.iloc[0]

    closed = row(least_squares())
    rough, fine = (row(least_squares(risk=None), test_samples=count) for count in (1, 256))
    assert (closed["test_samples"], rough["test_samples"]) == (0, 1)
    assert rough["stderr"] > 2 * fine["stderr"] > 1.9 * closed["stderr"]
    for estimate in (rough, fine):
        assert abs(estimate["excess_risk"] - closed["excess_risk"]) < 5 * estimate["stderr"]


GRADIENT = "    return w - z\n"
FAULTS = {
    "syntax": ((GRADIENT, "    return w - \n"), "invalid syntax", "return w -"),
    "import": (("import scolab", "import scolab, nmupy"), "No module named", "nmupy"),
    "a misspelt field": (("minimiser=", "minimizer="), "'minimizer'", "scolab.Construction("),
    "a typo in a name": ((GRADIENT, "    return w - zz\n"), "NameError", "w - zz"),
    "p.m": ((GRADIENT, "    return w / p.m\n"), "It has eta, steps, T, n, tau, d", "w / p.m"),
    "a seed of its own": (
        ("rng.normal", "np.random.default_rng(0).normal"),
        "the same samples",
        "",
    ),
    "a negative power, later": (
        (GRADIENT, "    return w - z if w[0] >= 0 else w * p.T**-p.n\n"),
        "2.0**-k",
        "",
    ),
    "changes w": ((GRADIENT, "    w -= z\n    return w\n"), "w.copy()", "w -= z"),
    "no return": ((GRADIENT, "    w - z\n"), "is its `return` missing?", ""),
    "a short gradient": ((GRADIENT, "    return (w - z)[1:]\n"), "(4,), but", ""),
    "a column": ((GRADIENT, "    return (w - z)[:, None]\n"), "shape (4, 1)", ""),
    "a vector loss": (("np.sum((w - z) ** 2)", "(w - z) ** 2"), "one number", ""),
    "one sample only": (("(count, p.d))", "p.d + 1)"), "`count` samples", ""),
    "np.random": (("rng.normal", "np.random.normal"), "not from np.random", ""),
    "arguments": (("lambda data, p:", "lambda p:"), "start(data, p)", ""),
    "no minimum": (("    minimiser=lambda p: np.zeros(p.d),\n", ""), "minimum_risk=", ""),
    "lengths": (("lambda p: np.zeros(p.d)", "lambda p: [0]"), "the same length", ""),
    "a taken name": (('{"d": 4}', '{"d": 4, "T": 1}'), "'T' is taken", ""),
    "a bad rate": (('"d/n"', '"k/n"'), "my's claim: --rate: cannot read", ""),
    "a bad grid": (('"horizon"', '"horizn"'), "Did you mean 'horizon'?", ""),
    "a formula for a name": (("loss=loss,", "loss=loss, name='=1+1',"), "cannot be called", ""),
    "nothing defined": (("construction = scolab.", "scolab."), "defines no construction", ""),
    "a negative power": ((GRADIENT, "    return w * 2**-p.n - z\n"), "2.0**-k", "def gradient"),
    "a set": (
        (
            "import scolab",
            "import scolab\nTABLE = {1.0}",
            GRADIENT,
            "    return len(TABLE) * w\n",
        ),
        "Numba cannot compile gradient: TABLE is not a number",
        "len(TABLE) * w",
    ),
    "a shape that goes wrong later": (
        (GRADIENT, "    return (w - z)[: 4 if w[0] >= 0 else 2]\n"),
        "it gave shape (2,)",
        "",
    ),
    "an index that goes wrong later": (
        (GRADIENT, "    return w - z + 0 * z[0 if w[0] >= 0 else 9]\n"),
        "IndexError",
        "z[0 if",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_gets_one_short_message_with_the_user_s_line(scolab, tmp_path, fault):
    changes, message, line = FAULTS[fault]
    source = edited(*changes)
    (tmp_path / "my.py").write_text(source, "utf-8")
    ran = scolab(f"sweep --construction my.py {SMALL}")
    assert (ran.status, ran.out) == (2, "")
    assert message in ran.err
    assert len(ran.err) < 500
    assert not list(tmp_path.rglob("*.csv"))
    if line:
        number = int(re.search(r"my\.py, line (\d+):\n", ran.err)[1])
        assert line in source.splitlines()[number - 1]
        assert line in ran.err


def test_what_numba_cannot_compile_runs_as_the_message_says(scolab, sweep, tmp_path):
    helper = "import scolab\ndef pull(w, z):\n    return np.tensordot(w, 1.0, 0) - z\n"
    source = edited(GRADIENT, "    return pull(w, z)\n", "import scolab\n", helper)
    (tmp_path / "hard.py").write_text(source, "utf-8")
    (tmp_path / "easy.py").write_text(SOURCE, "utf-8")
    refused = scolab(f"sweep --construction hard.py {SMALL}").err
    assert "line 7:\n    return np.tensordot" in refused
    assert "--backend reference" in refused
    slow = sweep(f"hard.py {SMALL} --backend reference").results["excess_risk"]
    assert list(slow) == pytest.approx(list(sweep(f"easy.py {SMALL}").results["excess_risk"]))


def test_a_file_named_like_a_built_in_is_not_taken_for_it(sweep, scolab, tmp_path):
    (tmp_path / "lemma19.py").write_text(SOURCE, "utf-8")
    assert set(sweep(f"lemma19.py {SMALL}").results["construction"]) == {"my_lemma19"}
    assert "needs a sparse_gradient" in scolab("sweep --construction lemma19.py --backend cuda").err


@pytest.mark.parametrize(
    ("flags", "points"),
    [
        ("--eta 1", [(1, 4 * n, n) for n in (8, 16, 32, 64, 128)]),
        ("--n 4,8", [(0.5, 32, 4), (0.5, 64, 8)]),
        ("-T 2,3", [(0.5, 2, 64), (0.5, 3, 64)]),
        ("--regime small_horizon --n 16", [(0.5, 8, 16)]),
    ],
)
def test_the_file_s_grid_fills_in_what_the_flags_leave_out(sweep, tmp_path, flags, points):
    (tmp_path / "my.py").write_text(SOURCE, "utf-8")
    table = sweep(f"my.py --algorithm sgd --trials 2 {flags}").results
    assert list(zip(table["eta"], table["steps"], table["n"], strict=True)) == points


def test_a_user_s_divergence_is_reported(sweep, tmp_path):
    (tmp_path / "my.py").write_text(SOURCE, "utf-8")
    ran = sweep("my.py --eta 1.5,2,2.01,2.5 --n 4 -T 100 --trials 5 --algorithm gd")
    assert list(ran.results["status"]) == ["ok", "ok", "diverged", "diverged"]
    assert "some steps exceed 2/L" in ran.text


def test_a_file_gets_its_own_neighbour_whatever_was_imported_before(tmp_path, monkeypatch):
    imported = types.ModuleType("helper")
    imported.__file__, imported.D = str(tmp_path / "elsewhere/helper.py"), 9
    monkeypatch.setitem(sys.modules, "helper", imported)
    source = edited("import scolab", "import scolab, helper", '{"d": 4}', '{"d": helper.D}')
    (tmp_path / "my.py").write_text(source, "utf-8")
    for d in (2, 3):
        (tmp_path / "helper.py").write_text(f"D = {d}")
        assert load(tmp_path / "my.py").construction.parameters == {"d": d}
    assert sys.modules["helper"] is imported


def test_a_mean_of_equal_gradients_lands_on_a_kink():
    construction = least_squares(
        loss=lambda w, z, p: abs(w[0]),
        gradient=lambda w, z, p: np.sign(w),
        start=lambda data, p: np.eye(p.d)[0],
        risk=lambda w, p: abs(w[0]),
        minimiser=lambda p: np.zeros(p.d),
    )
    options = {"eta": 0.25, "steps": 15, "n": [6, 7, 10], "batch": 6, "iterate": "last"}
    assert set(lab.sweep(construction, **options, trials=5).results["excess_risk"]) == {0}


def test_a_risk_lost_in_its_estimate_s_noise_gets_no_verdict():
    construction = least_squares(risk=None, sample=noisy, minimiser=None, minimum_risk=0.5)
    options = {"n": [2**12, 2**13, 2**14], "steps": "n", "eta": 0.01, "algorithm": "sgd"}
    claim = {"rate": "1/n", "bound": "upper", "toward": "large"}
    result = lab.sweep(construction, **options, **claim, trials=30, test_samples=16)
    assert "noise" in set(result.results["status"])
    assert list(result.fits["verdict"]) == ["inconclusive"]


def noisy(rng, count, p):
    x, y = least_squares().sample(rng, count, p)
    return x, y + rng.normal(size=count)


@pytest.mark.slow
def test_a_constrained_problem_is_projected_and_checked_within_its_ball():
    construction = lab.Construction(
        loss=lambda w, z, p: -p.D * w[0] * z,
        gradient=lambda w, z, p: np.full(1, -p.D * z),
        sample=lambda rng, count, p: rng.random(count),
        start=lambda data, p: [0],
        risk=lambda w, p: -p.D * w[0] / 2,
        minimiser=lambda p: [p.d],
        radius=lambda p: p.d,
        parameters={"D": lambda p: min(1, p.tau / p.n), "d": 2},
    )
    assert "fails" not in set(lab.check(construction)["verdict"])
    options = {"n": 8, "steps": 256, "algorithm": "gd", "iterate": "last", "trials": 3}
    table = lab.sweep(construction, **options, radius=["none", "min(d, 3)/2"]).results
    assert list(table["excess_risk"]) == pytest.approx([0, 0.5])
