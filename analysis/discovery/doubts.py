"""What a grid cannot determine about a discovered rate, and which further points would."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..bounds import Rate
from ..wording import listed, rounded
from .features import EXPONENT
from .formulas import monomial, offered, simplest_within, written
from .terms import DiscoveredRate

_POOR = 0.1  # a relative misfit
_USUAL_REACH, _FARTHEST_REACH = 16.0, 64.0


class Doubt(NamedTuple):
    """A sentence, with the variable whose further values would settle it, if some would."""

    text: str
    variable: int | None = None
    factor: float = 1.0  # by which its range must grow: upward, or below 1 downward
    untie: bool = False  # whether it must instead vary while the others stay


def _toward_limit(found: DiscoveredRate, text: str, variable: int) -> Doubt:
    return Doubt(text, variable, _USUAL_REACH ** (found.measured.limits[variable] or 1))


def _into_region(found: DiscoveredRate, text: str, term: int) -> Doubt:
    """Extend the one variable that soonest makes this term several times as large as any other."""
    log_terms = found.form.log_terms(found.features.matrix)
    leads = log_terms[:, [term]] - np.delete(log_terms, term, axis=1)
    best = leads.min(axis=1).argmax()
    exponents = found.form.powers[:, found.features.columns(EXPONENT)]
    gains = exponents[term] - np.delete(exponents, term, axis=0)[leads[best].argmin()]
    # A count cannot fall far below its least value, so the way toward its limit is preferred.
    is_open = gains * found.measured.limits >= 0
    variable = int(np.argmax(np.abs(gains) * np.where(is_open, 1, 0.4)))
    reach = (np.log(8) - leads[best].min()) / max(abs(gains[variable]), 0.1)
    reach = np.clip(reach, np.log(_USUAL_REACH), np.log(_FARTHEST_REACH))
    return Doubt(text, variable, float(np.exp(np.sign(gains[variable]) * reach)))


def _of_the_grid(found: DiscoveredRate) -> Iterator[Doubt]:
    variables = found.measured.variables
    for index, powers in found.features.ties.items():
        others = [(variables[k], float(powers[k])) for k in powers.nonzero()[0]]
        follows = Rate.in_any_names(
            monomial([(each.spelling, power) for each, power in others])
        ).text
        name, rest = variables[index].name, listed([each.name for each, _ in others])
        yield Doubt(
            f"{name} moves together with {rest}, in proportion to {follows}, so their exponents "
            f"cannot be told apart. All of the effect is given to {rest}, and the rate holds only "
            "along this grid.",
            index,
            untie=True,
        )
    for index, column in enumerate(found.measured.x.T):
        if len(np.unique(column)) == 2:
            text = f"{variables[index].name} takes only two values, which cannot show a bend."
            yield _toward_limit(found, text, index)


def _of_the_terms(found: DiscoveredRate) -> Iterator[Doubt]:
    names = [variable.name for variable in found.measured.variables]
    for index, term in enumerate(found.terms):
        if term.is_lower_order:
            continue
        shown = written(term, found.measured).text
        wide = [names[k] for k in np.flatnonzero(term.is_vague)]
        if not term.points_ruled:
            text = (
                f"The term {shown} rules nowhere on this grid: its share is at most "
                f"{term.largest_share:.0%}."
            ) + " It is too vague to be put in the rate." * (not term.is_in_the_rate)
            yield _into_region(found, text, index)
        elif wide:
            text = f"In the term {shown}, the dependence on {listed(wide)} is poorly determined."
            if len(found.terms) > 1:
                yield _into_region(found, text, index)
            else:
                yield _toward_limit(found, text, names.index(wide[0]))
        else:
            for k in (k for k, each in enumerate(term.exponents) if simplest_within(each) is None):
                text = (
                    f"In the term {shown}, the exponent of {names[k]} is no simple fraction. A "
                    "logarithm or a slow correction may be the cause."
                )
                yield _toward_limit(found, text, k)


def _of_absent_variables(found: DiscoveredRate) -> Iterator[Doubt]:
    exponents = np.array([[*map(offered, term.exponents)] for term in found.leading], dtype=float)
    absent = ~exponents.any(axis=0) & ~found.has_logarithm & found.features.independent
    if exponents.any() and absent.any():
        names = listed([found.measured.variables[k].name for k in np.flatnonzero(absent)])
        # Such a term would show where those that were found are smaller.
        steepest = int(np.abs(exponents.sum(axis=0)).argmax())
        factor = _USUAL_REACH ** -(np.sign(exponents[:, steepest].sum()) or -1)
        yield Doubt(f"Any term in {names} rules nowhere on this grid.", steepest, factor)


def _of_the_form(found: DiscoveredRate) -> Iterator[Doubt]:
    selection, measured = found.selection, found.measured
    logged = np.flatnonzero(found.has_logarithm)
    for index in () if selection.needs_logarithms else logged:
        text = (
            f"The logarithm of {measured.variables[index].name} makes the exponents simple, but a "
            "form without it predicts about as well."
        )
        yield _toward_limit(found, text, int(index))
    residuals = measured.log_y - found.log_fitted
    if found.misfit > _POOR:
        worst = int(np.abs(residuals).argmax())
        cause = "more than their noise" if measured.noise.any() else "which may be their noise"
        yield Doubt(
            f"The points are far from the fit, {cause}: at {measured.place(worst)} by a factor of "
            f"{rounded(np.exp(abs(residuals[worst])), 3)}. A sum of powers cannot follow a peak, "
            "a plateau or an exponential. If the grid has one, keep to one side of it."
        )
    if selection.is_limited:
        yield Doubt(f"With {len(residuals)} points, no further term could be tried.", variable=0)


def doubts_about(found: DiscoveredRate) -> list[Doubt]:
    kinds = _of_the_grid, _of_the_terms, _of_absent_variables, _of_the_form
    return [doubt for kind in kinds for doubt in kind(found)]
