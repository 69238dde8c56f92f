"""The docs' commands and links are real."""

import re
import shlex

import pytest
from support import ROOT

from scolab.runners import cli
from scolab.runners.commands.sweep import request_from
from scolab.runners.plan import make_plan

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXT = "\n".join(page.read_text("utf-8") for page in PAGES)


@pytest.mark.parametrize("flags", re.findall(r"(?:scolab sweep|sweep\.py) (--c[^`#\n]*)", TEXT))
def test_every_sweep_in_the_docs_is_accepted(flags):
    assert make_plan(request_from(cli.parse(["sweep", *shlex.split(flags)]))).cells


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_flag_is_documented(capsys):
    with pytest.raises(SystemExit):
        cli.parse(["sweep", "--help"])
    flags = set(re.findall(r"--[a-z-]+", capsys.readouterr().out)) - {"--help"}
    page = (ROOT / "docs/command-line.md").read_text("utf-8")
    assert flags <= set(re.findall(r"--[a-z-]+", page))
