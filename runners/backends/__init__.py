"""The back ends that can run a cell, by name."""

from . import cpu, cuda, reference, spectral
from .executor import Backend

BACKENDS: dict[str, Backend] = {
    each.name: each for each in (cpu.BACKEND, cuda.BACKEND, reference.BACKEND, spectral.BACKEND)
}
