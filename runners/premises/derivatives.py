"""Test the premises on one sample's loss: its gradient, convexity and regularity."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...constructions.core.definition import Vector
from .findings import Finding, Probe, judged, judged_property, refuted, upheld
from .probes import Probes

TOLERANCE = 1e-6  # relative
_KRYLOV_SIZE = 40
_CURVATURES = 24
_HALVINGS = 20


class Pair(NamedTuple):
    probe: Probe
    other: Vector


def _differences(
    probes: Probes, probe: Probe, u: Vector, slope: float
) -> Iterator[tuple[float, float]]:
    """Compare `slope` with finite differences along u, for ever smaller steps.

    Yield the central difference, and how far `slope` lies outside the two one-sided differences, so
    that a subgradient passes at a kink.
    """
    here = probes.loss(probe.w, probe.z)
    for h in (probes.scale + np.linalg.norm(probe.w)) * 10.0 ** -np.arange(3, 9):
        ahead, behind = (probes.loss(probe.w + side * h * u, probe.z) for side in (1, -1))
        if not np.isfinite(ahead + behind):
            continue
        low, high = sorted([(ahead - here) / h, (here - behind) / h])
        noise = 1e-15 * (abs(ahead) + abs(here) + abs(behind)) / h
        yield (low + high) / 2, max(low - slope, slope - high) - noise


def gradient(probes: Probes) -> Finding:
    """Test the stated gradient against finite differences of the loss."""
    worst, finding = TOLERANCE, None
    for probe in probes.all:
        g = probes.gradient(probe.w, probe.z)
        size = float(np.linalg.norm(g))
        if not np.isfinite(size):
            return refuted("gradient", "it is not finite, though the loss is", probe)
        for u in (probes.direction(), g / size if size else probes.direction()):
            slope = float(g @ u)
            for (coarse, off), (fine, also_off) in pairwise(_differences(probes, probe, u, slope)):
                # Round-off and curvature change with the step, and a wrong gradient does not.
                steady = abs(coarse - fine) < min(off, also_off) / 16
                if steady and (error := min(off, also_off) / max(size, abs(fine))) > worst:
                    text = f"in one direction it is {slope:.6g}, but the loss's slope is {fine:.6g}"
                    worst, finding = error, refuted("gradient", text, probe)
    matches = f"it matches the loss's differences at {len(probes.all)} points"
    return finding or upheld("gradient", matches)


def _extreme_directions(probes: Probes, probe: Probe) -> list[Vector]:
    """Find the directions of extreme curvature, which random ones miss in high dimension."""
    h, here = 1e-5 * probes.scale, probes.gradient(probe.w, probe.z)
    size = min(len(here), _KRYLOV_SIZE)
    basis, images = np.zeros((2, size, len(here)))
    v = probes.direction()
    for k in range(size):
        for _ in range(2):  # one pass of Gram–Schmidt leaves round-off along the basis
            v = v - basis[:k].T @ (basis[:k] @ v)
        basis[k] = v / np.linalg.norm(v)
        images[k] = (probes.gradient(probe.w + h * basis[k], probe.z) - here) / h
        v = images[k] + 1e-9 * (np.linalg.norm(images[k]) or 1.0) * probes.direction()
    hessian = basis @ images.T
    if not np.isfinite(hessian).all():
        return []
    vectors = np.linalg.eigh(hessian + hessian.T).eigenvectors
    return [basis.T @ vectors[:, 0], basis.T @ vectors[:, -1]]


def pairs(probes: Probes) -> list[Pair]:
    """Choose the segments on which convexity and smoothness are tested."""
    order = probes.rng.permutation(len(probes.all))
    found = [Pair(probe, probes.all[k].w) for probe, k in zip(probes.all, order, strict=True)]
    curved = {*order[:_CURVATURES], *range(len(order) - len(probes.unusual), len(order))}
    for number, probe in enumerate(probes.all):
        directions = _extreme_directions(probes, probe) if number in curved else []
        for u in (probes.direction(), *directions):
            found += [Pair(probe, probe.w + probes.scale * h * u) for h in (1e-3, -0.1, 1.0)]
    return [
        pair for pair in found if np.linalg.norm(pair.other - pair.probe.w) > 1e-4 * probes.scale
    ]


def convexity(probes: Probes, tested: list[Pair]) -> Finding:
    claimed, worst, counterexample = probes.problem.construction.convex, 0.0, None
    for pair in tested:
        (w, z, _), other = pair
        losses = [probes.loss(at, z) for at in (w, (w + other) / 2, other)]
        bulge = losses[1] - (losses[0] + losses[2]) / 2
        if bulge > max(worst, probes.round_off(*losses)):
            worst, counterexample = bulge, pair
    verdict = judged_property(claimed, counterexample is not None)
    if counterexample is None:
        return Finding("convexity", verdict, f"convex on all {len(tested)} segments", claimed, True)
    text = f"not convex: midway from w to w′ the loss is {worst:.3g} above the chord"
    return Finding("convexity", verdict, text, claimed, False, *counterexample)


def _gradient_ratio(probes: Probes, pair: Pair) -> float:
    (w, z, _), other = pair
    here, there = probes.gradient(w, z), probes.gradient(other, z)
    change = np.linalg.norm(here - there) - 1e-15 * np.linalg.norm(here)
    return float(max(change, 0) / np.linalg.norm(w - other)) if np.isfinite(change) else 0.0


def _bisected(probes: Probes, pair: Pair) -> Pair:
    """Bisect a segment repeatedly, keeping the steeper half, to close in on a gradient's jump."""
    for _ in range(_HALVINGS):
        if np.linalg.norm(pair.other - pair.probe.w) < 1e-6 * probes.scale:
            break
        middle = (pair.probe.w + pair.other) / 2
        halves = Pair(pair.probe, middle), Pair(pair.probe._replace(w=middle), pair.other)
        pair = max(halves, key=lambda half: _gradient_ratio(probes, half))
    return Pair(pair.probe._replace(origin=f"a point near {pair.probe.origin}"), pair.other)


