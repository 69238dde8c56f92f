from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import scolab
from scolab.analysis.bounds import Bound, Rate
from scolab.analysis.curves import Curve, Section
from scolab.analysis.figures.canvas import file_of
from scolab.analysis.figures.panels import draw_panel
from scolab.analysis.figures.rates import rates_figure

BOUND = Bound(name="b", source="s", side="lower", rate=Rate.parse("1/n"), conditions="all n")
N = 2.0 ** np.arange(4, 9)


def curve(risks, statuses="ok", algorithm="gd", fixed="η = 0.5", sweep="n"):
    columns = {"x": N, "n": N, "eta": 0.5, "steps": 8, "trials": 100, "iterate": "average"}
    columns |= {"params": "{}", "algorithm_params": "{}"}
    measured = {"y": risks, "y_stderr": 0.001 * risks, "y_exact": risks, "status": statuses}
    return Curve(
        points=pd.DataFrame({**columns, **measured, "algorithm": algorithm}),
        axis="n",
        sweep=sweep,
        fixed=fixed,
        params={},
        regime="",
        provenance="reconstructed",
        bound=BOUND,
        toward="large",
    )


def render(sections):
    return {kind: file_of(rates_figure(sections), kind) for kind in ("png", "pdf")}


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def test_a_panel_on_the_caller_s_axes_shows_slope_claim_and_verdict():
    axes = Figure().subplots()
    draw_panel(axes, [curve(1 / N), curve(N**-2, algorithm="sgd")])
    assert (axes.get_xscale(), axes.get_yscale(), axes.get_title("left")) == (
        "log",
        "log",
        "η = 0.5",
    )
    assert legend(axes) == [
        "GD: slope −1.000 ± 0.001",
        "SGD: slope −2.000 ± 0.001",
        "exact expectation",
        r"claim $\propto 1/n$: slope −1",
    ]
    assert axes.texts[0].get_text() == "GD tight, SGD fails"
    dashed = next(line for line in axes.lines if line.get_linestyle() == "--")
    assert np.ptp(dashed.get_ydata() * N) == 0


@pytest.mark.parametrize(("toward", "crosses"), [("large", True), ("small", False), (None, False)])
def test_the_claimed_line_crosses_only_a_curve_that_fails(toward, crosses):
    axes, steep = Figure().subplots(), replace(curve(N**-3), toward=toward)
    draw_panel(axes, [steep])
    dashed = next(line for line in axes.lines if line.get_linestyle() == "--")
    assert np.any(dashed.get_ydata() > N**-3) == crosses == (steep.verdict.word == "fails")


def test_points_left_out_of_the_fit_stay_visible():
    axes = Figure().subplots()
    risks = np.array([0, np.inf, 1, 0.5, 0.25])
    draw_panel(axes, [curve(risks, ["zero", "diverged", "ok", "ok", "ok"])])
    assert {"GD: slope −1.000 ± 0.002", "zero, off the scale", "diverged, off the scale"} <= {
        *legend(axes)
    }
    assert set(N) <= {x for line in axes.lines for x in line.get_xdata()}


@pytest.mark.parametrize("sweeps", [1, 4, 40])
def test_all_text_is_on_the_page_and_no_legend_hides_a_point(sweeps):
    curves = tuple(curve(N ** (2.0 - k % 5), sweep=str(k)) for k in range(sweeps))
    section = Section(name="t", curves=curves, headline="A long headline. " * 12)
    with matplotlib.rc_context({"font.size": 8.5}):
        figure = rates_figure([section])
        FigureCanvasAgg(figure).draw()
    assert min(sweeps, 10) == len(figure.axes)
    assert all(text.get_window_extent().x1 < figure.bbox.x1 for text in figure.texts)
    for axes in figure.axes:
        drawn = [axes.transData.transform(line.get_xydata()) for line in axes.lines]
        assert axes.get_legend().get_window_extent().count_contains(np.vstack(drawn)) == 0


@pytest.mark.renders
def test_files_ignore_the_user_s_settings_and_embed_no_type_3_font():
    section = Section(name=r"costs $\bad$", curves=(curve(1 / N, fixed=r"$\bad$"),))
    with matplotlib.rc_context({"text.usetex": True, "pdf.fonttype": 3}):
        files = render([section])
    assert files["png"].startswith(b"\x89PNG")
    assert b"/FontFile2" in files["pdf"]
    assert b"/Type3" not in files["pdf"]


def test_a_long_curve_is_drawn_thinned_and_fitted_whole():
    step = np.arange(1.0, 5001)
    table = pd.DataFrame({"step": step, "loss": 1 / step})
    figure = scolab.plot(table, x="step", y="loss")
    drawn = figure.axes[0].containers[0][0].get_xdata()
    assert (drawn[0], drawn[-1], 100 < len(drawn) <= 200) == (1, 5000, True)
    assert "all are fitted" in " ".join(" ".join(t.get_text().split()) for t in figure.texts)


@pytest.mark.parametrize(("stderr", "fills"), [(0.001, True), (0.5, False)])
def test_a_table_s_axis_is_scaled_to_its_data_and_their_bars(stderr, fills):
    table = pd.DataFrame({"n": N, "loss": 3 * N**-0.02, "stderr": stderr})
    axes = scolab.plot(table, x="n", y="loss", style="icml").axes[0]
    low, high = axes.get_ylim()
    assert (np.ptp(np.log(table["loss"])) > 0.7 * np.log(high / low)) == fills
    assert sum(low <= tick <= high for tick in axes.get_yticks()) >= 2
