"""Where cells run."""

from . import cpu, reference
from .task import Backend

BACKENDS: dict[str, Backend] = {each.name: each for each in (cpu.BACKEND, reference.BACKEND)}
