"""What is shown of a trajectory. A table is shown according to the columns that it has."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from ..wording import paragraph


class View(NamedTuple):
    quantities: dict[str, str]  # the usual columns to show, with their labels
    last_usual: str  # the measures after this column are further metrics, and are shown too
    diagnosis_in_title: bool = True
    prefers_linear_axes: bool = False  # if so, only a risk that varies tenfold gets a log axis


_STANDARD = View(
    {
        "excess_risk": "excess risk",
        "training_risk": "training risk",
        "gap": "generalization gap",
        "distance": "distance to the minimiser",
    },
    last_usual="training_excess",
)
_ON_THE_SPHERE = {
    "population_risk": "population loss on the sphere",
    "training_risk": "training loss on the sphere",
    "accuracy": "population accuracy",
    "log10_norm": r"$\log_{10}$ weight norm",
    "log10_nominal_step": r"$\log_{10}$ nominal step",
    "log10_effective_step": r"$\log_{10}$ effective step",
}


def view_of(recorded: pd.DataFrame) -> View:
    if "log10_norm" not in recorded:
        return _STANDARD
    quantities = _ON_THE_SPHERE
    if recorded["accuracy"].isna().all():
        others = {name: text for name, text in _ON_THE_SPHERE.items() if name != "accuracy"}
        quantities = {"excess_risk": "excess loss on the sphere", **others}
    return View(quantities, "largest_rho", diagnosis_in_title=False, prefers_linear_axes=True)


def estimates_in_words(run: pd.DataFrame) -> Iterator[str]:
    """Yield a paragraph on the constants of a homogeneous model, if the run estimated them."""
    if "estimated_kink" in run and run["estimated_kink"].notna().all():
        end = run.iloc[-1]
        yield paragraph(
            f"These constants are estimates, and are not bounds. The least loss is at most "
            f"{run['population_risk'].min():.3g}, and the training loss fell to "
            f"{run['training_risk'].min():.3g}. The first trial reached a loss of "
            f"{end['estimated_largest_loss']:.3g}, L = {end['estimated_lipschitz']:.3g}, β = "
            f"{end['estimated_smoothness']:.3g} and γ = {end['estimated_kink']:.3g}. On average ρ "
            f"ranged from {end['least_rho']:.3g} to {end['largest_rho']:.3g}.",
            "  ",
        )
