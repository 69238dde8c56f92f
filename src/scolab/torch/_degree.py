"""Measure the degree H for which f(c·w) = c^H·f(w)."""

import math
import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch

from ..errors import InputError

_CAUSES = (
    "The usual causes are a bias after the first layer, a residual connection around unnormalized "
    "layers, an activation such as GELU or tanh, the epsilon of a batch or layer norm, "
    "and a loss such as cross-entropy. For such a loss, return one of the model's outputs instead."
)


@contextmanager
def _borrowed(weights: list[torch.Tensor], factor: float) -> Iterator[None]:
    """Scale the weights and clear their gradients, then put back those and every random state.

    Their own storage is never written, so a graph that the caller still holds stays valid.
    """
    before = [(w.data, w.grad, w.requires_grad) for w in weights]
    states = random.getstate(), np.random.get_state()
    cards = sorted({w.device.index for w in weights if w.device.type == "cuda"})
    try:
        for w in weights:
            w.data, w.grad, w.requires_grad = factor * w.data, None, True
        with ExitStack() as modes, torch.random.fork_rng(cards), torch.enable_grad():
            for device in {w.device.type for w in weights} & {"cpu", "cuda"}:
                modes.enter_context(torch.autocast(device, enabled=False))
            torch.clear_autocast_cache()  # it holds copies of the weights at another scale
            yield
    finally:
        torch.clear_autocast_cache()
        for w, own in zip(weights, before, strict=True):
            w.data, w.grad, w.requires_grad = own
        random.setstate(states[0])
        np.random.set_state(states[1])


def _scalar(closure: Callable[[], torch.Tensor]) -> torch.Tensor:
    value = closure()
    if not isinstance(value, torch.Tensor) or value.numel() != 1:
        found = f"shape {tuple(value.shape)}" if torch.is_tensor(value) else type(value).__name__
        raise InputError(f"closure must return a tensor with one number, but it gave {found}.")
    return value


def _euler_terms(weights: list[torch.Tensor], value: torch.Tensor) -> list[torch.Tensor]:
    """Return w∘∇f for each tensor of weights."""
    gradients = [w.grad for w in weights]  # an optimiser's closure has called backward itself
    if value.requires_grad and all(each is None for each in gradients):
        gradients = list(torch.autograd.grad(value, weights, allow_unused=True))
    if all(each is None for each in gradients):
        raise InputError(
            "closure's value does not depend on these parameters. Run the model inside it, and do "
            "not detach its result."
        )
    pairs = zip(weights, gradients, strict=True)
    return [(w.detach() * g.to_dense()).cpu().double() for w, g in pairs if g is not None]


def _checked(parameters: Iterable[torch.Tensor]) -> list[torch.Tensor]:
    given: list[torch.Tensor] = [parameters] if torch.is_tensor(parameters) else [*parameters]
    weights = list({id(w): w for w in given}.values())
    if not weights or not all(torch.is_tensor(w) and w.is_leaf for w in weights):
        raise InputError("parameters must be a model's tensors, as model.parameters() gives them.")
    if any(w.dtype not in (torch.float32, torch.float64) for w in weights):
        raise InputError("a degree needs float32 or float64 weights. Call model.float() first.")
    return weights


def degree(parameters: Iterable[torch.Tensor], closure: Callable[[], torch.Tensor]) -> float:
    """Return the degree of homogeneity, in these parameters, of the scalar that `closure` returns.

    It is ⟨w, ∇f⟩/f by Euler's identity, and is confirmed by doubling and halving the weights. The
    weights, their gradients and the random state are left as they were. Raise `scolab.InputError`
    if the scalar is 0 or is not homogeneous.
    """
    weights = _checked(parameters)
    with _borrowed(weights, 1.0):
        output = _scalar(closure)
        value = output.item()
        if value == 0 or not math.isfinite(value):
            raise InputError(
                f"closure returned {value:g}, which has no degree. The usual causes are a margin "
                "loss on a batch that is already fitted, a layer of zeros, dead ReLUs, and an "
                "overflow. Use another batch, or return one of the model's outputs."
            )
        terms = _euler_terms(weights, output)
    euler = sum(float(each.sum()) for each in terms) / value
    rescaled = []
    for factor in (2.0, 0.5):  # these are exact, so no ReLU changes sides by rounding
        with _borrowed(weights, factor):
            ratio = _scalar(closure).item() / value
        rescaled.append(math.log(ratio, factor) if 0 < ratio < math.inf else math.nan)
    precision = max(torch.finfo(each.dtype).eps for each in (*weights, output))
    # Doubling is exact even in 16 bits, as under a closure's own autocast, but Euler's sum is not.
    tolerance = max(1e-9, 200 * min(precision, torch.finfo(torch.float32).eps)) * (1 + abs(euler))
    # Euler's sum loses the digits in which its terms cancel.
    cancelling = 4 * precision * sum(float(each.abs().sum()) for each in terms) / abs(value)
    agreed = abs(rescaled[0] - rescaled[1]) <= tolerance
    if not (agreed and abs(rescaled[0] - euler) <= tolerance + cancelling):
        raise InputError(
            f"it is not homogeneous. Euler's identity gives a degree of {euler:.7g}, doubling the "
            f"weights {rescaled[0]:.7g}, and halving them {rescaled[1]:.7g}. {_CAUSES}"
        )
    whole = round(rescaled[0])
    return float(whole) if abs(rescaled[0] - whole) <= tolerance else euler