def smoothness(probes: Probes, tested: list[Pair]) -> Finding:
    problem, claimed = probes.problem, probes.problem.stated("smoothness", probes.p)
    steepest = sorted(tested, key=lambda pair: _gradient_ratio(probes, pair))[-4:]
    narrowed = [_bisected(probes, pair) for pair in (*steepest, *tested[: len(probes.all) : 8])]
    worst = max(*steepest, *narrowed, key=lambda pair: _gradient_ratio(probes, pair))
    measured = _gradient_ratio(probes, worst)
    verdict = judged(claimed, claimed is not None and measured > claimed * (1 + TOLERANCE) + 1e-12)
    text = f"the largest ‖∇f(w) − ∇f(w′)‖/‖w − w′‖ is {measured:.6g}"
    if not (formula := problem.about.formulas.get("smoothness", "1")).isdigit():
        text += f", against {formula}"
    return Finding("smoothness", verdict, text, claimed, measured, *worst)


def lipschitz(probes: Probes, tested: list[Pair], claimed: float) -> Finding:
    """Test the gradient's norm against a stated Lipschitz constant, at the segments' ends."""
    ends = (
        probe._replace(w=other, origin=f"a point near {probe.origin}")
        for probe, other in tested
        if np.isfinite(probes.loss(other, probe.z))
    )

    def norm(probe: Probe) -> float:
        return float(np.nan_to_num(np.linalg.norm(probes.gradient(probe.w, probe.z))))

    worst = max(*probes.all, *ends, key=norm)
    verdict = judged(claimed, norm(worst) > claimed * (1 + TOLERANCE) + 1e-12)
    text = f"the largest ‖∇f(w, z)‖ is {norm(worst):.6g}"
    return Finding("Lipschitz constant", verdict, text, claimed, norm(worst), worst)


def quadratic(probes: Probes, tested: list[Pair]) -> Finding:
    """Test that the gradient is affine, at a third of the way along each segment."""
    for probe, other in tested:
        at = probe.w, other, (2 * probe.w + other) / 3
        here, there, between = (probes.gradient(w, probe.z) for w in at)
        off = float(np.linalg.norm(3 * between - 2 * here - there))
        if off > TOLERANCE * (np.linalg.norm(here) + np.linalg.norm(there)) + 1e-12:
            text = "the gradient is not affine between these points"
            return refuted("quadratic", text, probe, other)
    return upheld("quadratic", f"the gradient is affine on {len(tested)} segments")
