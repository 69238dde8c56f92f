"""The public Python interface, and experiments saved as TOML."""

import inspect
import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from support import EXACT_FLOATS, run_python

import scolab as lab
from scolab.runners.commands.new import TEMPLATE
from scolab.runners.options import TOML_KEYS

FLAGS = "lemma19 --n 8,16,32 --horizon 4*n --set d=4*n --batch 1,2 --trials 40 --seed 3"
TOML = """\
construction = "lemma19"
n = [8, 16, 32]
horizon = "4*n"
algorithm = ["gd", "sgd", {name = "sgd", batch = 2}]
trials = 40
seed = 3

[params]
d = "4*n"
"""


@pytest.fixture(scope="module")
def result():
    n = 2 ** np.arange(3, 6)
    return lab.sweep(
        "lemma19", n=n, horizon="4*n", params={"d": "4*n"}, batch=[1, 2], trials=40, seed=3
    )


@pytest.mark.renders
def test_flags_python_and_toml_write_the_same_files(result, sweep, scolab, tmp_path):
    ran = sweep(FLAGS)
    result.save(tmp_path / "python")
    (tmp_path / "job.toml").write_bytes(b"\xef\xbb\xbf" + TOML.replace("\n", "\r\n").encode())
    assert scolab("run job.toml").status == 0
    for name in ("results.csv", "fits.csv", "rates.png"):
        written = {
            (tmp_path / each / name).read_bytes() for each in ("out", "python", "results/job")
        }
        assert len(written) == 1
    pd.testing.assert_frame_equal(result.results, ran.results)
    assert ran.out.startswith(repr(result))


def test_every_option_is_an_argument():
    assert set(inspect.signature(lab.sweep).parameters) == {
        *TOML_KEYS,
        "progress",
        "store",
        "client",
    } - {"scheduler", "workers", "out", "style", "width"}
    with pytest.raises(TypeError, match="unexpected keyword argument 'workers'"):
        lab.sweep("lemma20", workers=2)


def test_a_stored_table_can_be_fitted_again(result):
    stored = pd.read_csv(io.StringIO(result.results.to_csv(index=False)), converters=EXACT_FLOATS)
    fits = lab.fit(stored, axis="n", rate="1/d", bound="lower", toward="large")
    columns = ["algorithm", "algorithm_params", "slope", "slope_low", "slope_high", "provenance"]
    pd.testing.assert_frame_equal(fits[columns], result.fits[columns])
    assert set(fits["verdict"]) == {"tight"}
    assert set(fits["sweep"]) == {"n at η = 0.5, ηT/n = 4"}


@pytest.mark.parametrize(
    ("grid", "axis", "lines"),
    [
        ({"steps": "64,128"}, "n", ["η = 0.5, T = 64", "η = 0.5, T = 128"]),
        ({"horizon": "n,2*n"}, "n", ["η = 0.5, ηT/n = 1", "η = 0.5, ηT/n = 2"]),
        ({"horizon": "n", "eta": "0.5,1"}, "n", ["η = 0.5, ηT/n = 1", "η = 1, ηT/n = 1"]),
        ({"steps": "64,128,256", "n": "4,8"}, "T", ["η = 0.5, n = 4", "η = 0.5, n = 8"]),
        ({"eta": "1/4,1/2,1", "horizon": 8, "n": 4}, "eta", ["n = 4, ηT = 8"]),
    ],
)
def test_fit_finds_the_lines_of_a_grid(grid, axis, lines):
    table = lab.sweep("lemma20", **{"n": "8,16,32"} | grid, algorithm="gd").results
    fits = lab.fit(table.sample(frac=1, random_state=0), axis=axis)
    assert sorted(sweep.partition(" at ")[2] for sweep in fits["sweep"]) == sorted(lines)
    assert set(fits["points"]) == {3}


