"""A user's paper: what it can state, its files and exit status, and its bad input."""

import json
import re
import shutil
import subprocess

import pandas as pd
import pytest
from support import run_python

import scolab as lab
from scolab import Claim, Paper, Sweep
from scolab.runners.commands.new import TEMPLATES

TEMPLATE = (TEMPLATES / "paper.txt").read_text("utf-8")
CITATION = {"authors": ["FIRST AUTHOR"], "title": "TITLE"}
# On lemma20 the risk is of order 1/(ηT), with no noise.
STEPS = Sweep("steps", steps="2^8:2^12:5", n=4, full={"steps": "2^8:2^14:7"})
FLAT = {"construction": "lemma20", "rate": "1/tau", "bound": "lower", "sweeps": [STEPS]}
MARKUP = "=cmd <script>x</script> $\\frac$ 100% a_b {"


def paper_of(**stated):
    return Paper(citation=CITATION, claims=[Claim("first", **FLAT | stated)])


def verified(**stated):
    return lab.verify(paper_of(**stated), progress=False)


def verdicts_of(**stated):
    table = verified(**stated).verdicts
    return list(zip(table["algorithm"], table["verdict"], table["outcome"], strict=True))


@pytest.fixture
def mine(tmp_path):
    def write(*changes, name="mine.py"):
        source = TEMPLATE
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in source
            source = source.replace(old, new)
        (tmp_path / name).write_text(source, "utf-8")

    return write


def test_the_template_passes_and_only_an_edit_to_its_code_reruns_it(scolab, mine, tmp_path):
    def risks():
        return pd.read_csv(tmp_path / "results/verify-mine/mine-theorem1.csv")

    mine()
    assert scolab("verify mine.py").status == 0
    first = risks()
    exact = first["params"].str.extract(r"(\d+)")[0].astype(int) / (2 * first["n"])
    assert list(first["excess_risk"]) == pytest.approx(list(exact), rel=0.1)

    mine('rate="d/n"', 'rate="d/sqrt(n)"')
    ran = scolab("verify mine.py")
    assert (ran.status, "fails (expected tight)" in ran.out) == (1, True)
    assert re.search(r"Took (\d+) of \1 trials", ran.err)
    assert "GD finds" not in (tmp_path / "results/verify-mine/report.html").read_text("utf-8")

    mine("rng.normal(size=", "2 * rng.normal(size=")
    assert scolab("verify mine.py").status == 0
    assert list(risks()["excess_risk"]) == pytest.approx(list(4 * first["excess_risk"]))


@pytest.mark.slow
def test_a_chapter_s_command_runs_that_claim_alone(scolab, mine, tmp_path):
    mine(name="smooth-sco.py")
    assert scolab("verify smooth-sco.py --seed 3 --out all").status == 0
    page = (tmp_path / "all/report.html").read_text("utf-8")
    assert "reconstructed" not in page
    assert scolab(re.findall(r"<code>scolab (verify \S+/theorem2 [^<]*)", page)[0]).status == 0
    alone = pd.read_csv(tmp_path / "results/verify-my_smooth-sco-theorem2/verdicts.csv")
    assert list(alone["claim"]) == ["my_smooth-sco/theorem2"]
    assert alone["measured"][0] == pd.read_csv(tmp_path / "all/verdicts.csv")["measured"][2]


@pytest.mark.slow
def test_workers_give_the_same_numbers(scolab, mine, tmp_path):
    mine()
    assert scolab("verify mine.py --out here").status == 0
    ran = run_python(
        *["-m", "scolab", "verify", "mine.py", "--workers", "2", "--out", "far"], cwd=tmp_path
    )
    assert ran.returncode == 0, ran.stderr
    here, far = (pd.read_csv(tmp_path / name / "verdicts.csv") for name in ("here", "far"))
    pd.testing.assert_frame_equal(here, far)


