"""Where cells run."""

from . import cpu, cuda, reference
from .task import Backend

BACKENDS: dict[str, Backend] = {
    each.name: each for each in (cpu.BACKEND, cuda.BACKEND, reference.BACKEND)
}
