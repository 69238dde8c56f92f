"""ResNet-18 for small images, as it usually is, and as Proposition 1 makes it homogeneous.

Both begin with a 3 × 3 convolution, and have four stages of two residual blocks. The standard one
has batch normalization and one last linear layer. The homogeneous one normalizes each filter
instead, so that its features have degree 0, and ends in three linear layers with no biases.
"""

from itertools import pairwise

import torch
from torch import nn

from ...torch import normalized
from . import DEGREE

_ROOT_2 = 2**0.5


class _Scaled(nn.Module):
    def __init__(self, factor: float) -> None:
        super().__init__()
        self.factor = factor

    def forward(self, a: torch.Tensor) -> torch.Tensor:
        return self.factor * a


def _convolution(inputs: int, outputs: int, size: int, stride: int, homogeneous: bool) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)
    nn.init.kaiming_normal_(layer.weight)
    if homogeneous:  # a filter of norm √2 makes up for what a ReLU removes, as He's start does
        return nn.Sequential(normalized(layer, "row"), _Scaled(_ROOT_2))
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, homogeneous: bool) -> None:
        super().__init__()
        stride = outputs // inputs
        self.branch = nn.Sequential(
            _convolution(inputs, outputs, 3, stride, homogeneous),
            nn.ReLU(),
            _convolution(outputs, outputs, 3, 1, homogeneous),
        )
        self.shortcut: nn.Module = nn.Identity()
        if stride > 1:
            # This is a 1 × 1 convolution with a stride. As one layer, with few channels that come
            # last in memory, its gradient overruns a buffer on the CPU (oneDNN's issue 6035).
            thinning = nn.AvgPool2d(1, stride)
            self.shortcut = nn.Sequential(
                thinning, _convolution(inputs, outputs, 1, 1, homogeneous)
            )
        # With no batch normalization, each sum would double the features' variance.
        self.factor = 1 / _ROOT_2 if homogeneous else 1.0

    def forward(self, a: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.factor * (self.branch(a) + self.shortcut(a)))


def _homogeneous_head(features: int, classes: int) -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise([*[features] * DEGREE, classes]):
        layers += [nn.ReLU(), nn.Linear(inputs, outputs, bias=False)]
        nn.init.kaiming_normal_(layers[-1].weight)
    return nn.Sequential(*layers[1:])


def resnet18(channels: int, classes: int, width: int, homogeneous: bool) -> nn.Module:
    """Build the network, with `width` channels in its first stage. The usual width is 64."""
    widths = [width, *(width * 2**stage for stage in range(4) for _ in range(2))]
    return nn.Sequential(
        _convolution(channels, width, 3, 1, homogeneous),
        nn.ReLU(),
        *(_Block(inputs, outputs, homogeneous) for inputs, outputs in pairwise(widths)),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        _homogeneous_head(widths[-1], classes) if homogeneous else nn.Linear(widths[-1], classes),
    )