@pytest.mark.parametrize(
    ("stated", "outcomes"),
    [
        ({}, ["contradicted"] * 2),
        ({"expected": "loose"}, ["as expected"] * 2),
        ({"expected": "holds"}, ["as expected"] * 2),
        ({"expected": {"steps": "loose"}}, ["as expected"] * 2),
        ({"expected": {"sgd": "loose"}}, ["contradicted", "as expected"]),
        ({"expected": {"steps": "loose", "steps/sgd": "fails"}}, ["as expected", "contradicted"]),
        ({"expected": "fails", "cases": [{"expected": "loose"}]}, ["as expected"] * 2),
    ],
)
def test_expected_verdicts(stated, outcomes):
    found = verdicts_of(rate="1/tau^2", **stated)
    assert found == list(zip(["GD", "SGD"], ["loose"] * 2, outcomes, strict=True))


def test_variants_are_told_apart_by_their_labels():
    variants = ["gd", {"name": "gd", "schedule": "1/t"}]
    assert verdicts_of(algorithm=variants, expected={"GD, schedule 1/t": "loose"}) == [
        ("GD", "tight", "as expected"),
        ("GD, schedule 1/t", "tight", "contradicted"),
    ]


def test_conditions_and_regimes_leave_points_out():
    for stated, status in (
        ({"where": lambda p: p.T >= 2**10}, "2 outside_conditions"),
        (
            {"sweeps": [Sweep("a", steps="2^8:2^12:5", n=512, regime="large_horizon")]},
            "2 outside_regime",
        ),
    ):
        assert all(status in note for note in verified(**stated).verdicts["note"])


def test_a_crossover_on_a_direct_sum_is_judged_by_its_ratio():
    across = Sweep("across", steps="2^3:2^11:5", n=32, crossover=True, trials=64)
    stated = {"construction": ["lemma19", "lemma20"], "algorithm": "gd", "sweeps": [across]}
    assert verdicts_of(rate="1/tau + 1/n", **stated) == [("GD", "bounded", "as expected")]
    assert verdicts_of(rate="1/tau^2", **stated) == [("GD", "unbounded", "contradicted")]


def test_cases_directions_and_full_grids(tmp_path):
    short = Sweep("short", steps="2^8:2^12:5", n=4, toward="small", expected="fails")
    paper = paper_of(
        algorithm="gd",
        rate="1/tau^2",
        up_to="log(T)",
        sweeps=[STEPS, short],
        expected="loose",
        cases=[{"iterate": "average", "headline": "One."}, {"iterate": "last", "headline": "Two."}],
    )
    result = lab.verify(paper, full=True, progress=False)
    assert result.as_expected
    assert [name.partition(" slope")[0] for name in result.verdicts["check"]] == [
        f"case {number}: {name}:" for number in (1, 2) for name in ("steps", "short")
    ]
    assert (
        "last iterate's excess risk is Ω(1/(ηT)²) up to a factor of log(T)"
        in result.verdicts["statement"][0]
    )
    result.save(tmp_path)
    assert pd.read_csv(tmp_path / "paper-first.csv")["steps"].max() == 2**14
    assert "One. Two." in (tmp_path / "report.html").read_text("utf-8")


def test_a_claim_on_a_user_s_solver_metric_and_hyperparameter():
    shrunk = lab.Algorithm(
        name="erm", solve=lambda t, h: t.start / h.by, hyperparameters={"by": 1.0}
    )
    cubed = lab.Metric(name="cubed_norm", score=lambda trial: (trial.w @ trial.w) ** 1.5)
    sweeps = [Sweep("by", hyper={"by": "2:32:5"}, n=4, steps=16)]
    table = verified(algorithm=shrunk, metric=cubed, rate="1/by^3", sweeps=sweeps).verdicts
    [row] = table.itertuples()
    assert (row.algorithm, row.verdict, row.measured) == ("MY-ERM", "tight", pytest.approx(-3))
    assert row.statement.startswith("the cubed norm is Ω(1/by³)")


def test_a_claim_on_the_worst_instance(tmp_path):
    # On a·w²/2 from 1, the last iterate's worst a is 1/(η(2T + 1)), with a risk of order 1/(ηT).
    quadratic = lab.Construction(
        loss=lambda w, z, p: p.a * w[0] ** 2 / 2,
        gradient=lambda w, z, p: p.a * w,
        start=lambda data, p: [1.0],
        minimiser=lambda p: [0.0],
        parameters={"a": 1.0},
    )
    sweeps = [Sweep("steps", steps="64:512:4")]
    result = verified(construction=quadratic, iterate="last", worst={"a": "1e-4:1"}, sweeps=sweeps)
    assert list(result.verdicts["verdict"]) == ["tight"]
    result.save(tmp_path)
    rows = pd.read_csv(tmp_path / "paper-first.csv")
    found = [json.loads(params)["a"] for params in rows["params"]]
    assert found == pytest.approx(list(1 / (rows["eta"] * (2 * rows["steps"] + 1))), rel=0.02)


