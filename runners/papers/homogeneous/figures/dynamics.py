"""Plot the dynamics of SGD on a homogeneous loss: its identities, exponents and convergence."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .....analysis.figures.canvas import panel_grid
from .....analysis.figures.series import STEP, log_log, slope_text, styled

_LEAST_DRAWN = 1e-17


def identities_figure(errors: pd.DataFrame, identities: Sequence[str]) -> Figure:
    title = "Claim (Lemma 1): the effective step, Euler's identity and the norm's recursion."
    note = (
        "The largest relative error over the steps of literal SGD on the weights. The dotted line "
        f"is float64's precision, and an error of 0 is drawn at {_LEAST_DRAWN:g}."
    )
    with panel_grid(1, len(identities), title, note) as (figure, [panels]):
        for axes, identity in zip(panels, identities, strict=True):
            for name, rows, style in styled(errors, "construction"):
                axes.plot(rows["H"], rows[identity].clip(_LEAST_DRAWN), " ", label=name, **style)
            axes.axhline(np.finfo(float).eps, color="0.4", linestyle=":")
            axes.set(title=identity, xlabel="degree $H$", ylabel="largest error", yscale="log")
            axes.set(xticks=errors["H"].unique(), ylim=(_LEAST_DRAWN / 2, 1e-11))
        panels[0].legend(loc="upper left")
    return figure


def exponents_figure(curves: pd.DataFrame) -> Figure:
    title = (
        "Claim (Lemma 3): under an effective step c/t the nominal step is Ω(t^((H−4)/2)). It has "
        "that exponent at c*, and a larger one at the paper's c₂ = 1."
    )
    note = (
        "Geometric means over trials; slopes are fitted from t = 10,000 on, with the derived "
        "exponent in brackets. radial has u = 1, d = 5, p = 0.1 and n = 200,000."
    )
    panels = curves.groupby(["construction", "quantity", "constant"], sort=True)
    with panel_grid(2, 4, title, note) as (figure, grid):
        for axes, ((name, quantity, constant), rows) in zip(grid.flat, panels, strict=True):
            for degree, own, style in styled(rows, "H"):
                slope, predicted = own[["slope", "predicted"]].iloc[0]
                label = f"H = {degree:g}: {slope_text(slope)} ({predicted:g})".replace("-", "−")
                axes.plot(own["t"], 10 ** own["log10"], label=label, markevery=2, **style)
            what = "nominal step η" if quantity == "η" else r"$\|w\|^2$"
            log_log(axes, f"{name}, {constant}", STEP, what, 0.25)
    return figure


def separation_figure(curves: pd.DataFrame) -> Figure:
    title = "Claim (Theorem 2, Example 3): polynomial convergence, where a step 1/t is logarithmic."
    note = "GD on (w₁² + 2w₂²)^1.5 from (1, 1)/√2. Slopes are fitted from t = 10,000 on."
    with panel_grid(1, 2, title, note) as (figure, [(power, slow)]):
        for name, rows, style in styled(curves, "schedule"):
            label = f"{name}: {slope_text(rows['slope'].iloc[0])}"
            power.plot(rows["t"], rows["excess"], label=label, markevery=2, **style)
        log_log(power, "Excess loss on the sphere", STEP, "excess loss", 0.2)
        slow.plot(rows["t"], rows["excess"] ** -0.5, markevery=2, **style)
        slow.set(xscale="log", xlabel=STEP, ylabel=r"$1/\sqrt{\mathrm{excess\ loss}}$")
        slow.set_title(f"{name}: linear in log t")
    return figure
