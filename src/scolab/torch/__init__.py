"""Homogeneous networks in PyTorch: their degree, their effective step, and their layers."""

from ..extras import lacking as _lacking

if _lacking("torch"):
    raise ModuleNotFoundError(f"scolab.torch {_lacking('torch')}", name="torch")

from ._degree import degree
from ._layers import normalized
from ._steps import EffectiveStep, Recorder

__all__ = ["EffectiveStep", "Recorder", "degree", "normalized"]
