"""The effective step η·‖w‖^(H−2): a scheduler that sets it, and a recorder that measures it."""

import math
import sys
import warnings
from collections.abc import Callable
from itertools import takewhile
from numbers import Real
from traceback import walk_stack
from types import FrameType
from typing import TYPE_CHECKING, Any

import torch
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from ..errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_RECORDED = ("step", "group", "norm", "nominal_step", "effective_step")


def weight_norm(optimizer: Optimizer) -> float:
    """Return the norm of all the optimiser's parameters together."""
    weights = [w.detach() for group in optimizer.param_groups for w in group["params"]]
    wide = (w.to(torch.promote_types(w.dtype, torch.float32)) for w in weights)
    norms = torch.stack([torch.linalg.vector_norm(w).to(weights[0].device) for w in wide])
    return math.hypot(*norms.tolist())


def _power(norm: float, exponent: float) -> float:
    """Where Python's own power would raise, this gives infinity, as for a run that diverged."""
    return float(torch.tensor(norm, dtype=torch.float64) ** exponent)


def _checked_degree(degree: object) -> float:
    if not (isinstance(degree, Real) and math.isfinite(degree)):
        raise InputError(f"degree is a number, as scolab.torch.degree gives, not {degree!r}.")
    return float(degree)


def _number(name: str, value: Any) -> float:
    try:
        return float(torch.as_tensor(value, dtype=torch.float64).detach())
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"{name} must be one number, not {value!r:.60}. Log its mean.") from None


class EffectiveStep(LRScheduler):
    """Sets each group's rate so that rate·‖w‖^(H−2) is its first rate times `schedule(t)`.

    H is `degree`, w is all the optimiser's parameters, and t counts the steps from 1. Call `step`
    after every step of the optimiser. `state_dict` holds all but the schedule, as for LambdaLR.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        degree: float,
        schedule: Callable[[int], float],
        last_epoch: int = -1,
    ) -> None:
        if not callable(schedule):
            raise InputError(f"schedule is a function, such as lambda t: 1 / t, not {schedule!r}.")
        self.degree, self.schedule = _checked_degree(degree), schedule
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        step, norm = self.last_epoch + 1, weight_norm(self.optimizer)
        if not 0 <= (factor := float(self.schedule(step))) < math.inf:
            raise InputError(f"schedule({step}) is {factor}. It must be finite, and not negative.")
        if norm == 0 and self.degree != 2:
            raise InputError(
                "every weight is 0, so no rate has that effective step. Start elsewhere."
            )
        return [first * factor * _power(norm, 2 - self.degree) for first in self.base_lrs]

    def state_dict(self) -> dict[str, Any]:
        return {key: value for key, value in super().state_dict().items() if key != "schedule"}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Resume, with the saved rates, whether the weights are loaded before this or after."""
        groups, own = self.optimizer.param_groups, [float(rate) for rate in self.get_last_lr()]
        super().load_state_dict(state_dict)
        for group, mine, rate in zip(groups, own, self.get_last_lr(), strict=True):
            # Any other rate is already the saved one, or is that of another SequentialLR stage.
            if float(group["lr"]) == mine and self.last_epoch >= 0:
                group["lr"] = group["lr"].fill_(rate) if torch.is_tensor(group["lr"]) else rate


def _innermost(optimizer: Optimizer) -> Optimizer:
    """Return the optimiser that moves the weights, since a wrapper's own `step` may never run."""
    inner = {name: each for name, each in vars(optimizer).items() if isinstance(each, Optimizer)}
    if len({*map(id, inner.values())}) > 1:
        raise InputError(f"this wraps several optimisers. Pass one of its {', '.join(inner)}.")
    return _innermost(next(iter(inner.values()))) if inner else optimizer


def _is_within_a_step(caller: FrameType, optimizer: Optimizer) -> bool:
    """Tell whether a hook's caller is itself inside this optimiser's `step`.

    A subclass's `step` and its parent's both call the hooks. The stack shows this even after a step
    that raised, which a count of the steps begun and ended would not.
    """
    outer = (frame for frame, _ in walk_stack(caller) if frame is not caller)
    return any(
        frame.f_code is caller.f_code and frame.f_locals.get("self") is optimizer for frame in outer
    )


class Recorder:
    """Records the weights' norm and the nominal and effective steps, as the optimiser steps.

    It takes the first step and each `every`-th, just before the weights move.
    """

    def __init__(self, optimizer: Optimizer, degree: float, every: int = 1) -> None:
        if not isinstance(every, int) or every < 1:
            raise InputError(f"every is a whole number of steps, from 1 up, not {every!r}.")
        self._degree, self._every, self._step = _checked_degree(degree), every, 0
        self._rows: list[dict[str, float]] = []
        self._logged: set[str] = set()  # the names that the last step already has
        self._hook = _innermost(optimizer).register_step_pre_hook(self._record)

    def _record(self, optimizer: Optimizer, *arguments: object) -> None:
        # A GradScaler calls a fused optimiser even to skip a step, and tells it so by `found_inf`.
        if _is_within_a_step(sys._getframe(1), optimizer) or getattr(optimizer, "found_inf", False):
            return
        self._step += 1
        self._logged.clear()
        if self._step == 1 or self._step % self._every == 0:
            norm = weight_norm(optimizer)
            for number, group in enumerate(optimizer.param_groups):
                rate = float(group["lr"])
                values = self._step, number, norm, rate, rate * _power(norm, self._degree - 2)
                self._rows.append(dict(zip(_RECORDED, values, strict=True)))

    def log(self, **values: float | torch.Tensor) -> None:
        """Add columns of your own, such as the loss, to the step just taken.

        Where no step was taken, as when a GradScaler skips one, the values are left out.
        """
        if taken := values.keys() & {*_RECORDED}:
            raise InputError(f"{min(taken)} is one of the recorder's columns. Use another name.")
        numbers = {name: _number(name, value) for name, value in values.items()}
        if not self._step or self._logged & values.keys():
            warnings.warn(
                "no step has been taken since these values were last logged, so they are left out. "
                "Call log after optimizer.step(), or ignore this if a GradScaler skipped the step.",
                stacklevel=2,
            )
            return
        self._logged |= values.keys()
        if self._rows[-1]["step"] != self._step:  # a step that `every` passed over
            self._rows.append({"step": self._step, "group": 0})
        for row in takewhile(lambda row: row["step"] == self._step, reversed(self._rows)):
            row |= numbers

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each recorded step, and for each group of parameters if there are several."""
        import pandas as pd

        table = pd.DataFrame(self._rows or {name: [] for name in _RECORDED})
        return table if table["group"].any() else table.drop(columns="group")

    def state_dict(self) -> dict[str, Any]:
        return {"step": self._step, "rows": [dict(row) for row in self._rows]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._step, self._rows = state_dict["step"], [dict(row) for row in state_dict["rows"]]

    def remove(self) -> None:
        """Stop recording."""
        self._hook.remove()
