"""`scolab fit` on what researchers' tools write, and on tables that can be read in two ways."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
from support import ROOT

import scolab as lab
from scolab.analysis.bounds import TypedClaim
from scolab.analysis.curves import fits_table
from scolab.analysis.figures.rates import rates_figure
from scolab.analysis.reading.any_table import Choice, section_of
from scolab.spreadsheets import decoded, read_sheet

SAMPLES = ROOT / "tests/data/tables"
N = [16, 64, 256, 1024]
INTERVAL = ["slope_low", "slope_high"]


def section(table, x="n", y="err", separator=None, **choices):
    text = table if isinstance(table, str) else table.to_csv(index=False)
    sheet = read_sheet(text.encode(), separator, (x, y))
    choice = Choice(x, y, choices.get("stderr"), choices.get("by"), TypedClaim.among(choices))
    return section_of(sheet, choice, "mine.csv")


def fits(*args, **kwargs):
    return fits_table([section(*args, **kwargs)])


def rows(form):
    """Write a row for each n, in which err is 1/n and gap is 1/√n."""
    return "".join(form.format(n=n, err=1 / n, gap=n**-0.5) + "\n" for n in N)


@pytest.fixture
def fit(scolab, tmp_path):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)

    def run(line):
        ran = scolab(f"fit {line} --format svg --out fitted")
        ran.text = " ".join((ran.out + ran.err).split())
        if ran.status == 0:
            ran.fits = pd.read_csv(tmp_path / "fitted/fits.csv")
        return ran

    return run


@pytest.mark.parametrize(
    ("line", "slopes", "said"),
    [
        ("hash-header.txt --x n --y err", [-1], "-1.000"),
        ("note-with-numbers.csv --x n --y risk", [-1.001], "-1.001"),
        ("two-sem-columns.csv --x 1 --y 4", [-0.575], "[-0.659, -0.491]"),
        ("two-versions.csv --x n --y excess_risk", [-0.953, -0.859], "version dda62edf"),
        ("two-versions.csv --x n --y excess_risk --by algorithm", [-0.953, -0.859], "46102538"),
        ("diverged-row.csv --x eta --y excess_risk --by algorithm", [-1.202], "1 diverged"),
        ("diverged-row.csv --x eta --y excess_risk --stderr none", [-1.202], "1 diverged"),
        ("diverged-row.csv --x eta --y excess_risk", [-1.202], "1 diverged"),
        ("rows-pasted-twice.csv --x n --y err", [-1.040], "[-1.429, -0.650]"),
        ("step-zero.csv --x Step --y Value", [-0.5], "left out: 1 row with Step ≤ 0 (row 2)"),
        ("thirteen-curves.csv --x epoch --y loss --by model", [-1] * 13, "m13"),
        ("d-exponent.txt --x n --y err", [-1], "-1.000"),
    ],
)
def test_a_sample_gives_its_slopes(fit, line, slopes, said):
    ran = fit(line)
    assert list(ran.fits["slope"]) == pytest.approx(slopes, abs=6e-4)
    assert said in ran.text


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("unquoted-decimal-comma.csv --x n --y risk", "decimal commas"),
        ("column-called-x.csv --x flops --y loss --rate 1/x", "write flops or column_1"),
        ("two-settings.csv --x n --y risk --by method", "--by method,lr for"),
        ("d-exponent.txt --x n --y err --separator colon", "Choose from: tab"),
    ],
)
def test_an_ambiguous_sample_is_refused_with_its_fix(fit, line, said):
    ran = fit(line)
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert said in ran.err


@pytest.mark.parametrize("sign", ["#", "# ", "%", "% ", "//", "// ", "## "])
@pytest.mark.parametrize("separator", [" ", ",", "\t", ";", ", "])
@pytest.mark.parametrize("between_names", [None, " ", ", "])
def test_a_header_behind_a_comment_sign(sign, separator, between_names):
    file, n = io.StringIO(), np.array(N)
    names = (between_names or separator).join(["n", "err", "gap"])
    for run, factor in enumerate([0.9, 1.0, 1.1]):
        header = f'Made by hand\nthe 5" disk, run {run}\n{names}\nall in nats'
        table = np.column_stack([n, factor / n, n**-0.5])
        np.savetxt(file, table, delimiter=separator, header=header, comments=sign)
    [curve] = section(file.getvalue()).curves
    assert list(curve.points["y"]) == pytest.approx(list(1 / n))
    assert set(curve.points["trials"]) == {3}


@pytest.mark.parametrize(
    "text",
    [
        "# columns: n err gap\n" + rows("{n} {err} {gap}"),
        "# n  time (s)  err\n# -- -- --\n" + rows("{n} {gap} {err}"),
        "# n err\n" + rows("  {n}\t {err} # fine"),
        "# n,err\n#8,5\n" + rows("{n},{err}"),
        "# a comment, with commas\nn,err\n" + rows("{n},{err}") + "% the end, at last\n",
        "#,n,err\n" + rows("{n},{n},{err}"),
        "name,n,err\n" + rows("#{n},{n},{err}"),
        "# n err gap\n" + rows("{n} {err} {gap}") + "# n gap err\n" + rows("{n} {gap} {err}"),
        '"n" "err"\n' + rows('"{n}0" {n} {err}'),
        "n,err,note\n" + rows("{n},{err},8 of 9; see 3 | 4"),
        "n;err;note\n" + rows("{n};{err};1, 2, 3 or 4").replace(".", ","),
        "# 1:n 2:err\n" + rows("{n} {err}"),
        "Two words\n# N Err\n" + rows("{n} {err}"),
        "# n,err,note\n" + rows("{n},{err},8 x 20 x 3 x 4"),
        "| n | err |\n|---|---|\n" + rows("| {n} | {err} |"),
        "    n err\n" + rows("{n}0 {n} {err}"),
        '"n","err","m"\n' + rows('"{n}0",{n},{err},"gd"'),
        "n err note\n" + rows("{n} {err}").replace("\n", " first\n", 1),
        "n,err,State\n" + rows("{n},{err},finished") + "4096,7,crashed\n",
        "".join(
            f"% Experiment {k}\n% n err\n" + rows("{n} {err}") + f"% time: {k} s\n" for k in "123"
        ),
        "n err\n" + rows("{n} {err}").replace(".", ","),
        "n\tspare\terr\n" + rows("{n}\t\t{err}"),
        "n,err\n" + rows("{n},{err}") + "Mean,0.02\n",
        "time,n,err\n" + rows("{gap},{n},{err}") + "Total,1360,0.083\n",
    ],
)
def test_a_layout_keeps_each_name_over_its_column(text):
    [curve] = section(text).curves
    assert list(curve.points["y"]) == [1 / n for n in N]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n err\n" + rows("{n} {err} {gap}"), "3 values, and the table has 2 columns"),
        ("# n err\n" + rows("{n} {err} {gap}"), "Give the column's number"),
        ("n mean gap err\n" + rows("{n} {gap} {err}"), "header has 4 words"),
        ("# n err\n" + rows("{n} {err}") + "# n gap\n" + rows("{n} {gap}"), "other columns"),
        ("n,err\n1,8,25\n2,4,12\n3,2,6\n", "decimal commas"),
        ("n,err,note\n16,0,0625\n64,0,0156\n", "0,0625, which may be one number or two"),
        ("n,err\n1,5,8,25\n2,5,4,12\n", "decimal commas"),
        ("# n,err\n16,8,25\n64,4,12\n", "decimal commas"),
        ("n  gap err\n16 0.2 0.1\n64     0.3\n99 0.1 0.1\n", "row 3 has a blank"),
        ("16,1 000\n32,2 000\n", "--separator comma or --separator space"),
    ],
)
def test_a_layout_that_would_move_a_column_is_refused(text, message):
    with pytest.raises(lab.InputError, match=message):
        section(text)


def test_the_separator_can_be_given():
    text = "16,1 000\n32,2 000\n64,4 000\n"
    assert fits(text, "1", "2", "comma")["slope"][0] == pytest.approx(1)
    assert fits("sep=,\n" + text, "1", "2")["slope"][0] == pytest.approx(1)


def test_fortran_exponents():
    cells = ["1.5D-02", "1.5d+2", "-.25Q1", "1D-3", "1.0-100", "0.25+101", "1.D0", "-Infinity"]
    sheet = read_sheet(("a b\n" + "".join(f"1 {cell}\n" for cell in cells)).encode())
    assert list(sheet.numbers(1)) == [0.015, 150, -2.5, 0.001, 1e-100, 2.5e100, 1, -np.inf]


def test_a_lightning_log():
    text = "epoch,lr,step,train_loss,val_loss\n0,,0,1.0,\n" + rows(
        ",0.1,{n},,\n{n},,{n},{err},\n{n},,{n},,{gap}"
    )
    for x in ("step", "epoch"):
        train, validation = (fits(text, x, y).iloc[0] for y in ("train_loss", "val_loss"))
        assert (train["slope"], validation["slope"]) == pytest.approx((-1, -0.5))
        assert "8 rows with no number for train_loss" in train["note"]
        assert f"1 row with {x} ≤ 0" in train["note"]


def test_an_export_of_weights_and_biases():
    names = [f"{run} - loss{end}" for run in ("red-1", "blue-2") for end in ("", "__MIN", "__MAX")]
    text = ",".join(f'"{name}"' for name in ["Step", *names]) + "\n"
    text += rows('"{n}","{err}","{err}","{err}","","",""\n"{n}0","","","","{gap}","{gap}","{gap}"')
    found = fits(text, "Step", "loss", rate="1/Step")
    assert dict(zip(found["algorithm"], found["slope"], strict=True)) == pytest.approx(
        {"red-1": -1, "blue-2": -0.5}
    )
    assert fits(text, "Step", "blue-2 - loss")["slope"][0] == pytest.approx(-0.5)


def test_rows_that_cannot_be_fitted_are_counted():
    bad = "-1,1\n,1\ninf,1\n8,nan\n8,inf\n8,OOM\n8,#DIV/0!\n8,*****\n4,-1\n"
    [found] = fits("n,err\n" + rows("{n},{err}") + bad).to_dict("records")
    assert (found["slope"], found["points"]) == pytest.approx((-1, 4))
    for count in ("1 negative", "1 row with n ≤ 0 (row 6)", "4 rows with no number for err"):
        assert count in found["note"]
    emptied = section("m,n,err\n" + rows("a,{n},{err}\nb,{n},"), by="m")
    assert "no curve for b; left out: 4 rows" in emptied.method


def test_copies_are_left_out_and_ties_are_kept():
    rng = np.random.default_rng(0)
    runs = [pd.DataFrame({"n": N, "err": rng.normal(1, 0.1, 4) / N}) for _ in range(3)]
    clean = fits(pd.concat(runs))
    for pasted, count in ((runs * 2, 12), ([*runs, runs[1]], 4)):
        found = fits(pd.concat(pasted, ignore_index=True).to_csv())
        pd.testing.assert_frame_equal(found[INTERVAL], clean[INTERVAL])
        assert f"{count} duplicate rows" in found["note"][0]
    counts = pd.DataFrame({"n": N * 50, "err": rng.poisson(2, 200)})
    [curve] = section(counts).curves
    assert list(curve.points["y"]) == list(counts.groupby("n")["err"].mean())
    assert "kept as replicates" in curve.notes[-1]


@pytest.mark.parametrize(
    ("header", "column"),
    [
        ("n,err,se,gap,se", 3),
        ("n,gap,sem,err,sem.1", 5),
        ("n,err,gap,gap_se,err_se", 5),
        ("n,err,gap,SE (err),SE (gap)", 4),
        ("n,gap,err,std,sem", 5),
        ("n,err,gap,gap_se,other", None),
        ("n,err,std,gap,other", None),
        (",gap,,err,\nn,mean,sem,mean,sem", 5),
    ],
)
def test_a_metric_gets_its_own_standard_errors(header, column):
    text = header + "\n" + rows("{n},0.5,0.03,0.2,0.01")
    y = "err mean" if "\n" in header else "err"
    given = fits(text, y=y, stderr=str(column or "none"))
    pd.testing.assert_frame_equal(fits(text, y=y), given)


@pytest.mark.parametrize(
    "header", ["n,err,gap,se", "n,gap,se,err", "n,err,se,sem", "n,err,v_se,gap"]
)
def test_a_doubtful_column_of_errors_is_not_guessed(header):
    with pytest.raises(lab.InputError, match="Give --stderr with its number"):
        section(header + "\n" + rows("{n},{err},{gap},0.002"))


def test_a_standard_deviation_is_named_as_one():
    text = "n,err,err_std\n" + rows("{n},{err},0.0001")
    assert "err_std is not used" in section(text).method
    assert "too wide" in section(text, stderr="err_std").method


@pytest.mark.parametrize(
    ("names", "rate", "expected"),
    [
        ("n,N", "1/n", -1),
        ("n,N", "1/N", -0.5),
        ("N,n", "1/N", -1),
        ("T,t", "1/T", -1),
        ("T,t", "1/(T*t)", -1.5),
        ("steps,other", "1/T", -1),
        ("steps,T", "1/steps", -1),
        ("steps,T", "1/T", "write column_2 or steps"),
        ("a,x", "1/column_2", -0.5),
        ("a,X", "1/x", "x is ambiguous"),
        ("x,a", "1/x", -1),
        ("Lr,LR", "lr", "lr is ambiguous"),
        ("eta,η", "η", "η is ambiguous"),
        ("tau,a", "1/tau", -1),
        ("T,eta", "1/tau", -1.5),
        ("a,exp", "exp(log(a))", 1),
    ],
)
def test_a_name_in_a_rate_means_one_column(names, rate, expected):
    text = f"{names},err\n" + "".join(f"{n},{n**0.5},{1 / n}\n" for n in N)
    if isinstance(expected, str):
        with pytest.raises(lab.InputError, match=expected):
            section(text, "1", rate=rate)
    else:
        assert fits(text, "1", rate=rate)["predicted"][0] == pytest.approx(expected)


def test_tau_is_ambiguous_beside_its_factors():
    with pytest.raises(lab.InputError, match="column 'tau' or eta times steps"):
        section("n,eta,steps,tau,err\n" + rows("{n},1,{n},3,{err}"), rate="1/tau")


@pytest.mark.parametrize(
    ("text", "by"),
    [
        ("m,lr,b,n,err\n" + rows("a,1,1,{n},1\na,2,1,{n},2\na,2,2,{n},3\nb,1,1,{n},4"), "lr,b"),
        ("m,lr,n,err\n" + rows("a,{err},{n},1\na,{gap}1,{n},2"), "lr"),
        ("m,run,n,err\n" + rows("a,adam,{n},1\na,sgd,{n},2"), "run"),
        ("m,kind,n,err\n" + rows("a,adam,{n},1\na,sgd,{n}0,2"), "kind"),
        ("".join(f"# lr = {k}\n# m n err\n" + rows(f"a {{n}} {k}") for k in (1, 2)), "comment"),
    ],
)
def test_a_second_setting_is_not_pooled_unasked(text, by):
    with pytest.raises(lab.InputError, match=f"--by m,{by} for a curve of each, or --by m,none"):
        section(text, by="m")
    assert len(section(text, by=f"m,{by}").curves) > len(section(text, by="m,none").curves)


@pytest.mark.parametrize(("name", "values"), [("random_seed", "78"), ("run_id", "ab")])
def test_a_counter_of_replicates_is_no_setting(name, values):
    text = f"m,{name},n,err\n" + rows(f"a,{values[0]},{{n}},1\na,{values[1]},{{n}},2")
    assert set(section(text, by="m").curves[0].points["trials"]) == {2}


def test_versions_and_back_ends_are_kept_apart(scolab, tmp_path):
    table = pd.read_csv(SAMPLES / "two-versions.csv")
    back_ends = table.drop(columns="version").assign(backend=["cpu", "reference"] * 3)
    for each in (table, table.assign(seed=0), back_ends):
        assert list(lab.fit(each, axis="n")["slope"]) == pytest.approx([-0.953, -0.859], abs=1e-3)
    # Here no cell is in both versions, so only the column tells them apart.
    disjoint = table.assign(n=table["n"] * ([1, 8] * 3))
    assert list(lab.fit(disjoint, axis="n")["points"]) == [3, 3]
    assert list(fits(disjoint, y="excess_risk", stderr="stderr")["points"]) == [3, 3]
    assert list(lab.fit(disjoint.drop(columns="version"), axis="n")["points"]) != [3, 3]
    assert (
        scolab(f"plot {shutil.copy(SAMPLES / 'two-versions.csv', 'two.csv')}").out.count(
            ", version"
        )
        == 2
    )


def test_a_status_bears_only_on_what_it_judged():
    table = pd.read_csv(SAMPLES / "diverged-row.csv").assign(gap=1.0)
    for status, points in (("diverged", [3, 3]), ("roundoff", [3, 4])):
        marked = table.replace({"diverged": status})
        found = [
            fits(marked, "eta", y, by="algorithm")["points"][0] for y in ("excess_risk", "gap")
        ]
        assert found == points


@pytest.mark.slow
def test_checkpoints_get_an_interval_that_holds_under_their_correlation(scolab, fit, tmp_path):
    scolab("trajectory --construction lemma19 --algorithm sgd --n 8 -T 64 --trials 40 --out run")
    ran = fit("run/trajectory.csv --x step --y excess_risk")
    assert "Checkpoints of one run are not independent" in ran.text
    table = pd.read_csv(tmp_path / "run/trajectory.csv")
    centred = np.log(table["step"]) - np.log(table["step"]).mean()
    errors = table["excess_risk_stderr"] / table["excess_risk"]
    worst = (centred.abs() * errors).sum() / (centred**2).sum()
    assert ran.fits["slope_high"][0] - ran.fits["slope"][0] == pytest.approx(2.023 * worst, 1e-3)
    assert fits(table, "step", "excess_risk", stderr="none")[INTERVAL].isna().all(axis=None)
    with pytest.raises(lab.InputError, match="checkpoints of runs"):
        lab.fit(table, axis="step")


def test_of_the_schedules_only_the_chosen_runs_have_a_course(scolab, fit):
    scolab("schedules -T 40 --n 9 --eta 0.1,1 --trials 3 --set loss=logistic --out run")
    notes = fit("run/schedules.csv --x step --y training_risk --by schedule").fits["note"]
    assert [("not chosen" in note, "not independent" in note) for note in notes] == [
        (True,) * 2
    ] * 3


@pytest.mark.parametrize("count", [13, 40])
def test_every_curve_of_many_is_in_the_figure(count):
    text = "m,n,err\n" + "".join(rows(f"m{k},{{n}},{{err}}") for k in range(count))
    figure = rates_figure([section(text, by="m")])
    legends = [[text.get_text() for text in axes.get_legend().texts] for axes in figure.axes]
    assert max(map(len, legends)) <= 8
    assert [entry.split()[:2] for legend in legends for entry in legend] == [
        [f"({k + 1})", "−1.000"] for k in range(count)
    ]
    assert f"({count}) m{count - 1}" in [text.get_text() for text in figure.texts]


@pytest.mark.parametrize(
    "text", ["", "é", "n\r€ – í\r", "Größe,ÿ\n1,2\n", "<?xml encoding='koi8-r'?>é"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_bytes_become_the_text_that_was_saved(text, encoding, caplog):
    text = text or ("a" if "16" in encoding else "")
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    assert decoded((mark + text).encode(encoding)) == text
    assert not caplog.records


def test_a_byte_that_windows_1252_lacks_spoils_no_letter_or_digit():
    assert decoded(b"caf\xe9\x81,1.5\x9d") == "café\ufffd,1.5\ufffd"
