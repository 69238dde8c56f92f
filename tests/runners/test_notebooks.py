"""Results in a notebook, and `fit` and `plot` on any DataFrame."""

import nbformat
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from nbclient import NotebookClient
from support import ROOT

import scolab as lab

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {"n": n, "method": method, "seed": seed, "risk": 1.5 * n**power * RNG.normal(1, 0.03)}
    for method, power in (("fast", -1), ("slow", -0.5))
    for n in (10, 100, 1000)
    for seed in range(8)
)
COLUMNS = {"x": "n", "y": "risk", "by": "method"}


def test_a_frame_is_fitted_as_its_file_is(scolab):
    TABLE.to_csv("mine.csv", index=False)
    assert scolab("fit mine.csv --x n --y risk --by method --rate 1/n --format svg").status == 0
    saved, found = pd.read_csv("results/mine-fit/fits.csv"), lab.fit(TABLE, **COLUMNS, rate="1/n")
    assert list(found["verdict"]) == list(saved["verdict"]) == ["agrees", "differs"]
    assert list(found["slope_low"]) == pytest.approx(list(saved["slope_low"]))
    assert list(found["slope"]) == pytest.approx([-1, -0.5], abs=0.02)


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        (TABLE.set_index(["method", "n"]), COLUMNS),
        (TABLE.convert_dtypes().astype({"method": "category"}).iloc[::-1], COLUMNS),
        (TABLE.set_axis([3, 2, 1, 0], axis=1).drop(columns=1), {"x": 3, "y": 0, "by": 2}),
        (TABLE.rename(columns={"method": "a, b"}), COLUMNS | {"by": ["a, b"]}),
        (pd.concat([TABLE, TABLE[:1].assign(risk=np.nan)]), COLUMNS),
        (
            TABLE.groupby(["method", "n"]).agg({"risk": ["mean", "sem"]}),
            COLUMNS | {"y": ("risk", "mean"), "stderr": ("risk", "sem")},
        ),
    ],
    ids=["index", "nullable", "numbered", "comma", "gap", "grouped"],
)
def test_frames_as_people_have_them(table, columns):
    found = lab.fit(table, **columns).sort_values("algorithm")
    assert list(found["slope"]) == pytest.approx(list(lab.fit(TABLE, **COLUMNS)["slope"]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "name the columns of any other with x and y"),
        ({"x": "n"}, "name both columns"),
        ({"x": "n", "y": "rsk"}, "Did you mean 'risk'"),
        ({"x": "n", "y": "risk"}, "method"),
        (COLUMNS | {"axis": "n"}, "Leave out one pair"),
    ],
)
def test_a_frame_that_cannot_be_fitted(options, message):
    with pytest.raises(lab.InputError, match=message):
        lab.fit(TABLE, **options)


def test_plot_takes_any_frame():
    [axes] = lab.plot(TABLE, **COLUMNS, style="icml").axes
    assert (axes.get_ylabel(), len(axes.containers)) == ("risk", 2)


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: lab.sweep("lemma20", steps="64:256:3"), "-1.0"),
        (lambda: lab.sweep("lemma20", steps=64), "ok"),
        (lambda: lab.stability("bassily", algorithm="gd"), "distance"),
        (lambda: lab.trajectory("lemma20", steps=4096), "slope in t"),
        (lambda: lab.verify("lemma20"), "tight"),
    ],
    ids=["sweep", "point", "stability", "trajectory", "verify"],
)
@pytest.mark.renders
def test_a_result_shows_its_figure_and_a_table(make, said):
    page = BeautifulSoup(make()._repr_html_(), "html.parser")
    assert page.img["src"].startswith("data:image/png;base64,iVBOR")
    assert said in page.table.text


def test_users_text_stays_text_in_a_notebook():
    result = lab.sweep("lemma20", steps="64:256:3", rate="1/T", bound="lower")
    result.results["algorithm"] = result.summary = "<b>$1</b>"
    page = BeautifulSoup(result._repr_html_(), "html.parser")
    assert (page.b, page.pre.text) == (None, "<b>$1</b>")


@pytest.mark.slow
def test_the_example_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "src"))
    notebook, bars = nbformat.read(ROOT / "examples/tour.ipynb", as_version=4), []

    class Client(NotebookClient):
        def process_message(self, message, *rest):
            bars.append(message["content"].get("data", {}).get("text/html", ""))
            return super().process_message(message, *rest)

    Client(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any(bar.startswith("<progress value") for bar in bars)
    assert [output for output in outputs if output.get("name") == "stderr"] == []
    shown = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert ("<progress" in shown, shown.count("<img") >= 3) == (False, True)
    assert (tmp_path / "for-the-paper/rates.tex").exists()
