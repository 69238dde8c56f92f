"""`scolab verify`: every claim's verdict, its exit status, and its files."""

import json
import re
import shlex
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar

from scolab import fit
from scolab.constructions import BUILT_IN
from scolab.constructions.maths import lemma12_law, witness
from scolab.runners.commands.new import TEMPLATES
from scolab.runners.engine.rows import exact_risks
from scolab.runners.papers.smooth_sco import PAPER
from scolab.runners.papers.smooth_sco.studies import STUDIES, overfitting, witness_paths
from scolab.runners.verify import probabilities
from scolab.runners.verify.selection import select

TEMPLATE = TEMPLATES / "construction.txt"
# Written out here, so that a change to a declaration cannot pass unseen.
VERDICTS = {
    **dict.fromkeys(("theorem5", "theorem6", "theorem7", "theorem8"), "bounded tight"),
    **dict.fromkeys(("theorem5-upper", "theorem6-upper"), "bounded tight"),
    **dict.fromkeys(("theorem7-upper-gd", "theorem7-upper-sgd"), "bounded tight"),
    **dict.fromkeys(("theorem8-upper-gd", "theorem8-upper-sgd"), "loose tight"),
    **dict.fromkeys(("lemma12", "lemma14-small-horizon"), "loose tight"),
    "lemma14-large-horizon": "fails tight",
    **dict.fromkeys(("lemma19", "lemma20", "lemma9-rare", "lemma11-lower"), "tight"),
    "lemma9-hinge": "loose",
    "lemma11": "loose tight",
    "overfitting": "agrees levels off overfits",
    **dict.fromkeys(("phase-diagram", "anti-concentration", "witness", "witness-paths"), "matches"),
    "one-dimension": "grows never grows",
    "premises": "holds",
    "conjecture": "above agrees fails holds matches overfits vanishes",
}


@pytest.mark.parametrize("name", VERDICTS)
def test_a_claim_s_verdicts(verified, name):
    checks = verified.verdicts[verified.verdicts["claim"] == f"smooth-sco/{name}"]
    for check in checks.itertuples():
        assert check.verdict in check.expected.split(" or ")
    assert " ".join(sorted(set(checks["verdict"]))) == VERDICTS[name]


def test_it_runs_them_all_and_writes_what_it_announced(verified):
    assert verified.status == 0
    assert verified.verdicts["claim"].nunique() == len(VERDICTS) == len(PAPER.claims + STUDIES)
    listed = json.loads((verified.folder / "run.json").read_text())["files"]
    assert {file.name for file in verified.folder.iterdir()} == {
        "run.json",
        "store.sqlite",
        *listed,
    }
    shown = [name for name in listed if not name.endswith(".json")]
    assert f"and {len(shown) - 4} more files" in verified.out


def test_the_best_horizon_is_that_of_the_closed_forms(verified):
    best = pd.read_csv(verified.folder / "overfitting.csv").query("row == 'best'")
    for row in best.query("setting == 'not realizable'").itertuples():

        def exact(log_steps, row=row):
            point = row.n**-0.5, round(np.exp(log_steps)), row.n
            parts = BUILT_IN["lemma12"], BUILT_IN["lemma20"]
            return sum(part.exact(part.point(*point), row.algorithm, "average") for part in parts)

        found = minimize_scalar(
            exact, bounds=np.log([row.n / 4, 16 * row.n]), options={"xatol": 1e-3}
        )
        assert row.horizon == pytest.approx(np.exp(found.x) / row.n**0.5, rel=0.06)
        assert row.excess_risk == pytest.approx(found.fun, rel=0.04)
    [gd] = best.query(
        "setting == 'not realizable' and algorithm == 'gd' and n == 2**14"
    ).itertuples()
    assert (gd.horizon / 128, gd.excess_risk * 128) == pytest.approx((1.718, 0.2325), rel=0.06)
    level = best.query("setting == 'realizable'")
    assert list(level["excess_risk"] * level["n"]) == pytest.approx([0.1516] * 8, rel=0.05)


