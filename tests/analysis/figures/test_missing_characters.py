"""A character that the fonts lack gets one sentence, and none of Matplotlib's warnings."""

import pytest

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
