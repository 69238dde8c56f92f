"""Follow SGD's excess risk on `amir` over the epochs of one run, under each sampling."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ....analysis.figures.canvas import panel_grid
from ....analysis.figures.series import INTERVALS, draw_means, styled
from ....analysis.means import Estimate, standard_error
from ....analysis.reports.scoreboard import Check, Evidence
from ....analysis.wording import EXCESS, origins
from ....constructions.maths.masked_norm import masked_norm
from ....constructions.maths.outputs import move_weights
from ...verify.bench import Bench
from ...verify.checks import check_inequality, exactly

_EPOCHS, _TRIALS, _SOFT = 16, 32, 1
_SHOWN = (0.5, 1, 1.25, 1.5, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16)
_SAMPLINGS = {
    "reshuffle": "reshuffled each epoch",
    "shuffle_once": "shuffled once",
    "replacement": "with replacement",
}
_INSTANCES = (("amir at soft = 1", "variant"),)


def _floor(eta: float, steps: int, n: int, iterate: str) -> float:
    """Return the risk of the kicks after the first epoch alone, which nothing pulls back."""
    return eta * masked_norm(move_weights(steps, iterate)[n:], offset=_SOFT)


def _measured(bench: Bench, n: int) -> Iterator[pd.DataFrame]:
    steps, eta = [round(each * n) for each in _SHOWN], (_EPOCHS * n) ** -0.5
    job = {"n": n, "steps": steps[-1], "eta": eta, "params": {"soft": _SOFT}, "trials": _TRIALS}
    variants = {"algorithm": "sgd", "sampling": list(_SAMPLINGS), "iterate": "average,last"}
    cells = [replace(c, checkpoints=tuple(steps)) for c in bench.cells("amir", **job, **variants)]
    for cell, risks in zip(cells, bench.risks(cells), strict=True):
        iterate = cell.algorithm.iterate
        yield pd.DataFrame(
            {"iterate": iterate, "sampling": cell.algorithm.sampling, "n": n, "eta": eta}
            | {"epochs": _SHOWN, "steps": steps, "trials": _TRIALS, EXCESS: risks.mean(axis=0)}
            | {"stderr": standard_error(risks)}
            | {"later_kicks": [_floor(eta, each, n, iterate) for each in steps]}
        )


def _checks(rows: pd.DataFrame) -> Iterator[Check]:
    average = rows[rows["iterate"] == "average"]
    # In this unit, one epoch's kicks would cost a constant if none were pulled back.
    unit = float(average["eta"].iloc[0] * math.sqrt(average["n"].iloc[0]))
    for sampling, own in average.groupby("sampling", sort=False):
        shuffles, by_epoch = sampling != "replacement", own.set_index("epochs")
        for epochs, relation in ((1, "≤"), (2, "≥" if shuffles else "≤"), (_EPOCHS, "≥")):
            risk, stderr = by_epoch.loc[epochs, [EXCESS, "stderr"]].to_numpy() / unit
            name = f"risk/(η√n) after {epochs} epoch{'s' * (epochs > 1)}"
            measured, label = Estimate.of_mean(risk, stderr, _TRIALS), _SAMPLINGS[str(sampling)]
            yield check_inequality(name, measured, relation, 0.1, algorithm=label)
    later = rows[(rows["sampling"] != "replacement") & (rows["epochs"] >= 2)]
    ratio = exactly((later[EXCESS] / later["later_kicks"]).min(skipna=False))
    # The closed form leaves out γ₂, which lowers a risk by about a billionth.
    name = "least risk over that of the later kicks, under shuffling"
    yield check_inequality(name, ratio, "≥", 1 - 1e-6)


def _figure(rows: pd.DataFrame) -> Figure:
    n, eta = int(rows["n"].iloc[0]), rows["eta"].iloc[0]
    title = "SGD overfits as soon as it has seen every sample."
    note = (
        f"n = {n} and η = 1/{1 / eta:g}. {INTERVALS} The dotted lines mark the end of the first "
        f"epoch, and ln n epochs, by which draws with replacement have met about every sample. "
        f"{origins(_INSTANCES)}"
    )
    with panel_grid(1, 2, title, note) as (figure, [panels]):
        for axes, (iterate, both) in zip(panels, rows.groupby("iterate"), strict=True):
            for name, own, style in styled(both, "sampling"):
                label = _SAMPLINGS[name]
                draw_means(
                    axes, own, "epochs", EXCESS, "stderr", **style, linestyle="-", label=label
                )
            for epochs in (1, math.log(n)):
                axes.axvline(epochs, linestyle=":", color="0.5", zorder=0)
            axes.set(title=f"{iterate} iterate", xlabel="epochs, $T/n$", ylabel="excess risk")
            axes.set(xlim=(0, None), ylim=(0, None), xticks=np.append(1, np.arange(4, 17, 4)))
        panels[-1].legend(loc="lower right")
    return figure


def run(bench: Bench) -> Evidence:
    rows = pd.concat(_measured(bench, 1024 if bench.full else 256), ignore_index=True)
    meaning = (
        "A kick is pulled back only by samples that had not been drawn when it was made. Shuffling "
        "uses those up in one epoch, and drawing with replacement in about ln n."
    )
    return Evidence(list(_checks(rows)), _figure(rows), rows, meaning, _INSTANCES)