def test_a_claim_on_stability():
    # One changed sample of n moves GD's output by order 1/n.
    sweeps = [Sweep("n", n="16:256:5", steps=16, trials=4000)]
    stated = {"construction": "lemma12", "algorithm": "gd", "metric": "distance", "sweeps": sweeps}
    assert verdicts_of(rate="1/n", bound="upper", **stated) == [("GD", "tight", "as expected")]


def test_files_are_found_beside_the_paper(scolab, tmp_path):
    (tmp_path / "sub").mkdir()
    shutil.copy(TEMPLATES / "construction.txt", tmp_path / "sub/lemma19.py")
    source = TEMPLATE.replace("construction=mean,", 'construction="lemma19.py",')
    (tmp_path / "sub/mine.py").write_text(source, "utf-8")
    assert scolab("verify sub/mine.py/theorem1 --out out").status == 0
    assert "<h3>lemma19" not in (tmp_path / "out/report.html").read_text("utf-8")


@pytest.fixture
def marked_up(tmp_path):
    texts = dict.fromkeys(("on", "conditions", "headline", "explanation", "remark"), MARKUP)
    citation = dict.fromkeys(("authors", "title", "journal", "pages", "cited_as"), MARKUP)
    other = {"authors": "Ł. ONE, S. TWO and T. THREE", "title": "OTHER", "year": 2000}
    claims = [Claim("a_b", source=MARKUP, **texts, **FLAT)]
    paper = Paper(citation=citation, cited=[other], caveat=MARKUP, claims=claims)
    lab.verify(paper, progress=False).save(tmp_path)
    return lambda name: (tmp_path / name).read_text("utf-8")


def test_users_text_stays_text(marked_up):
    assert "<script" not in marked_up("report.html")
    assert "&lt;script&gt;" in marked_up("report.html")
    assert r"\<script\>x\</script\> \$\\frac\$ 100% a\_b" in marked_up("scoreboard.md")
    escaped = r"\${\textbackslash}frac\$ 100\% a\_b "
    assert escaped + r"\{" in marked_up("scoreboard.tex")
    bib = marked_up("sources.bib")
    assert bib.count(escaped + r"\textbraceleft{}") == 4
    assert bib.count("{") == bib.count("}")
    assert "@misc{one2000other,\n  author = {Ł. ONE and S. TWO and T. THREE}" in bib
    assert ",=cmd" not in marked_up("verdicts.csv")
    assert "'=cmd" in marked_up("verdicts.csv")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no LaTeX")
