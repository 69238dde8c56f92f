"""Test the premises of a homogeneous model, which need be neither convex nor smooth."""

import numpy as np

from ...constructions.core import samples
from ...constructions.core.homogeneous import sphere_of
from . import derivatives, population
from .findings import Finding, refuted, upheld
from .probes import Probes


def homogeneity(probes: Probes) -> Finding:
    """Test that the margin is homogeneous, with degree H divided by the power of the loss."""
    sphere, p, c = sphere_of(probes.problem), probes.p, 1.25
    degree = p.H / sphere.loss(p).power
    for probe in probes.all:
        one = samples.set_of_one(probe.z)
        scaled, margin = sphere.margins(np.outer([c, 1], probe.w), one, p)[:, 0]
        if abs(scaled - c**degree * margin) > derivatives.TOLERANCE * abs(scaled):
            text = f"{c} times the weights give {scaled / margin:.6g} times the output"
            return refuted("homogeneity", text, probe)
    text = f"the output has degree {degree:g} at {len(probes.all)} points"
    return upheld("homogeneity", text)


def findings(probes: Probes) -> list[Finding]:
    return [derivatives.gradient(probes), homogeneity(probes), population.population_risk(probes)]
