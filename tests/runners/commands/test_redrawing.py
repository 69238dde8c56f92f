"""`scolab plot` and `scolab fit`, on clean tables and on those that a spreadsheet has saved."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from scipy.stats import linregress, t

from scolab.runners.engine import placement
from scolab.spreadsheets import read_sheet

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {"n": n, "method": method, "run": run, "risk": 1500 * n**power * RNG.normal(1, 0.03)}
    for method, power in (("Fast", -1), ("Slow", -0.5))
    for n in (10, 100, 1000, 10_000)
    for run in range(8)
)


def through_a_spreadsheet(table):
    saved = table.rename(columns=str.upper).to_csv(
        sep=";", decimal=",", index=False, float_format="%.15G"
    )
    header, *rows = saved.splitlines()
    blank = ";" * (table.shape[1] - 1)
    return "\r\n".join(
        [f"\ufeffMy results{blank}", blank, header, rows[-1], blank, *rows[:-1], ""]
    ).encode()


@pytest.fixture
def fit(scolab, tmp_path):
    def run(table, line):
        content = table if isinstance(table, bytes) else table.to_csv(index=False).encode()
        (tmp_path / "mine.csv").write_bytes(content)
        ran = scolab(f"fit mine.csv --format svg {line}")
        if ran.status == 0:
            ran.fits = pd.read_csv(tmp_path / "results/mine-fit/fits.csv").sort_values("algorithm")
        return ran

    return run


@pytest.mark.renders
def test_plot_draws_the_sweep_s_own_figure_and_runs_nothing(sweep, scolab, monkeypatch):
    folder = sweep("theorem8 --trials 40").folder
    monkeypatch.setattr(placement, "run_batches", None)
    assert scolab("plot out").status == 0
    assert (folder / "plot/rates.png").read_bytes() == (folder / "rates.png").read_bytes()
    table = pd.read_csv(folder / "results.csv")
    (folder / "results.csv").write_bytes(through_a_spreadsheet(table))
    assert scolab("plot out/results.csv --out again --format png").status == 0
    assert (
        np.abs(imread(folder.parent / "again/rates.png") - imread(folder / "rates.png")).max() < 0.1
    )


@pytest.mark.renders
def test_panels_size_and_format(sweep, scolab):
    folder = sweep("lemma19 --n 8:32:3 -T 64:256:3 --trials 20").folder
    assert scolab("plot out --panels 5,2 --size 15.24x7.62cm --format PNG,svg,pdf").status == 0
    assert imread(folder / "plot/rates.png").shape[:2] == (600, 1200)
    drawn = (folder / "plot/rates.svg").read_text("utf-8")
    assert (drawn.count('id="axes_'), "$T$ = 128" in drawn, "$n$ = 16" in drawn) == (2, True, True)
    (folder / "figure.json").unlink()
    listed = scolab("plot out --x T --metric gap --rate 1/n --bound lower --format png").out
    assert listed.count("generalization gap  T") == 3
    assert (folder / "plot/earlier-1/rates.svg").exists()
    for line, message in {
        "--panels 9": "there are 3",
        "--size 2x2": "larger --size",
        "--size big": "WIDTHxHEIGHT",
        "--format gif": "unknown format",
        "--out out": "would be lost",
    }.items():
        assert message in scolab(f"plot out {line}").err


@pytest.mark.parametrize(
    "line",
    [
        "trajectory --construction rare -T 9",
        "ceiling -T 2,3",
        "schedules -T 9 --n 9 --eta 0.1,1 --trials 2",
    ],
)
def test_the_other_commands_figures(scolab, tmp_path, line):
    scolab(f"{line} --out out")
    assert scolab("plot out --format svg").status == 0
    assert (tmp_path / f"out/plot/{line.split()[0]}.svg").exists()


def test_replicates_standard_errors_and_a_spreadsheet_s_copy_agree(fit):
    line = "--x n --y risk --by method --rate 1/n --bound upper --toward large"
    clean = fit(TABLE, line).fits
    assert list(clean["verdict"]) == ["tight", "fails"]
    assert list(clean["slope"]) == pytest.approx([-1, -0.5], abs=0.01)
    means = TABLE.groupby(["method", "n"])["risk"].agg(risk="mean", se="sem", trials="size")
    for other in (through_a_spreadsheet(TABLE), means.reset_index()):
        for column in ("slope", "slope_low", "predicted"):
            assert list(fit(other, line).fits[column]) == pytest.approx(list(clean[column]))


def test_single_values_get_the_interval_of_their_scatter(fit):
    table = TABLE.query("method == 'Slow' and run == 0").rename(columns={"n": "sample_size"})
    ran, line = (
        fit(table, "--x 1 --y risk --rate 1/sqrt(x)"),
        linregress(*np.log(table.iloc[:, [0, 3]]).T.values),
    )
    assert ran.fits["slope_high"][0] == pytest.approx(line.slope + t.ppf(0.975, 2) * line.stderr)
    assert ran.fits["predicted"][0] == -0.5
    assert "scatter" in ran.out


@pytest.mark.parametrize(
    "above",
    [
        "Experiment,March run\nn,risk",
        "Seed,42\n\nDate,12.03.2024\nn,risk",
        "n,risk\n(count),(nats)",
    ],
)
def test_titles_and_units_on_a_table_of_two_columns(fit, above):
    found = fit(f"{above}\n1,8\n2,4\n4,2\n".encode(), "--x n --y risk").fits
    assert (found["slope"][0], found["points"][0]) == pytest.approx((-1, 3))


def test_fit_knows_a_results_table(sweep, fit):
    ran = sweep("lemma19 --n 8:64:4 --horizon 4*n --trials 50")
    found = fit(through_a_spreadsheet(ran.results), "--x n --y excess_risk --rate 1/n").fits
    assert list(found["slope_low"]) == pytest.approx(list(ran.fits["slope_low"]))


@pytest.mark.parametrize(
    ("table", "line", "message"),
    [
        (TABLE, "--x n --y risk", "--by method for"),
        (TABLE, "--x n --y rsk", "Did you mean 'risk'"),
        (TABLE, "--x n --y risk --by method --rate eta/n", "cannot read"),
        (TABLE, "--x n --y risk --by method --rate run", "one value of run"),
        (TABLE.assign(se=0.1), "--x n --y risk --by method", "rows 2 and 3 have the same x"),
        (b"n\trisk\n500\t2\n1.000\t1\n", "--x n --y risk", "may or may not mean 1000"),
        ("n,risk\n10¹,4\n10²,2\n10³,1\n20,1\n".encode(), "--x n --y risk", "is not a number"),
        (b"n,risk\n0,2\n2,\n", "--x n --y risk", "no row can be fitted"),
        (b'n,risk\n1,"2,500"\n2,3\n', "--x n --y risk", "may or may not mean 2500"),
    ],
)
def test_an_ambiguity_or_a_fault_is_named(fit, tmp_path, table, line, message):
    ran = fit(table, line)
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert message in ran.err
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize("size", ["", "--size 4x3"])
def test_users_text_stays_text(fit, tmp_path, size):
    labels = ['=HYPERLINK("x")', r"@a$\frac{$"]
    table = TABLE.replace(dict(zip(["Fast", "Slow"], labels, strict=True)))
    ran = fit(
        table.rename(columns={"risk": "-$r^{$", "n": "+$\\n$"}), f"--x 1 --y 4 --by method {size}"
    )
    assert list(ran.fits["algorithm"]) == [f"'{label}" for label in labels]
    assert (ran.fits["metric"][0], ran.fits["slope"].dtype) == ("'-$r^{$", float)
    sheet = read_sheet((tmp_path / "results/mine-fit/fits.csv").read_bytes())
    assert list(sheet.columns[sheet.find("algorithm")]) == labels


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_toml_file_saved_on_windows(scolab, tmp_path, encoding):
    lines = ["# Größe", 'construction = "rare"', "steps = 4", r'out = "results\new\table\"', ""]
    (tmp_path / "job.toml").write_bytes("\r\n".join(lines).encode(encoding))
    assert scolab("run job.toml").status == 0
    assert (tmp_path / "results/new/table/results.csv").exists()
