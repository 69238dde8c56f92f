"""A user's report quotes their code, and its figures can be shared and drawn again."""

import html

import pytest

import scolab as lab
from scolab.analysis.bounds import Rate
from scolab.analysis.reading.saved_claims import as_drawn, claims_from

PAPER = '''"""A bowl of curvature gamma <b>and no samples</b>."""
import numpy as np
import scolab

TOKEN = "never to be shown"


def half(x):
    return x / 2 + 0 * len(TOKEN)


def loss(w, z, p):
    """Its docstring."""
    return half(p.gamma * w @ w)


bowl = scolab.Construction(
    name="bowl", loss=loss, start=lambda data, p: np.ones(1), minimiser=lambda p: [0.0],
    parameters={"gamma": 0.5, "m": lambda p: 2 * p.n},
)
common = dict(construction=bowl, algorithm="gd", bound="upper", figure="both", backend="reference")
sweep = scolab.Sweep("gamma", steps=64, params={"gamma": "1e-6:1e-4:3"}, toward="small")
paper = scolab.Paper(
    citation={"authors": ["A. Author"], "title": "A bowl"},
    claims=[
        scolab.Claim("last", iterate="last", rate="gamma", sweeps=[sweep], **common),
        scolab.Claim("mean", rate="sqrt(gamma)", expected="loose", sweeps=[sweep], **common),
    ],
)
'''


@pytest.fixture
def folder(scolab, tmp_path):
    (tmp_path / "mine.py").write_text(PAPER, "utf-8")
    ran = scolab("verify mine.py --out out")
    assert ran.status == 0, ran.out + ran.err
    return tmp_path / "out"


def test_the_report_quotes_the_code_as_text_and_no_global(folder):
    page = (folder / "report.html").read_text("utf-8")
    assert "<b>and no samples" not in page
    assert "never to be shown" not in page
    for quoted in (
        "curvature gamma <b>and no samples</b>",
        '"""Its docstring."""\n    return half(p.gamma * w @ w)\n\ndef half(x):',
        "lambda data, p: np.ones(1)<",
        "gamma = 0.5\nm = lambda p: 2 * p.n",
        "slope in γ",
    ):
        assert quoted in html.unescape(page)


def test_claims_that_share_a_figure_keep_their_own_rates_and_verdicts(folder):
    drawn = as_drawn(claims_from((folder / "figures.json").read_text("utf-8")))
    [section] = drawn["mine-last"]
    assert len({curve.sweep for curve in section.curves}) == 1
    found = [(curve.bound.rate.text, curve.verdict.word) for curve in section.curves]
    assert found == [("γ", "tight"), ("√γ", "loose")]


def test_plot_draws_a_verification_again(scolab, folder):
    assert scolab("plot out --claim mean --style icml --line gamma^2").status == 0
    caption = (folder / "plot/mine-mean.tex").read_text("utf-8")
    assert r"$O(\gamma)$" in caption
    assert r"$O(\sqrt{\gamma})$" in caption
    assert "Grey lines" in caption
    assert r"against $\gamma$ at $\eta $~=~0.5, $T$~=~64" in caption
    assert "mine-last.png, mine-last.pdf, mine-mean.png" in scolab("plot out").out
    for flags, said in {
        "--claim nothing": "claim with a sweep",
        "--panels 1": "needs one --claim",
        "--rate 1/n": "keep their claims",
        "--line 1/q": "--line: cannot read",
        "--line 0*n": "must be positive",
    }.items():
        ran = scolab(f"plot out {flags}")
        assert (ran.status, said in ran.err) == (2, True), ran.err
    (folder / "figures.json").unlink()
    assert "Run the same `scolab verify` again" in scolab("plot out").err


def test_a_reference_line_has_its_slope_and_passes_through_the_first_point():
    result = lab.sweep("lemma20", steps=[16, 64, 256], algorithm="gd")
    [axes] = result.figure(line=["1/sqrt(T)"]).axes
    [line] = (each for each in axes.lines if each.get_label() == r"$\propto 1/\sqrt{T}$")
    first = result.results["excess_risk"][0]
    assert list(line.get_ydata()) == pytest.approx([first, first / 2, first / 4])


def test_a_caption_gives_the_constants_that_its_formulas_mention(scolab, tmp_path):
    (tmp_path / "mine.py").write_text(PAPER, "utf-8")
    job = "--construction mine.py --algorithm gd --n 2,4,8 -T m*n^2 --rate gamma/T --bound upper"
    assert scolab(f"sweep {job} --set m=3 --style icml --out out").status == 0
    caption = (tmp_path / "out/rates.tex").read_text("utf-8")
    assert r"$T$~=~$m\cdot n^{2}$, $m$~=~3, $\gamma$~=~0.5." in caption


def test_greek_names_are_set_as_greek():
    rate = Rate.parse("lambda_*beta1/Delta + gammas", ["lambda_", "beta1", "Delta", "gammas"])
    assert rate.text == "λβ₁/Δ + gammas"
    assert rate.latex == r"\lambda \beta_{1}/\Delta+\mathrm{gammas}"