def test_table_1_comes_from_the_rates_and_the_measurements(verified):
    papers, own = (verified.folder / "table1.md").read_text("utf-8").split("on lattice: ")
    assert own.count("not run") == 4
    lines = papers.splitlines()
    rows = [
        [entry.strip() for entry in line.split("|")[1:-1]] for line in lines if ", GD |" in line
    ]
    assert [row[4:] for row in rows if row[1]] == [
        ["1/√n", "not ruled out"],
        ["1/√n", "yes"],
        ["1/n", "not ruled out"],
        ["1/n", "n/a"],
        ["1/n", "not shown"],
    ]
    assert [row[5] for row in rows if not row[1]] == ["overfits", "levels off"]
    assert [round(float(row[2].split()[0])) for row in rows if row[1]] == [1, 1, 0, -1, 0]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no LaTeX")
def test_the_latex_and_bibtex_compile(verified, tmp_path):
    for name in ("scoreboard.tex", "table1.tex", "sources.bib"):
        shutil.copy(verified.folder / name, tmp_path)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{array,booktabs,longtable}\begin{document}"
        r"\input{scoreboard}\input{table1}\nocite{*}\bibliographystyle{plain}\bibliography{sources}"
        r"\end{document}"
    )
    for command in ("pdflatex -halt-on-error paper", "bibtex paper"):
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    cited = (tmp_path / "paper.bbl").read_text()
    assert cited.count(r"\bibitem") == 7
    assert "zhang2025generalization" in cited  # the published version
    assert "scolab-bounded" not in cited  # on which no claim of this paper relies


def test_a_chapter_s_command_reproduces_its_numbers(verified, scolab, tmp_path):
    page = (verified.folder / "report.html").read_text("utf-8")
    [command] = re.findall(r"<code>scolab (verify smooth-sco/theorem8-upper-sgd [^<]*)", page)
    assert scolab(command).status == 0
    alone = pd.read_csv(tmp_path / "results/verify-theorem8-upper-sgd/verdicts.csv")
    together = verified.verdicts[verified.verdicts["claim"] == alone["claim"][0]]
    assert list(alone["measured"]) == list(together["measured"])
    assert scolab(command.replace("--seed 0", "--seed 1 --out other")).status == 0
    assert list(pd.read_csv(tmp_path / "other/verdicts.csv")["measured"]) != list(alone["measured"])


@pytest.mark.parametrize(
    ("typed", "names"),
    [
        ("Smooth-SCO/lemma11", ["lemma11"]),
        ("lemma13", ["lemma12", "anti-concentration"]),
        ("lemma17 phase_diagram", ["phase-diagram", "witness"]),
        ("theorem6", ["theorem6", "theorem6-upper"]),
        ("lemma10", ["lemma9-rare", "lemma9-hinge", "one-dimension"]),
        ("leak", ["conjecture"]),
        ("smooth-sco", VERDICTS),
    ],
)
def test_names_choose_claims(typed, names):
    chosen = select(typed.split()).targets.values()
    assert sorted(target.stem for target in chosen) == sorted(names)


def test_full_widens_every_sweep_tenfold_and_keeps_its_expected_verdict():
    def lines(full):
        runs = select(["smooth-sco", "lattice"], full=full).runs
        return [(run, line) for run in runs for group in run.plan.groups for line in group.lines]

    def axis(line):
        return [getattr(cell.point, line.axis) for cell in line.cells]

    for (_, usual), (run, wide) in zip(lines(False), lines(True), strict=True):
        assert axis(wide)[-1] / axis(wide)[0] >= 10 * axis(usual)[-1] / axis(usual)[0]
        points, bound = [cell.point for cell in wide.cells], run.claim.bound
        assert all(run.sweep.regime.holds(p) for p in points)
        expected = run.case.expected(run.sweep, wide.cells[0].algorithm.name)
        if (
            run.plan.request.entry.name == "lattice"
        ):  # its exact values are too costly at these sizes
            assert all(map(run.claim.needs, points))
            continue
        exact = [sum(exact_risks(cell)) for cell in wide.cells]
        if np.isfinite(exact).all() and not run.sweep.crossover:
            table = pd.DataFrame(
                {name: [getattr(p, name) for p in points] for name in ("eta", "steps", "n")}
            )
            scaled = np.array(exact) / min(exact)  # so that none is taken for round-off
            table = table.assign(risk=scaled, se=0.01 * scaled)
            claim = {"rate": bound.rate.formula, "bound": bound.side, "toward": wide.toward}
            [word] = fit(table, x=wide.axis, y="risk", stderr="se", **claim)["verdict"]
            assert word in expected.split(" or "), (bound.name, run.sweep.name)


