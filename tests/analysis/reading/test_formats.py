"""Tables in formats of their own, and text whose columns are in doubt."""

from pathlib import Path

import pandas as pd
import pytest
from support import ROOT

from scolab import InputError
from scolab.constructions.data.datasets import DataFile, examples

DATA = ROOT / "tests/data/tables"
TABLE = pd.DataFrame({"step": [1, 2, 4, 8], "loss": [1e-12, 5e-13, 2.5e-13, 1.25e-13]})
WRITERS = {
    "log.json": lambda path: path.write_text(str(TABLE.to_dict("records")).replace("'", '"')),
    "log.JSONL": lambda path: path.write_text(
        "\r\n".join(str(row).replace("'", '"') for row in TABLE.to_dict("records")), "utf-8-sig"
    ),
    "log.xlsx": lambda path: TABLE.to_excel(path, index=False),
    "log.parquet": lambda path: pytest.importorskip("pyarrow") and TABLE.to_parquet(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_format_of_its_own(scolab, tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert scolab(f"fit {name} --x step --y loss").out.startswith("loss falls as step^-1.00")
    (tmp_path / name).write_bytes(b"{ no table")
    ran = scolab(f"fit {name} --x step --y loss")
    assert (ran.status, "cannot be read as" in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("second-header.csv --x step --y train_loss", "row 8 names other columns"),
        ("unnamed-order.txt --x cells --y error", "give every column a name"),
    ],
)
def test_columns_in_doubt_are_refused(scolab, line, said):
    ran = scolab(f"fit {DATA}/{line}")
    assert (ran.status, said in ran.err) == (2, True), ran.err


def test_a_last_row_that_is_cut_off_is_named_and_left_out(scolab):
    said = scolab(f"fit {DATA}/cut-off-row.csv --x step --y loss").out
    assert said.startswith("loss falls as step^-1.00")
    assert "(row 11)" in said


def test_an_arff_file_has_the_columns_that_it_declares():
    data = DataFile.read(str(DATA / "comment-first.arff"))
    with pytest.raises(InputError, match="any of smoker, outcome could be the labels"):
        examples(data, "guess")
    found = examples(data, "outcome")
    assert (found.x.shape[1], list(found.y[:3])) == (3, [1, 1, -1])


def log_with(irregular, rows, separator=","):
    """A log of loss = 1/step, with one other line in place of the step that is halfway."""
    lines = [f"{step},{1 / step:e},0.1" for step in range(1, rows + 1)]
    lines[rows // 2 - 1] = irregular.format(step=rows // 2)
    Path("log.txt").write_text("\n".join(["step,loss,lr", *lines, ""]).replace(",", separator))
    return "fit log.txt --x step --y loss"


@pytest.mark.parametrize("rows", [20, 3000])
@pytest.mark.parametrize(
    ("line", "said"),
    [("epoch,acc,f1", "names other columns"), ('{step},0.1,"best so far', "opens a quote")],
)
def test_a_line_that_puts_the_rest_in_doubt_is_refused(scolab, line, said, rows):
    ran = scolab(log_with(line, rows))
    assert (ran.status, f"row {rows // 2 + 1} {said}" in " ".join(ran.err.split())) == (2, True)


@pytest.mark.parametrize("rows", [20, 3000])
@pytest.mark.parametrize(("line", "separator"), [("{step},5.00", ","), ("{step},0.9", " ")])
def test_a_short_row_anywhere_is_named_and_left_out(scolab, line, separator, rows):
    said = " ".join(scolab(log_with(line, rows, separator)).out.split())
    assert "-1.000 [-1.000, -1.000]" in said
    assert f"(row {rows // 2 + 1})" in said
