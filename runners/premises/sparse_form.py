"""Test a construction's sparse gradient against its plain one."""

from collections.abc import Iterator

import numpy as np

from ...constructions.core.sparse_gradient import asymmetry, difference_from_plain, starts_equal
from .findings import Finding, refuted, upheld
from .probes import Probes

_SPARSE, _INTERCHANGEABLE = "sparse gradient", "interchangeability"


def _agreement(probes: Probes) -> Finding:
    for probe in probes.all:
        if difference := difference_from_plain(probes.problem, probe.w, probe.z, probes.p):
            return refuted(_SPARSE, difference, probe)
    return upheld(_SPARSE, f"it is the plain gradient at {len(probes.all)} points")


def _symmetry(probes: Probes) -> Finding:
    for probe in probes.all:
        if reason := asymmetry(probes.problem, probe.w, probe.z, probes.p):
            return refuted(_INTERCHANGEABLE, reason, probe)
    if not starts_equal(probes.problem, np.array(probes.starts)):
        return refuted(_INTERCHANGEABLE, "they do not start equal", probes.on_runs[0])
    return upheld(_INTERCHANGEABLE, "they start equal, and each sample treats its own alike")


def findings(probes: Probes) -> Iterator[Finding]:
    """Yield a finding on `sparse_gradient` and on `interchangeable_from`, where given."""
    if probes.problem.construction.sparse_gradient:
        yield _agreement(probes)
    if probes.problem.construction.interchangeable_from is not None:
        yield _symmetry(probes)
