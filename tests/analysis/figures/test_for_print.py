"""Figures in a venue's style: their size and fonts, their lettering, and their LaTeX."""

import re
import shutil
import subprocess
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_pdf import PdfFile
from matplotlib.text import Text

import scolab as lab
from scolab.analysis.bounds import Bound, Rate
from scolab.analysis.curves import Curve, Section
from scolab.analysis.figures.canvas import file_of
from scolab.analysis.figures.drawings import figure_of, files_of
from scolab.analysis.figures.look import STYLES, Look
from scolab.analysis.reports.latex import escaped

BOUND = Bound(name="b", source="s", side="lower", rate=Rate.parse("1/tau + 1/n"))
NAMES = ["GD", "SGD", "SGD, reshuffle", "SGD, batch 8, last iterate", "ADAM, beta1 0.9", "DP-SGD"]
AXES = {
    "n": 2.0 ** np.arange(4, 13),
    "steps": np.geomspace(1e3, 3e7, 6),
    "eta": 0.3 ** -np.arange(-5, 0),
}
MARKUP = r"a_b & $5 or $6 \input{x} 100% #1 [*] ~^|<>"


def sections(panels, curves, names=NAMES, apart=0.3):
    """Sweeps along different axes, with different ranges, on two instances."""

    def curve(panel, number):
        axis = list(AXES)[panel % 3]
        x = AXES[axis]
        y = 10.0 ** -(2 * panel) * (x / x[0]) ** -(0.5 + panel % 3 + apart * number)
        columns = {"eta": 0.5, "steps": 8, "n": 16, axis: x, "x": x, "trials": 100, "status": "ok"}
        columns |= {"params": "{}", "algorithm_params": "{}", "iterate": "average", "algorithm": ""}
        return Curve(
            points=pd.DataFrame({**columns, "y": y, "y_stderr": 0.01 * y, "y_exact": y}),
            name=names[number],
            axis=axis,
            sweep=str(panel),
            fixed=f"η = 0.5, T = {4096 * (1 + panel)}",
            params={},
            regime="",
            provenance="reconstructed",
            bound=BOUND,
            toward="large",
        )

    return [
        Section(
            name="lemma14",
            choices=(f"{start} start",),
            curves=tuple(curve(panel, number) for panel in own for number in range(curves)),
            bound=BOUND,
        )
        for start, own in (("witness", range(0, panels, 2)), ("spread", range(1, panels, 2)))
        if own
    ]


def lettering(figure):
    """Return each text that the PDF draws, with its box in points."""
    found, draw = [], Text.draw

    def recording(text, renderer):
        if text.get_visible() and text.get_text().strip():
            found.append((text.get_text(), text.get_window_extent(renderer).frozen()))
        draw(text, renderer)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", recording)
        patch.setattr(PdfFile, "finalize", lambda file: None)  # which only embeds the fonts, slowly
        file_of(figure, "pdf")
    return list({(text, box.bounds): (text, box) for text, box in found}.values())


def assert_legible(figure):
    texts, (width, height) = lettering(figure), 72 * figure.get_size_inches()
    assert len(texts) > 4 * len(figure.axes) - 8
    for text, box in texts:
        assert -0.3 <= box.x0 < box.x1 <= width + 0.3, text
        assert -0.3 <= box.y0 < box.y1 <= height + 0.3, text
    for (one, box), (other, second) in combinations(texts, 2):
        assert not box.padded(-0.3).overlaps(second.padded(-0.3)), (one, other)
    assert not figure.caution


@pytest.mark.slow
@pytest.mark.parametrize("panels", range(1, 9))
@pytest.mark.parametrize("style", STYLES)
@pytest.mark.renders
def test_no_text_overlaps_or_is_cut_off(style, panels):
    """Six curves are the most crowded. Each smaller number meets every style and panel count."""
    for curves in (6, 1 + (STYLES.index(style) + panels) % 5):
        assert_legible(figure_of(sections(panels, curves), Look(style=style)))
    if style in ("icml", "aistats"):
        assert_legible(figure_of(sections(panels, 6), Look(style=style, width="page")))


