"""The docs' commands run, and their links lead somewhere."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from support import ROOT

from scolab.constructions import BUILT_IN
from scolab.runners import cli
from scolab.runners.planning.planner import make_plan
from scolab.runners.planning.request import request_from

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES_BY_NAME = {page.name: page.read_text("utf-8") for page in PAGES}
TEXT = "\n".join(PAGES_BY_NAME.values())

# These are parsed, but not run.
CANNOT_RUN = {
    "needs a GPU": r".* --backend cuda\b.*",
    "takes minutes": r"scolab ceiling --eta 0.5,1 .*",
    "needs a remote scheduler": r".* --scheduler .*",
    "is a `verified` fixture": (
        r"scolab verify( bounded| homogeneous| lattice| nonsmooth| smooth-sco)?"
    ),
}
# Flags that shrink the work. Each is added where the line does not give it.
SMALLER = {
    "sweep": {"--trials": "8"},
    "stability": {"--trials": "8"},
    "trajectory": {"--trials": "2"},
    "schedules": {"--trials": "2", "--steps": "200"},
    "ceiling": {"--trials": "20"},
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)


def python_with(text, page):
    """The one block of Python on the page that has this text."""
    (block,) = (block for block in blocks(page, "python") if text in block)
    return block


def commands_in(page):
    lines = "".join(blocks(page, "(?:sh|bash)")).splitlines()
    if page.name == "README.md":
        lines += re.findall(r"`(scolab .*)` \|$", page.read_text("utf-8"), re.M)
    return [line for line in lines if line.startswith("scolab ")]


def can_run(line):
    return not any(re.fullmatch(pattern, line) for pattern in CANNOT_RUN.values())


def run_smaller(line):
    words = shlex.split(line)[1:]
    for flag, value in SMALLER.get(words[0], {}).items():
        if flag not in words and "--quantile" not in words:
            words += [flag, value]
    return cli.main(words)


def write_table(name, header, rows):
    Path(name).write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]), "utf-8")


def create(name):
    """Create the file or folder that a reader would have under this name, if it is one."""
    sweep = "scolab sweep --construction"
    match name:
        case "my_instance.py" | "lemma19+my_instance.py" if not Path("my_instance.py").exists():
            assert run_smaller("scolab new my_instance.py") == 0
        case "overparameterized.py":
            Path(name).write_text(blocks("tutorial.md", "python")[0], "utf-8")
        case "data=mine.csv":
            write_table("mine.csv", "a,b,label", ((i % 7, i % 5, i % 2) for i in range(60)))
        case "mine.csv":
            rows = ((method, n, n**-0.5) for method in ("gd", "sgd") for n in (4, 16, 64))
            write_table(name, "method,n,risk", rows)
        case "ridgeless.py":
            Path(name).write_text(python_with("empirical_minimiser=", "figures.md"), "utf-8")
        case "grid.csv":
            points = ((4**i, 4**j) for i in range(1, 6) for j in range(1, 6))
            write_table(name, "n,d,risk", ((n, d, 0.1 + n**-0.5 + 1 / d) for n, d in points))
        case "errors.csv":
            write_table(name, "n,risk", ((n, 1 / n) for n in (4, 16, 64)))
        case "metrics.csv":
            write_table(name, "step,val_loss", ((t, 1 / t) for t in range(1, 9)))
        case "results.csv":
            assert run_smaller(f"{sweep} lemma19 --n 4,8,16 --trials 64 --out earlier") == 0
            Path("earlier", name).rename(name)
        case "small-n" | "large-n":
            assert (
                run_smaller(f"{sweep} lemma19 --n {4 if 'small' in name else 8} --out {name}") == 0
            )
        case "results/lemma14-large_horizon" if not Path(name).exists():
            assert run_smaller(f"{sweep} lemma14 --regime large_horizon") == 0


@pytest.fixture
def readers_files(scolab):
    create("my_instance.py")
    create("overparameterized.py")
    create("ridgeless.py")
    for line in re.findall(r"^scolab (new .* --kind .*)", TEXT, re.M):
        scolab(line)


@pytest.mark.slow
def test_the_tutorial_runs_and_finds_what_it_says(scolab, readers_files):
    lines = commands_in(ROOT / "docs/tutorial.md")
    check, *sweeps, _, found = (scolab(line.removeprefix("scolab")) for line in lines)
    assert '--rate "1/d"' in found.out
    assert "Any term in n rules nowhere" in found.out
    assert check.status == 0
    assert ["tight on every sweep" in ran.out for ran in sweeps] == [True] * 3


def test_the_python_and_toml_in_the_docs_run(scolab, tmp_path):
    names = {}
    exec(blocks("reference.md", "python")[0], names)
    assert list(names["fits"]["verdict"]) == ["tight", "tight"]
    exec(blocks("figures.md", "python")[0], names)
    assert (tmp_path / "for-the-paper/rates.tex").exists()
    exec(blocks("../README.md", "python")[0].replace("print(", "result = ("), names)
    assert set(names["result"].fits["verdict"]) == {"tight"}
    exec(python_with("scolab.Algorithm(", "your-code.md"), names)
    assert set(names["result"].results["algorithm"]) == {"sgd", "signum"}
    exec(python_with("scolab.Paper(", "your-code.md"), names)
    assert list(names["result"].verdicts["verdict"]) == ["tight"] * 4
    exec(blocks("discovery.md", "python")[0], names)
    assert names["found"].rate == "1/tau + tau/n"
    exec(python_with("theorem1(", "homogeneous.md"), names)
    assert f"# {names['bound']}" in TEXT
    (tmp_path / "job.toml").write_text(blocks("experiments.md", "toml")[0], "utf-8")
    assert scolab("run job.toml").status == 0


@pytest.mark.slow
@pytest.mark.parametrize("page", [*filter(commands_in, PAGES)], ids=lambda page: page.name)
def test_every_command_in_the_docs_runs(page, tmp_path, monkeypatch, capsys):
    """A page's commands run in order, in one folder, as its reader would run them."""
    monkeypatch.chdir(tmp_path)
    for line in filter(can_run, commands_in(page)):
        if not line.startswith("scolab new "):
            for word in shlex.split(line):
                create(word)
        assert run_smaller(line) == 0, f"{line}\n{capsys.readouterr().err}"