@pytest.mark.parametrize(
    ("old", "new", "status", "outcome", "said"),
    [
        ("d/n", "d/n^2", 0, "as expected", "is loose"),
        (
            "d/n",
            "d/sqrt(n)",
            1,
            "contradicted",
            "user/my is contradicted",
        ),
        (
            '"8:128:5"',
            '"8,9,10"',
            1,
            "inconclusive",
            "user/my is inconclusive",
        ),
    ],
)
def test_the_exit_status_and_the_outcome(scolab, tmp_path, old, new, status, outcome, said):
    source = TEMPLATE.read_text("utf-8").replace('"lower"', '"lower", algorithm="sgd"')
    (tmp_path / "my.py").write_text(source.replace(old, new), "utf-8")
    ran = scolab("verify my.py --out out")
    assert ran.status == status
    assert said in " ".join(ran.out.split())
    assert list(pd.read_csv(tmp_path / "out/verdicts.csv")["outcome"]) == [outcome]
    assert "reconstructed" not in ran.out


def test_a_wrong_exact_value_is_contradicted_and_its_meaning_withheld(
    scolab, tmp_path, monkeypatch
):
    true = witness.probability
    monkeypatch.setattr(witness, "probability", lambda p: 0.9 * true(p))
    assert scolab("verify witness --out out").status == 1
    assert set(pd.read_csv(tmp_path / "out/verdicts.csv")["verdict"]) == {"differs"}
    assert "settles at" not in (tmp_path / "out/report.html").read_text("utf-8")


@pytest.mark.slow
def test_a_risk_that_only_falls_does_not_pass_for_a_level_one(monkeypatch, bench):
    monkeypatch.setattr(overfitting, "_LEVEL_SUM", "lemma20")
    checks = [c for c in overfitting.run(bench).checks if c.name.startswith("realizable")]
    assert [check.verdict for check in checks] == ["differs"] * 2 + ["still falls"] * 2


def test_a_repeated_pick_too_rare_to_come_is_no_contradiction(bench):
    evidence = witness_paths.run(replace(bench, full=True))
    second = evidence.numbers.query("step == 2 and algorithm == 'SGD'")
    assert (second["stderr"] < 1e-15).any()
    assert {check.verdict for check in evidence.checks} == {"matches"}


def test_a_count_differs_only_when_it_is_very_unlikely():
    verdicts = [
        probabilities.check_binomial(
            "", pd.DataFrame([{"n": 1, **probabilities.share(hits, 10_000, 0.5)}]), "n"
        ).verdict
        for hits in (0, 4700, 4800, 5200, 5300)
    ]
    assert verdicts == ["differs", "differs", "matches", "matches", "differs"]


def test_the_exact_laws_of_lemma12(bench):
    chances = [lemma12_law.event_probability(n) for n in range(1, 200)]
    assert min(chances) == pytest.approx(0.1875)
    assert lemma12_law.event_probability(10**6) == pytest.approx(0.3085, abs=1e-3)
    cells = [replace(cell, trials=400_000) for cell in bench.cells("lemma12", n=16, horizon="4*n")]
    levels = np.array([0.003, 0.06, 0.3, 1.0])
    for cell, risks in zip(cells, bench.risks(cells), strict=True):
        exact = lemma12_law.risk_below(cell.point, cell.algorithm.name, levels)
        np.testing.assert_allclose((risks[:, None] < levels).mean(axis=0), exact, atol=0.004)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("theorem9", "Did you mean"),
        ("--seed x", "--seed"),
        ("bare.py", "claims no rate"),
        ("rare+hinge", "--rate"),
    ],
)
def test_bad_input(scolab, tmp_path, line, message):
    (tmp_path / "bare.py").write_text(re.sub(r" *claim=.*\n", "", TEMPLATE.read_text("utf-8")))
    ran = scolab(shlex.join(["verify", *line.split()]))
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err
    assert not (tmp_path / "results").exists()
