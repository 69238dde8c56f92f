"""lattice on the device."""

from ...core.definition import Vector
from ..device import Job
from . import gd, sgd


def simulate(job: Job) -> Vector:
    return gd.simulate(job) if job.algorithm == "gd" else sgd.simulate(job)
