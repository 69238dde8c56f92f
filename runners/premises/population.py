"""Test that the population risk is the mean loss, and that it is least at the minimiser."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...constructions.core.definition import Vector
from ..backends.runner import projected
from .findings import UNTESTED, Finding, Probe, refuted, upheld
from .probes import RANDOM, Probes

SAMPLES = 8192
# A mean that is off by _SUSPECT standard errors is drawn again from _MORE times the samples, and
# must then be off by _REFUTED. A true premise does both about once in 10^8 tests.
_SUSPECT, _MORE, _REFUTED = 2.5, 16, 5.0
_COORDINATES = 512


class _Mean(NamedTuple):
    value: float
    stderr: float
    expected: float

    @property
    def errors(self) -> float:
        """The signed deviation in standard errors. Round-off is a noiseless loss's only noise."""
        noise = self.stderr + 1e-9 * (abs(self.value) + abs(self.expected))
        return (self.value - self.expected) / noise if noise else 0.0


def _sampled(
    probes: Probes, of: Callable[[Any], float], expected: float, below: bool = False
) -> _Mean:
    for count in (SAMPLES, _MORE * SAMPLES):
        each, weights = probes.fresh(count)
        values = np.array([of(z) for z in each])
        value = float(np.average(values, weights=weights))
        stderr = float(np.sqrt(np.average((values - value) ** 2, weights=weights) / (count - 1)))
        # A sample too rare to have been drawn would still count in the true mean.
        unseen = (
            0.0 if probes.problem.deterministic else max(np.ptp(values), probes.scale**2) / count
        )
        mean = _Mean(value, stderr + unseen + probes.round_off(), expected)
        if not (-mean.errors if below else abs(mean.errors)) > _SUSPECT:
            break
    return mean


def _some_points(probes: Probes) -> list[Probe]:
    random = [probe for probe in probes.all if probe.origin == RANDOM]
    chosen = [probes.on_runs[0], probes.on_runs[-1], *random[len(random) * 4 // 7 :][:2]]
    return [probe._replace(z=None) for probe in chosen]


def population_risk(probes: Probes) -> Finding:
    problem, p, w_star = probes.problem, probes.p, probes.minimiser
    if problem.construction.risk is None:
        how = "estimated on fresh samples" if problem.estimated else "the training loss"
        return Finding("population risk", UNTESTED, f"none is given, so it is {how}")

    def means(probe: Probe) -> Iterator[tuple[str, Probe, _Mean]]:
        w = probe.w
        yield "risk", probe, _sampled(probes, lambda z: probes.loss(w, z), problem.risk(w, p))
        if w_star is not None and not problem.construction.realizable:
            # A large common noise can hide a wrong term, but cancels on the same samples.
            excess = problem.risk(w, p) - problem.risk(w_star, p)
            difference = _sampled(
                probes, lambda z: probes.loss(w, z) - probes.loss(w_star, z), excess
            )
            yield "excess risk", probe, difference

    found = [each for probe in _some_points(probes) for each in means(probe)]
    what, probe, mean = max(found, key=lambda each: np.nan_to_num(abs(each[2].errors), nan=np.inf))
    if abs(mean.errors) <= _REFUTED:
        text = f"within {abs(mean.errors):.1f} standard errors of the mean loss of fresh samples"
        return upheld("population risk", text)
    sampled = f"{mean.value:.6g} ± {mean.stderr:.2g}"
    text = f"the {what} is given as {mean.expected:.6g}, but samples give {sampled}"
    return refuted("population risk", text, probe)


def _downhill(probes: Probes, w_star: Vector) -> list[Vector]:
    """Return the unit vectors along which the risk is most likely to fall from `w_star`."""
    each, weights = probes.fresh(SAMPLES)
    grads = [
        sum(count * probes.gradient(w_star, z) for z, count in zip(each, weights, strict=True))
    ]
    if not probes.problem.estimated:
        grad, h = np.zeros_like(w_star), 1e-5 * probes.scale
        for index in probes.rng.permutation(len(w_star))[:_COORDINATES]:
            nudge = h * (np.arange(len(w_star)) == index)
            ahead, behind = (probes.risk(w_star + side * nudge) for side in (1, -1))
            grad[index] = np.nan_to_num(ahead - behind)
        grads.append(grad)
    return [-np.asarray(grad) / norm for grad in grads if (norm := np.linalg.norm(grad)) > 0]


def _steps_from_minimiser(probes: Probes, lengths: Sequence[float]) -> list[Probe]:
    if (w_star := probes.minimiser) is None:
        return []
    shifts = (h * probes.scale * u for u in _downhill(probes, w_star) for h in lengths)
    return [
        Probe(projected(w_star + shift, probes.radius), None, "a step downhill from w*")
        for shift in shifts
    ]


def _lower_by_formula(probes: Probes) -> tuple[str, Probe] | None:
    problem, p, w_star = probes.problem, probes.p, probes.minimiser
    least, stated = problem.least_risk(p), problem.stated("minimum_risk", p)
    assert least is not None
    if (
        w_star is not None
        and stated is not None
        and abs(stated - least) > 1e3 * probes.round_off(least)
    ):
        return f"its risk is {least:.9g}, not {stated:.9g}", Probe(w_star, None, "the minimiser")
    near = _steps_from_minimiser(probes, [10.0**-k for k in range(8)])
    lowest = min(
        *near, *probes.all, key=lambda probe: np.nan_to_num(probes.risk(probe.w), nan=np.inf)
    )
    fall = least - probes.risk(lowest.w)
    text = f"the risk at w is {fall:.3g} below the stated minimum"
    return (text, lowest._replace(z=None)) if fall > probes.round_off(least) else None


def _lower_by_sampling(probes: Probes) -> tuple[str, Probe] | None:
    w_star, stated = probes.minimiser, probes.problem.stated("minimum_risk", probes.p)
    if w_star is not None and stated is not None:
        mean = _sampled(probes, lambda z: probes.loss(w_star, z), stated)
        if abs(mean.errors) > _REFUTED:
            text = f"its risk is {mean.value:.6g} ± {mean.stderr:.2g}, not {stated:.6g}"
            return text, Probe(w_star, None, "the minimiser")
    near = _steps_from_minimiser(probes, [0.1, 0.003])
    for probe in (*near, *_some_points(probes)[:2]):

        def excess(z: Any, w: Vector = probe.w) -> float:
            least = (stated or 0.0) if w_star is None else probes.loss(w_star, z)
            return probes.loss(w, z) - least

        if (mean := _sampled(probes, excess, 0.0, below=True)).errors < -_REFUTED:
            fall = f"{-mean.value:.3g} ± {mean.stderr:.2g}"
            return f"the risk at w is {fall} below the stated minimum", probe
    return None


def minimiser(probes: Probes) -> Finding:
    lower = (_lower_by_sampling if probes.problem.estimated else _lower_by_formula)(probes)
    if lower:
        return refuted("minimiser", *lower)
    what = "minimum_risk, which may be too low" if probes.minimiser is None else "that of w*"
    return upheld("minimiser", f"no risk was found below {what}")
