"""A character that the fonts lack gets one sentence, and none of Matplotlib's warnings."""

import pickle
import subprocess
import sys

import pytest

from scolab.analysis.reading.any_table import Choice, section_of
from scolab.spreadsheets import read_sheet

pytestmark = [pytest.mark.renders, pytest.mark.filterwarnings("error")]


@pytest.mark.parametrize("flags", ["", "--style icml --format svg", "--rate 1/步"])
def test_the_characters_are_named_once(scolab, tmp_path, caplog, flags):
    (tmp_path / "mine.csv").write_text("步,损失\n1,1\n2,0.5\n4,0.25\n", "utf-8")
    assert scolab(f"fit mine.csv --x 1 --y 2 {flags}").status == 0
    [said] = caplog.messages
    assert [said.count(character) for character in "步损失"] == [1, 1, 1]
    assert "--xlabel" in said


def test_nothing_is_said_once_they_are_relabelled(scolab, tmp_path, caplog):
    (tmp_path / "mine.csv").write_text("步,loss\n1,1\n2,0.5\n4,0.25\n", "utf-8")
    assert scolab("fit mine.csv --x 1 --y 2 --xlabel η --style icml --format png").status == 0
    assert not caplog.messages


@pytest.mark.slow
@pytest.mark.parametrize(("y", "status"), [("loss", 0), ("损失", 1)])
def test_the_painter_leaves_such_a_figure_to_the_command_which_can_say_so(y, status):
    sheet = read_sheet(f"n,{y}\n1,1\n2,0.5\n4,0.25\n".encode())
    sections = pickle.dumps([section_of(sheet, Choice("n", y), "mine.csv")])
    program = [sys.executable, "-c", "from scolab.analysis.figures.painter import main; main()"]
    ran = subprocess.run(program, input=sections, capture_output=True, check=False)
    assert (ran.returncode, b"Traceback" in ran.stderr) == (status, False)