def test_every_command_in_the_docs_parses():
    lines = [line for page in PAGES for line in commands_in(page)]
    for line in lines:
        cli.parse(shlex.split(line)[1:])
    for reason, pattern in CANNOT_RUN.items():
        assert any(re.fullmatch(pattern, line) for line in lines), f"no line {reason}"


@pytest.mark.parametrize("flags", re.findall(r"(?:scolab sweep|sweep\.py) (--c[^`#\n]*)", TEXT))
def test_every_sweep_in_the_docs_is_accepted(flags, readers_files):
    assert make_plan(request_from(vars(cli.parse(["sweep", *shlex.split(flags)])))).cells


def anchors_of(page):
    """The anchors that GitHub gives the page's headings."""
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    def leads_somewhere(link):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        return target.exists() and (not anchor or anchors_of(target).count(anchor) == 1)

    links = re.findall(r"\]\((?!https?:)([^)]+)", page.read_text("utf-8"))
    assert [link for link in links if not leads_somewhere(link)] == []


def test_the_gallery_is_what_its_script_writes():
    assert runpy.run_path(ROOT / "docs/gallery.py")["page"]() == PAGES_BY_NAME["gallery.md"]
    assert {file.stem for file in (ROOT / "docs/gallery").iterdir()} == {*BUILT_IN}


def test_the_tables_of_flags_are_what_their_script_writes():
    assert runpy.run_path(ROOT / "docs/flags.py")["page"]() == PAGES_BY_NAME["reference.md"]


def test_the_readme_explains_its_words_before_it_uses_them():
    prose = re.sub(r"```.*?```", "", PAGES_BY_NAME["README.md"], flags=re.S)
    for word in ("horizon", "witness", "spread", "cell"):
        assert prose.index(word) == prose.index(f"*{word}*") + 1


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", PAGES[0].read_text("utf-8"), re.M)
    assert sorted(listed) == sorted(page.name for page in PAGES[1:])


def test_every_file_that_the_architecture_names_exists():
    text = (ROOT / "docs/architecture.md").read_text("utf-8")
    folders = ("", "runners", "runners/backends", "constructions", "analysis")
    folders += ("constructions/cpu", "constructions/driver", "constructions/derivative")
    paths = [path for path in re.findall(r"`([\w/]+(?:\.py|/))`", text) if "NAME" not in path]
    assert [p for p in paths if not any((ROOT / folder / p).exists() for folder in folders)] == []


@pytest.mark.parametrize("command", cli.COMMANDS)
def test_every_command_and_flag_is_documented(capsys, command):
    with pytest.raises(SystemExit):
        cli.parse([command, "--help"])
    usage = capsys.readouterr().out.partition("\n\n")[0]
    flags = set(re.findall(r"--[a-z-]+", usage))
    reference = PAGES_BY_NAME["reference.md"]
    assert f"`scolab {command}" in reference
    section = reference.partition(f"### Flags of `{command}`")[2].partition("\n#")[0]
    assert flags <= set(re.findall(r"--[a-z-]+", section))