@pytest.mark.renders
def test_the_check_sees_text_that_collides():
    figure = figure_of(sections(2, 2), Look(style="icml"))
    figure.axes[0].set_title("A title that is far too long for the panel under it", x=0, ha="left")
    with pytest.raises(AssertionError, match="far too long"):
        assert_legible(figure)


@pytest.mark.parametrize(
    ("style", "width", "inches"),
    [
        ("icml", "column", 3.25),
        ("icml", "page", 6.75),
        ("aistats", "column", 3.25),
        ("neurips", "page", 5.5),
        ("jmlr", "column", 6),
    ],
)
@pytest.mark.renders
def test_the_pdf_has_the_venue_s_width_and_no_type_3_font(style, width, inches, caplog):
    look = Look(style=style, width=width)
    files = files_of("rates", figure_of(sections(2, 2), look), look, ["pdf"])
    assert float(re.search(rb"/MediaBox \[ ?0 0 ([\d.]+)", files["rates.pdf"])[1]) == 72 * inches
    assert (b"/FontFile2" in files["rates.pdf"], b"/Type3" in files["rates.pdf"]) == (True, False)
    assert (b"begin{figure*}" in files["rates.tex"]) == (inches == 6.75)
    assert not caplog.records


@pytest.mark.renders
def test_verdicts_and_caveats_leave_the_picture_for_the_caption():
    look = Look(style="icml")
    figure = figure_of(sections(2, 2), look)
    drawn = [text for text, _ in lettering(figure)]
    text = files_of("rates", figure, look, ())["rates.tex"].decode()
    for words in ("fails", "reconstructed from the paper's prose", "slope", "as implemented here"):
        assert (words in " ".join(drawn), words in text) == (False, True), words
    assert [drawn.count(each) for each in ("GD", "SGD", "excess risk")] == [1, 1, 1]
    assert r"(b) & GD & $-1.500\pm0.00" in text


def test_six_curves_that_coincide_all_show_and_differ_in_shape():
    figure = figure_of(sections(1, 6, apart=0), Look(style="icml"))
    lines = [line for line in figure.axes[0].lines if line.get_marker() != "None"]
    assert len({line.get_marker() for line in lines}) == 6
    for point in range(len(AXES["n"])):
        here = [
            line for line in lines if point % line.get_markevery()[1] == line.get_markevery()[0]
        ]
        small, large = sorted(here, key=lambda line: line.get_markersize())
        assert small.get_markersize() < 0.7 * large.get_markersize()
        assert small.get_zorder() > large.get_zorder()
    assert "markers alternate" in figure.caption.notes[-1]


@pytest.mark.parametrize("style", ["", "icml"])
@pytest.mark.renders
def test_labels_names_and_the_ratio_to_the_rate(style):
    look = Look(style=style, ratio=True, xlabel="$x$", ylabel="$y^{$", names={"gd": "_$mine$"})
    figure = figure_of(sections(1, 2), look)
    drawn = " ".join(text for text, _ in lettering(figure)).replace("\\", "")
    assert all(each in drawn for each in ("$x$", "$y^{$", "_$mine$"))
    x = AXES["n"]
    heights = figure.axes[0].containers[0][0].get_ydata()
    assert list(heights) == pytest.approx((x / x[0]) ** -0.5 / (1 / 4 + 1 / x))


@pytest.mark.renders
def test_two_panels_at_the_size_of_a_column(sweep, scolab):
    sweep("lemma19 --n 8:32:3 -T 64:256:3 --trials 20")
    ran = scolab("plot out --panels 1,5 --size 3.25x1.8")
    assert (ran.status, ran.err) == (0, "")
    table = pd.read_csv("out/results.csv")
    assert_legible(lab.plot(table, axis="n", panels=[1, 3], size=(3.25, 1.8)))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--style acl", "Choose from: icml"),
        ("--width page", "Give --style too"),
        ("--style icml --width page --size 3x3", "Leave out either"),
        ("--style icml --name ADAM=a", "unknown curve 'ADAM'"),
        ("--style icml --name GD=SGD", "the same name"),
        ("--name GD", "and its new one"),
        ("--ratio", "Give one with --rate"),
        ("--size 2x2", "--panels"),
    ],
)
def test_a_look_that_cannot_be_drawn_writes_nothing(sweep, scolab, flags, message):
    folder = sweep("zhang --set mu=1 --n 8:32:3 -T 8:32:3 --trials 8").folder
    ran = scolab(f"plot out {flags}")
    assert (ran.status, ran.err.count("\n"), message in ran.err) == (2, 1, True), ran.err
    assert not (folder / "plot").exists()