def test_users_text_compiles(marked_up, tmp_path):
    (tmp_path / "main.tex").write_text(
        r"\documentclass{article}\usepackage{array,booktabs,longtable}\begin{document}"
        r"\input{scoreboard}\nocite{*}\bibliographystyle{plain}\bibliography{sources}\end{document}"
    )
    for command in ("pdflatex -halt-on-error main", "bibtex main", "pdflatex -halt-on-error main"):
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('rate="d/n",', "", "claim theorem1: it needs a rate"),
        ('"d/n"', '"m/n"', "cannot read 'm/n'"),
        ('"lower"', '"below"', "unknown bound 'below'"),
        ('source="Theorem 1"', 'up_to="log(m)"', "up_to: cannot read"),
        ('source="Theorem 1"', "source=1", "source must be text"),
        ('source="Theorem 1"', "seed=1", "seed is not part of a claim"),
        ('source="Theorem 1"', 'cases=[{"trails": 9}]', "Did you mean 'trials'?"),
        ('source="Theorem 1"', "cases=[]", "cases must be a list"),
        ('"theorem2"', '"Theorem1"', "two claims are called"),
        ('"theorem2"', '"../up"', "cannot be called '../up'"),
        ('Sweep("d"', 'Sweep("n"', "two sweeps are called n"),
        ('n="8:512:7"', "n=8", "claim theorem2: sweep n: it needs a list of 3 values"),
        ('n="8:512:7"', 'n="8:512"', "sweep n: n: a range is FIRST:LAST:POINTS"),
        ("steps=4", "T=32", "write steps= for T"),
        ("steps=4", 'rate="1/n"', "a claim has one rate"),
        ("n=16,", 'n=16, metric="gap",', "about both excess_risk and gap"),
        ("n=16,", "n=16, crossover=True, expected='tight',", "cannot be tight"),
        ('{"n": "8:2048:9"}', '"8:2048:9"', "full: it must be a dict"),
        ('{"n": "8:2048:9"}', '{"N": 8}', "'N' is spelt n"),
        ('expected="tight"', 'expected="tihgt"', "Did you mean 'tight'?"),
        ('expected="tight"', 'expected={"sgd": "loose"}', "unknown sweep or algorithm 'sgd'"),
        ('expected="tight"', 'expected={"n/adam": "loose"}', "unknown algorithm 'adam'"),
        ("p.tau >= 2", "p.tau >= p.m", "where=lambda p: p.tau >= p.m"),
        ("lambda p: p.tau >= 2", '"tau >= n"', "called as where(p)"),
        ("w, z, p: w - z", "w, z, p: w - y", "gradient=lambda w, z, p: w - y"),
        ("    construction=mean,\n", "", "with_high_probability = scolab.Claim("),
        ('"title": "TITLE"', '"year": 2020', "citation: it needs authors and a title"),
        ('"cited_as": "AUTHORS"', '"arxiv": 2303.1', "Put it in quotes"),
        ("claims=[in_expectation, ", "claims=[mean, ", "list of one or more scolab.Claim"),
    ],
)
def test_bad_input(scolab, mine, tmp_path, old, new, message):
    mine(old, new)
    ran = scolab("verify mine.py")
    assert (ran.status, ran.out) == (2, "")
    assert message in ran.err
    assert ran.err.count("\n") <= 3
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Sweep("a", crossover=1), "sweep a: crossover must be True or False"),
        (lambda: Claim("b", **FLAT | {"bound": "below"}), "claim b: unknown bound 'below'"),
        (lambda: Paper(citation=CITATION, claims=[]), "list of one or more scolab.Claim"),
    ],
)
def test_a_bad_argument_is_refused_at_once(make, message):
    with pytest.raises(lab.InputError, match=message):
        make()


@pytest.mark.parametrize(
    ("old", "new", "start", "call"),
    [
        ('"lower"', '"below"', "mine.py: claim theorem1: unknown bound", "scolab.Claim("),
        ('"title": "TITLE"', '"year": 2020', "mine.py: citation: it needs", "scolab.Paper("),
    ],
)
def test_a_bad_argument_in_a_file_shows_its_line(scolab, mine, old, new, start, call):
    mine(old, new)
    message, place, line = scolab("verify mine.py").err.splitlines()
    assert message.startswith(f"scolab: {start}")
    assert re.fullmatch(r"  mine.py, line \d+:", place)
    assert call in line


def test_claims_and_sweeps_can_be_reused():
    confined = Claim("confined", regime="large_horizon", **FLAT)
    free = Claim("free", source="Lemma 1", **FLAT)
    first = Paper(name="first", citation=CITATION, claims=[confined, free])
    second = Paper(name="second", citation=CITATION | {"cited_as": "OTHER"}, claims=first.claims)
    assert [len(claim.regimes) for claim in first.claims] == [1, 0]
    bounds = first.claims[1].bound, second.claims[1].bound
    assert [(bound.name, bound.source) for bound in bounds] == [
        ("first/free", "AUTHOR, Lemma 1"),
        ("second/free", "OTHER, Lemma 1"),
    ]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("mine", "For your file, write mine.py"),
        ("mine.py/theorem3", "Choose from: theorem1, theorem2"),
        ("absent.py", "there is no file absent.py"),
        ("empty.py", "defines no paper and no construction"),
        ("mine.py ./mine.py", "Give mine another name="),
    ],
)
def test_bad_names(scolab, mine, tmp_path, names, message):
    mine()
    (tmp_path / "empty.py").write_text("x = 1")
    ran = scolab(f"verify {names}")
    assert (ran.status, message in ran.err) == (2, True), ran.err