@pytest.mark.renders
def test_plot_draws_on_the_caller_s_axes_or_on_its_own_figure(result):
    figure = Figure()
    axes = figure.subplots()
    assert lab.plot(result.results, axis="n", rate="1/n + 1/tau", bound="lower", ax=axes) is figure
    legend = [text.get_text() for text in axes.get_legend().get_texts()]
    assert [text.partition(":")[0] for text in legend[:3]] == ["GD", "SGD", "SGD, batch 2"]
    for own in (lab.plot(result.results, axis="n"), result.figure()):
        assert own._repr_png_().startswith(b"\x89PNG")
        assert "SGD, batch 2" in [text.get_text() for text in own.texts]
        own.savefig(pdf := io.BytesIO(), format="pdf")
        assert b"/Type3" not in pdf.getvalue()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: lab.sweep("lemma19", n=[]), "n takes a number"),
        (lambda t: lab.sweep("lemma19", n=8, sampling="one_pass"), 'steps="n"'),
        (lambda t: lab.sweep("lemma19", algorithm={"name": "sgd", "bach": 2}), "'batch'"),
        (lambda t: lab.sweep(np), "scolab.Construction"),
        (lambda t: lab.fit(t, axis="eta"), "only one value"),
        (lambda t: lab.fit(t.drop(columns="stderr"), axis="n"), "no column 'stderr'"),
        (lambda t: lab.fit(pd.concat([t, t]), axis="n"), "a cell twice"),
        (lambda t: lab.plot(t, axis="n", ax=Figure().subplots(2)), "2 were given"),
    ],
)
def test_bad_input_raises_with_the_argument_s_name(result, call, message):
    with pytest.raises(lab.InputError, match=message) as raised:
        call(result.results)
    assert "--" not in str(raised.value)


def test_a_script_needs_no_main_guard_and_writes_nothing(tmp_path):
    script = (
        TEMPLATE.read_text("utf-8") + "print(scolab.sweep(construction, trials=4).fits.shape[0])"
    )
    (tmp_path / "script.py").write_text(script, "utf-8")
    ran = run_python("script.py", cwd=tmp_path)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "2\n", "")
    assert [file.name for file in tmp_path.iterdir()] == ["script.py"]


def test_defining_a_construction_imports_nothing_heavy():
    code = "import scolab, sys; scolab.Construction; print({'numba', 'pandas'} & set(sys.modules))"
    assert run_python("-c", code).stdout == "set()\n"


def test_paths_in_a_toml_file_are_from_its_own_folder(scolab, tmp_path):
    scolab("new study/my.py")
    text = 'construction = "my.py"\nn = 4\ntrials = 2\nout = "here"\nsave-trials = true'
    (tmp_path / "study/job.toml").write_text(text)
    assert scolab("run study/job.toml").status == 0
    assert len(pd.read_csv(tmp_path / "study/here/trials.csv")) == 4


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("trials", "trails", "unknown key 'trails'. Did you mean 'trials'?"),
        ("batch", "bach", "'bach'. Did you mean 'batch'?"),
        ("\nd =", "\ndim =", "parameter 'dim'"),
        ("[params]", "[param]", "'param'. Did you mean 'params'?"),
        ("[params]", "[params]\nthreads = 1", "Move its line above [params]"),
        ('"4*n"\nalg', "4*n\nalg", "line 3"),
        ("seed = 3", "seed = true", "seed takes a number"),
        ("seed = 3", "save_trials = 'yes'", "true or false"),
        ("seed = 3", "T = 8", "Write 'steps'"),
        ('construction = "lemma19"', "", "name a construction"),
    ],
)
def test_a_fault_in_a_toml_file_is_named(scolab, tmp_path, old, new, message):
    (tmp_path / "job.toml").write_text(TOML.replace(old, new))
    ran = scolab("run job.toml")
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert ran.err.startswith("scolab: job.toml: ")
    assert message in ran.err
    assert not (tmp_path / "results").exists()
