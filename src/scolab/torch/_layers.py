"""Proposition 1's normalized layers, which take a to (W/‖W‖)·a and so have degree 0."""

from typing import TypeVar

import torch
from torch.nn.utils import parametrize

from ..errors import InputError, match_name

_Layer = TypeVar("_Layer", bound=torch.nn.Module)
_KINDS = (torch.nn.Linear, torch.nn.Conv1d, torch.nn.Conv2d, torch.nn.Conv3d)


class _OverNorm(torch.nn.Module):
    """Divides a layer's weight or bias by the norm of the two together."""

    def __init__(self, layer: torch.nn.Module, by_row: bool, tensors: int) -> None:
        super().__init__()
        self._within = (layer,)  # a bare attribute would make the layer its own submodule
        self.by_row, self._tensors = by_row, tensors

    def forward(self, raw: torch.Tensor) -> torch.Tensor:
        originals = [each.original for each in self._within[0].parametrizations.values()]
        # `remove_parametrizations` divides one tensor for good, with gradients off. The other must
        # then be divided by the norm that they had together.
        if len(originals) < self._tensors:
            norms = self._last_norms
        else:
            squares = torch.stack([w.reshape(len(w), -1).square().sum(1) for w in originals])
            norms = (squares.sum(0) if self.by_row else squares.sum()).sqrt()
        if self._tensors > 1 and not torch.is_grad_enabled():
            self._last_norms: torch.Tensor = norms
        # Under DataParallel a replica finds the original layer, which is on another device.
        return raw / norms.to(raw.device).reshape(-1, *[1] * (raw.ndim - 1))

    def right_inverse(self, value: torch.Tensor) -> torch.Tensor:
        return value


def normalized(layer: _Layer, norm: str = "frobenius") -> _Layer:
    """Make a linear or convolutional layer divide its weights by their norm, and return it.

    `norm` is "frobenius" for the whole layer's, or "row" for that of each output's weights. A bias
    is normalized with them. The optimiser trains `layer.parametrizations.weight.original`.
    """
    by_row = match_name(norm, ("frobenius", "row"), "norm") == "row"
    if not isinstance(layer, _KINDS) or parametrize.is_parametrized(layer):
        raise InputError(
            f"give a plain Linear, Conv1d, Conv2d or Conv3d, not a {type(layer).__name__}."
        )
    names = [name for name in ("weight", "bias") if getattr(layer, name) is not None]
    over_norm = _OverNorm(layer, by_row, len(names))
    for name in names:
        # The check of a safe one would call it before the layer has its `parametrizations`.
        parametrize.register_parametrization(layer, name, over_norm, unsafe=True)
    return layer
