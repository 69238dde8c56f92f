"""Test the premises on the minimiser and the start."""

import numpy as np

from ...constructions.core.definition import Vector
from .derivatives import TOLERANCE
from .findings import UNTESTED, Finding, Probe, judged, judged_property
from .probes import DATASETS, Probes

_SAMPLES = 4096
_NO_MINIMISER = "it needs a minimiser"


def realizability(probes: Probes) -> Finding:
    claimed, w_star = probes.problem.construction.realizable, probes.minimiser
    if w_star is None:
        return Finding("realizability", UNTESTED, _NO_MINIMISER, claimed)

    def drop(probe: Probe) -> float:
        losses = probes.loss(w_star, probe.z), probes.loss(probe.w, probe.z)
        fall = losses[0] - losses[1]
        return fall if fall > probes.round_off(*losses) else 0.0

    grads = [(z, probes.gradient(w_star, z)) for z in probes.fresh(_SAMPLES)[0]]
    downhill = [
        Probe(w_star - h * probes.scale * g / np.linalg.norm(g), z, "a step downhill from w*")
        for z, g in sorted(grads, key=lambda each: float(np.linalg.norm(each[1])))[-16:]
        for h in 10.0 ** -np.arange(7)
        if g.any()
    ]
    worst = max(*downhill, *probes.all, key=drop)
    verdict = judged_property(claimed, drop(worst) > 0)
    if drop(worst) == 0:
        return Finding("realizability", verdict, "w* minimises every sample's loss", claimed, True)
    text = f"not realizable: f(w, z) is {drop(worst):.3g} below f(w*, z)"
    return Finding("realizability", verdict, text, claimed, False, worst)


def weak_growth(probes: Probes) -> Finding:
    """Test Lemma 4's weak growth condition, ‖∇f(w, z)‖² ≤ 2L(f(w, z) − f(w*, z))."""
    w_star, smoothness = probes.minimiser, probes.problem.stated("smoothness", probes.p)
    if w_star is None or not (smoothness and probes.problem.construction.realizable):
        return Finding(
            "weak growth", UNTESTED, "it needs a minimiser, a smoothness and realizability"
        )

    def ratio(probe: Probe) -> float:
        losses = probes.loss(probe.w, probe.z), probes.loss(w_star, probe.z)
        allowed = 2 * smoothness * (max(losses[0] - losses[1], 0) + probes.round_off(*losses))
        square = float(np.sum(probes.gradient(probe.w, probe.z) ** 2))
        return square and float(np.divide(square, allowed))

    worst = max(probes.all, key=ratio)
    text = f"the largest ‖∇f‖²/(2L(f(w, z) − f(w*, z))) is {ratio(worst):.6g}"
    return Finding(
        "weak growth", judged(1, ratio(worst) > 1 + TOLERANCE), text, 1.0, ratio(worst), worst
    )


def _start(w: Vector) -> Probe:
    return Probe(w, None, "the start for one training set")


def start_distance(probes: Probes) -> Finding:
    claimed, w_star = probes.problem.stated("start_distance", probes.p), probes.minimiser
    if w_star is None:
        return Finding("start distance", UNTESTED, _NO_MINIMISER, claimed)
    distances = [float(np.linalg.norm(start - w_star)) for start in probes.starts]
    most, farthest = max(distances), probes.starts[int(np.argmax(distances))]
    verdict = judged(claimed, claimed is not None and most > claimed * (1 + 1e-9))
    text = f"the largest ‖w_1 − w*‖ is {most:.6g}"
    return Finding("start distance", verdict, text, claimed, most, _start(farthest))


def start_uses_sample(probes: Probes) -> Finding:
    stated = probes.problem.stated("start_uses_sample", probes.p)
    first, *others = probes.starts_by_sample
    claimed = None if stated is None else bool(stated)
    other = next((start for start in others if not np.array_equal(start, first)), None)
    verdict = judged_property(None if claimed is None else not claimed, other is not None)
    if other is None:
        text = f"the start is the same for all {DATASETS} training sets"
        return Finding("start uses sample", verdict, text, claimed, False)
    text = "the start depends on the sample"
    return Finding("start uses sample", verdict, text, claimed, True, _start(first), other)
