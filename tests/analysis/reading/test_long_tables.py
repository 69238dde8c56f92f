"""An irregular line means the same deep in a long file as it does near the top of a short one."""

import numpy as np
import pandas as pd
import pytest

import scolab as lab
from scolab.analysis.curves import fits_table
from scolab.analysis.reading.any_table import Choice, section_of
from scolab.spreadsheets import read_sheet, sheet_of
from scolab.spreadsheets.separators import rows_of

ROWS, DEEP = 4000, 3000


def log(form="{step},{loss}", header="step,loss", deep=None, end="\n"):
    """Write a log in which loss is 1/step. The text `deep` goes in as line DEEP."""
    lines = [header, *(form.format(step=step, loss=1 / step) for step in range(1, ROWS + 1))]
    lines[DEEP - 1 : DEEP - 1] = [] if deep is None else [deep]
    return "\n".join(lines) + end


def fitted(text, x="step", y="loss", by=None):
    section = section_of(read_sheet(text.encode(), None, (x, y)), Choice(x, y, by=by), "log.csv")
    return fits_table([section]).iloc[0]


@pytest.mark.parametrize(
    ("form", "separator"),
    [
        ("{step},{loss}", ","),
        ('"{step}","{loss}","a ""b"", c",""', ","),
        ("run, {step}, {loss},,\r", ","),
        ("{step};{loss:.9e}", ";"),
        ("{step}\t\t{loss}", "\t"),
        ("  {step:8}  {loss:.8f} ", " "),
    ],
)
def test_ordinary_lines_are_not_split_one_by_one_and_give_the_same_cells(form, separator):
    text = log(form, header="")
    assert len(list(rows_of(text, separator, abridged=True))) < ROWS / 3
    sheet, rows = read_sheet(text.encode(), separator), list(rows_of(text, separator))
    assert list(zip(*sheet.columns, strict=True)) == [tuple(filter(None, r.cells)) for r in rows]
    assert list(sheet.lines) == [row.line for row in rows]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (log(deep="step,accuracy"), f"row {DEEP} names other columns"),
        (log(deep="# step,accuracy"), f"row {DEEP} names other columns"),
        (log(deep="5000,0,25"), f"row {DEEP} has 3 values, and the table has 2 columns"),
        (log("{step},{loss},", deep="5000,0,25"), f"row {DEEP} has 3 values"),
        (log(deep="5000,0.2x"), f"row {DEEP}, column loss: '0.2x' is not a number"),
        (log("{step}\t{loss:.0f}", "step\tloss", "5000\t1,234"), f"row {DEEP}.*may or may not"),
        (log("{step:4} 1 {loss:.4f}", "step a loss", "5000   0.0002"), f"row {DEEP} has a blank"),
    ],
    ids=range(7),
)
def test_a_line_that_would_move_or_change_a_value_is_refused(text, message):
    with pytest.raises(lab.InputError, match=message):
        fitted(text)


@pytest.mark.parametrize(
    ("text", "points", "note"),
    [
        (log(deep="5000,OOM"), ROWS, f"1 row with no number for loss (row {DEEP})"),
        (log(deep="5000,nan"), ROWS, f"1 row with no number for loss (row {DEEP})"),
        (log(deep="step,loss\n\n# resumed\n0,1"), ROWS, f"step ≤ 0 (row {DEEP + 3})"),
        (log(end="\n40"), ROWS, f"1 row with no number for loss (row {ROWS + 2})"),
        (log(end="\nTotal,8.87\n"), ROWS, f"1 row of totals (row {ROWS + 2})"),
        (log(deep="8,0.125"), ROWS, f"1 duplicate row (row {DEEP})"),
        (log(deep='5000,"0,0002"'), ROWS + 1, ""),
        (log("{step};{loss}", "step;loss", "5000;0,0002"), ROWS + 1, ""),
        (log("{step};{loss}", "step;loss", "5000;2.0D-04").replace(".", ","), ROWS + 1, ""),
        (log("{step},{loss},", "step,loss,note", '0,1,"a\n1,2,b"'), ROWS, f"(row {DEEP + 1})"),
        (log('"r{step}" {step} {loss}', '"step" "loss"'), ROWS, ""),
    ],
    ids=range(11),
)
def test_a_line_that_can_be_read_is_fitted_or_named(text, points, note):
    found = fitted(text)
    assert (found["slope"], found["points"]) == (pytest.approx(-1, abs=1e-12), points)
    assert note in found["note"] if note else not found["note"]


def test_a_second_run_may_have_its_columns_in_another_order():
    found = fitted(log() + log("{loss},{step}", "loss,step"))
    assert (found["slope"], found["points"]) == (pytest.approx(-1), ROWS)


def test_a_repeated_header_of_numbers_is_no_row():
    text = log("{step},{loss},7", "0,1,2", deep="0,1,2")
    assert len(read_sheet(text.encode()).lines) == ROWS


def test_a_setting_in_a_comment_covers_the_rows_below_it():
    sheet = read_sheet(("# lr = 1\n" + log(deep="# lr = 2")).encode())
    curves = section_of(sheet, Choice("step", "loss", by="comment"), "log.csv").curves
    assert [len(curve.points) for curve in curves] == [DEEP - 2, ROWS - DEEP + 2]


def test_every_digit_of_a_long_column_is_kept():
    values = np.random.default_rng(0).normal(size=ROWS) * np.logspace(-300, 300, ROWS)
    sheet = read_sheet(pd.DataFrame({"a": 1, "b": values}).to_csv(index=False).encode())
    assert sheet.numbers(1).tolist() == values.tolist()


@pytest.mark.parametrize(
    ("values", "dtype", "cells"),
    [
        ([1, None, 1], "Int64", ("1", "", "1")),
        ([2, None, 1], "category", ("2", "", "1")),
        ([0.5, None, 1], "float16", ("0.5", "", "1.0")),
        ([True, None, False], "boolean", ("True", "", "False")),
        (["a", None, ""], "string", ("a", "", "")),
        ([1, True, [1], None], object, ("1", "True", "[1]", "")),
        (["2020-01-02", None], "datetime64[s]", ("2020-01-02 00:00:00", "")),
    ],
)
def test_a_data_frame_has_the_cells_that_its_values_print_as(values, dtype, cells):
    assert sheet_of(pd.Series(values, dtype=dtype).to_frame()).columns == [cells]


def test_seeds_that_are_equal_as_floats_still_tell_rows_apart():
    rows = [f"{x},{y / x},{2**62 + k}\n" for x in (1, 2, 4) for k, y in enumerate([1, 1, 3, 3])]
    assert "duplicate" not in fitted("step,loss,seed\n" + "".join(rows))["note"]


@pytest.mark.parametrize(
    ("rate", "message"),
    [("3000 - step", "must be positive, but is 0"), ("min(1, (step - 3000)**-2)", "not a finite")],
)
def test_a_rate_is_refused_at_its_first_bad_point(rate, message):
    table = pd.DataFrame({"step": np.arange(1, ROWS), "loss": 1.0})
    with pytest.raises(lab.InputError, match=f"{message}.* = 3000"):
        lab.fit(table, x="step", y="loss", rate=rate)
