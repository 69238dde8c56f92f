"""Compare coupled runs with lemma12's exact distance, Hardt et al.'s bound, and the gap."""

import numpy as np
import pandas as pd

from ....analysis.gap_bounds import proposition3
from ....analysis.metrics import measuring
from ....analysis.reports.scoreboard import Evidence
from ....analysis.wording import in_words
from ....constructions.core.construction import Construction
from ...core.measures import STABILITY
from ...verify.bench import Bench
from ...verify.checks import check_exact, check_inequality, slope_in
from .figures.gaps import stability_figure
from .settings import check_vanishes, largest_ratio, papers_step

# Convex, 1-Lipschitz and 1-smooth. The samples pull against each other, so the bound is nearly met.
_LIPSCHITZ = Construction(
    name="pseudo_huber",
    loss=lambda w, z, p: np.sqrt(1 + (w[0] - z) ** 2),
    gradient=lambda w, z, p: (w - z) / np.sqrt(1 + (w[0] - z) ** 2),
    sample=lambda rng, count, p: rng.choice([-3.0, 3.0], size=count),
    start=lambda data, p: np.zeros(1),
    risk=lambda w, p: (np.sqrt(1 + (w[0] - 3) ** 2) + np.sqrt(1 + (w[0] + 3) ** 2)) / 2,
    minimiser=lambda p: np.zeros(1),
)


def run(bench: Bench) -> Evidence:
    def pairs(construction: object, **job: object) -> pd.DataFrame:
        return bench.table(bench.plan(construction, coupled=True, iterate="last", **job))

    drift = pairs("lemma12", n="8:2048:9" if bench.full else "8:128:5", steps=256, trials=1000)
    steps = "16:65536:7" if bench.full else "16:4096:5"
    convex = pairs(_LIPSCHITZ, n=32, eta=1 / 16, steps=steps, algorithm="sgd", trials=1000)
    grid = {"n": "100:12800:8" if bench.full else "100:800:4", "steps": "20*n", "t0": "n"}
    sphere = pairs("radial", **grid, **papers_step(), trials=600)
    convex["bound"] = [
        proposition3(n=32, steps=count, eta=1 / 16, lipschitz=1, smoothness=1, convex=True).value
        for count in convex["steps"]
    ]
    checks = [
        check_exact(
            "lemma12: distance, against τ(1 − (1 − 1/T)^T)/n",
            rows["distance"],
            rows["distance_stderr"],
            rows["distance_exact"],
            rows["trials"],
            algorithm=str(name).upper(),
        )
        for name, rows in drift.groupby("algorithm")
    ]
    for metric in ("distance", "implied_gap"):
        ratio = largest_ratio(convex, metric, "bound")
        checks.append(check_inequality(f"convex: largest {in_words(metric)}/bound", ratio, "≤", 1))
    noise = np.hypot(sphere["implied_gap_stderr"], sphere["paired_gap_stderr"])
    title = "radial: implied gap, against the gap itself"
    checks.append(
        check_exact(
            title, sphere["implied_gap"], pd.Series(noise), sphere["paired_gap"], sphere["trials"]
        )
    )
    for metric in STABILITY[:3]:
        slope = slope_in(measuring(sphere, metric), "n")
        limit = -1.0 if "squared" in metric else -0.5
        checks.append(check_vanishes(f"radial: {in_words(metric)} in n", slope, limit))
    meaning = (
        "The distance matches its exact value on lemma12, and stays under the convex bound. On "
        "radial it falls about as 1/n after 20 epochs, and its square about as 1/n². Uniform "
        "stability is a supremum, so these means only estimate it from below."
    )
    kept = [
        "construction",
        "algorithm",
        "steps",
        "n",
        "trials",
        *STABILITY,
        "distance_exact",
        "bound",
    ]
    numbers = pd.concat([drift, convex, sphere])[kept]
    return Evidence(checks, stability_figure(drift, convex, sphere), numbers, meaning)