def test_a_sweep_whose_figure_cannot_fit_still_saves_its_results(scolab, tmp_path):
    line = "sweep --construction lemma20 --eta 0.1:0.5:6 -T 64:2048:6 --out out --style slides"
    ran = scolab(line)
    assert (ran.status, "--panels" in ran.err, "slope" in ran.out) == (2, True, True)
    assert {"results.csv", "rates.pdf"} <= {file.name for file in (tmp_path / "out").iterdir()}


def test_a_legend_that_cannot_fit_is_told():
    table = pd.DataFrame(
        {"n": n, "risk": k / n, "run": f"the run with the long name number {k}"}
        for k in range(1, 12)
        for n in (1, 2, 4)
    )
    with pytest.warns(UserWarning, match="does not fit"):
        lab.plot(table, x="n", y="risk", by="run", size="2x1.6")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "stem"),
    [
        ("sweep --construction theorem8 --n 8:32:3 --trials 8", "rates"),
        ("stability --construction lemma12 --n 8:32:3 -T 32 --trials 40", "rates"),
        ("run job.toml", "rates"),
        ("trajectory --construction rare -T 99", "trajectory"),
        ("ceiling -T 2,3", "ceiling"),
        ("schedules -T 99 --n 9 --eta 0.1,1 --trials 2", "schedules"),
        ("verify lemma20", "lemma20"),
        ("verify lemma17", "witness"),
    ],
)
@pytest.mark.renders
def test_every_command_that_draws_takes_a_style(scolab, tmp_path, line, stem):
    (tmp_path / "job.toml").write_text('construction = "rare"\nn = "4,8,16"\nstyle = "jmlr"')
    ran = scolab(f"{line} --style icml --out out")
    assert ran.status == 0, ran.err
    assert re.search(rb"/MediaBox \[ ?0 0 234 ", (tmp_path / f"out/{stem}.pdf").read_bytes())
    assert rf"\includegraphics{{{stem}}}" in (tmp_path / f"out/{stem}.tex").read_text("utf-8")


@pytest.mark.renders
def test_a_trajectory_keeps_its_own_figure_after_one_in_a_style():
    result = lab.trajectory("rare", steps=99)
    before = file_of(result.figure(), "png")
    assert_legible(result.figure(style="icml", names={"SGD": "stochastic"}))
    assert len(result.figure(style="neurips", panels="1,3").axes) == 2
    assert file_of(result.figure(), "png") == before


def test_users_text_is_escaped():
    assert escaped(MARKUP) == (
        r"a\_b \& \$5 or \$6 {\textbackslash}input\{x\} 100\% \#1 {[}{*}{]} "
        r"{\textasciitilde}{\textasciicircum}$|$\ensuremath{<}\ensuremath{>}"
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.renders
def test_the_latex_compiles_in_two_columns_with_nothing_in_the_margin(tmp_path):
    every = " ".join(map(chr, [*range(33, 0x460), *range(0x2000, 0x2320), 0x540D]))
    jobs = {
        "one": (sections(8, 2, [MARKUP, "[x] é"]), Look(style="icml")),
        "two": (sections(8, 6), Look(style="aistats", width="page")),
    }
    for stem, (drawing, look) in jobs.items():
        for name, content in files_of(stem, figure_of(drawing, look), look, ["pdf"]).items():
            (tmp_path / name).write_bytes(content)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{graphicx,booktabs,tabularx}"
        r"\setlength{\textwidth}{6.75in}\setlength{\columnsep}{0.25in}\setlength{\textheight}{9in}"
        rf"\begin{{document}}\input{{one}}\input{{two}}"
        rf"\raggedright {escaped(every)}\end{{document}}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper"]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert (ran.returncode, bool(re.search(rb"Overfull .hbox|too large", ran.stdout))) == (
        0,
        False,
    ), ran.stdout[-1500:]
