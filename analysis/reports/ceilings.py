"""Say what the worst cases are, what they cover, and how near the built-in instances come."""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from ..means import margin_of
from ..measured_curve import FAR_FROM_EXACT
from ..wording import algorithm_label, capped_table, listed, paragraph, plus_or_minus

# The columns that say which ceiling a row is about.
SETTINGS = ["eta", "steps", "n", "iterate", "algorithm", "algorithm_params"]
_OF_PLAIN_GD = {"algorithm": "gd", "algorithm_params": "{}"}
_OF_THE_USUAL_CLASS = {"smoothness": 1.0, "lipschitz": math.inf, "noise": 0.0, "projected": False}
_STATUSES = {
    "inaccurate": "the solver did not converge; the column accuracy gives the error, by which "
    "attained is lowered",
    "failed": "the solver found no value; lower η or T",
}
NO_RISKS = pd.DataFrame(
    columns=[*SETTINGS[:4], "instance", "covered", "trials", "risk", "stderr", *SETTINGS[4:]]
)
DESIGNS = {
    "samples": "designed for n samples",
    "constant": "best constant step",
    "optimization": "designed for optimization",
}


def completed(ceilings: pd.DataFrame, risks: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Fill in the method and the class where the tables do not name them, as in format 1."""
    usual = _OF_PLAIN_GD | _OF_THE_USUAL_CLASS | {"attained": math.nan}
    return (
        ceilings.assign(**{k: v for k, v in usual.items() if k not in ceilings}),
        risks.assign(**{k: v for k, v in _OF_PLAIN_GD.items() if k not in risks}),
    )


def method_in(row: Mapping[Any, Any]) -> str:
    label = algorithm_label(row["algorithm"], row["algorithm_params"], row["iterate"])
    return f"{label}, average iterate" if row["iterate"] == "average" else label


def scope_of(ceilings: pd.DataFrame) -> str:
    """Say which problems the ceilings cover."""
    smoothness, lipschitz, noise, projected = ceilings[list(_OF_THE_USUAL_CLASS)].iloc[0]
    kinds = ["realizable"] * bool(noise == 0) + ["convex"]
    kinds += [f"{smoothness:g}-smooth"] * bool(smoothness < math.inf)
    kinds += [f"{lipschitz:g}-Lipschitz"] * bool(lipschitz < math.inf)
    said = [
        f"The ceiling bounds the expected excess risk on every {', '.join(kinds)} problem whose "
        "start is within 1 of the minimiser and ignores the sample."
    ]
    if 0 < noise < math.inf:
        said.append(f"The gradients at the minimiser have a root mean square of at most {noise:g}.")
    if projected:
        said.append("The method projects on a convex domain that lies within 1 of the start.")
    return " ".join([*said, "The derivation is scolab's own, and has not been peer-reviewed."])


def above_ceiling(ceilings: pd.DataFrame, risks: pd.DataFrame) -> pd.DataFrame:
    """Return the measured risks above the ceiling by more than their noise and its accuracy."""
    both = risks.merge(ceilings[[*SETTINGS, "ceiling", "accuracy"]], on=SETTINGS)
    room = FAR_FROM_EXACT * both["stderr"] + 10 * both["accuracy"] + 1e-7 * both["ceiling"]
    return both[both["risk"] > both["ceiling"] + room]


def _values(ceilings: pd.DataFrame, risks: pd.DataFrame) -> str:
    worst = risks.sort_values("risk").drop_duplicates(SETTINGS, keep="last")
    nearest = {tuple(row[k] for k in SETTINGS): row for row in worst.to_dict("records")}
    rows = [["η", "T", "n", "method", "ceiling", "attained", "status", "nearest built-in"]]
    for row in ceilings.to_dict("records"):
        point = f"{row['eta']:.6g}", str(row["steps"]), str(row["n"]), method_in(row)
        near = nearest.get(tuple(row[k] for k in SETTINGS))
        share = ""
        if near and row["status"] != "failed":
            margin = margin_of(near["stderr"], near["trials"])
            scale = 100 / row["ceiling"]
            percent = plus_or_minus(scale * near["risk"], scale * margin, digits=0)
            share = f"{near['instance']}, {percent}%"
        numbers = (f"{row[name]:.6g}" for name in ("ceiling", "attained"))
        rows.append([*point, *numbers, row["status"], share])
    return capped_table([row[: 7 + bool(nearest)] for row in rows], "ceiling.csv")


def _best_horizons(ceilings: pd.DataFrame) -> str:
    """Tabulate the T with the least ceiling, on each line along which only T changes."""
    if "best" in ceilings:
        return ""
    rows = [["η", "n", "method", "best T", "its ceiling"]]
    solved = ceilings.dropna(subset="ceiling")
    for _, line in solved.groupby([k for k in SETTINGS if k != "steps"], sort=False):
        best = line.nsmallest(1, "ceiling").iloc[0].to_dict()
        if line["steps"].min() < best["steps"] < line["steps"].max():
            point = f"{best['eta']:g}", str(best["n"]), method_in(best), str(best["steps"])
            rows.append([*point, f"{best['ceiling']:.6g}"])
    if len(rows) == 1:
        return ""
    return f"The best horizon on this grid:\n{capped_table(rows, 'ceiling.csv', 32)}"


def _designs(schedules: pd.DataFrame) -> str:
    rows = [["T", "n", "schedule", "ceiling", "optimization", "step sizes"]]
    for row in schedules.to_dict("records"):
        sizes = " ".join(f"{each:.3g}" for each in json.loads(row["step_sizes"]))
        numbers = (f"{row[name]:.5g}" for name in ("ceiling", "optimization"))
        rows.append(
            [str(row["steps"]), str(row["n"]), DESIGNS[row["designed_for"]], *numbers, sizes]
        )
    heading = "Each schedule is a local minimum. The first table's η is its mean step."
    return f"{heading}\n{capped_table(rows, 'schedule.csv')}" * (len(rows) > 1)


def _on_proofs(ceilings: pd.DataFrame) -> Iterator[str]:
    if "certified" in ceilings:
        proved = ceilings["certified"].notna().sum()
        said = f"Proved in exact arithmetic: {proved} of {len(ceilings)} ceilings."
        if proved:
            said += (
                " The bounds are in the column certified, and the proofs in certificate.json. Run "
                "the check_certificate.py beside it to check them again."
            )
        yield said
    if "violation" not in ceilings:
        return
    if len(done := ceilings.dropna(subset="violation")):
        yield (
            f"Written out in coordinates, on populations of up to {done['population'].max():.0f} "
            f"values, the instances break none of {done['inequalities'].sum():,.0f} inequalities "
            f"by more than {done['violation'].max():.0e}."
        )
    if skipped := (ceilings["violation"].isna() & ceilings["ceiling"].notna()).sum():
        yield f"For {skipped} of {len(ceilings)}, no instance is small enough to check that way."


def _remarks(ceilings: pd.DataFrame, risks: pd.DataFrame) -> Iterator[str]:
    yield from (f"{k}: {text}." for k, text in _STATUSES.items() if k in set(ceilings["status"]))
    if (ceilings["program"] != "whole").any():
        yield (
            "Where the whole program is too large, the worst case lies between attained and the "
            "ceiling, which come from two smaller ones."
        )
    if "at_edge" in ceilings and ceilings["at_edge"].any():
        yield "Some best step size is at an end of its range. Widen the range."
    if len(risks) and len(over := above_ceiling(ceilings, risks)["instance"].unique()):
        yield f"Caution: {listed(over)} lies above the ceiling, which contradicts it."
    elif len(risks) and ceilings["ceiling"].notna().any():
        yield "No built-in whose start ignores the sample lies above a ceiling."
    yield from _on_proofs(ceilings)


def summarise_ceilings(ceilings: pd.DataFrame, risks: pd.DataFrame, schedules: pd.DataFrame) -> str:
    covered = risks[risks["covered"].astype(bool)]
    blocks = [_values(ceilings, covered), _best_horizons(ceilings), _designs(schedules)]
    blocks += map(paragraph, [*_remarks(ceilings, covered), scope_of(ceilings)])
    return "\n\n".join(filter(None, blocks))
