"""Make a kernel for variants out of a tuned kernel, which draws the training sets and scores."""

from collections.abc import Callable
from functools import cache
from typing import Any

from ...core.definition import NOW, TOTAL, Point
from ..compiler import jitable
from ..kernel import Kernel, Keys
from .loop import Plan, Steps, VariantKernel, named


def _like(tuned: Kernel, **fields: Any) -> VariantKernel:
    shared = ("stochastic", "lanes", "parts", "moving", "same_path")
    return VariantKernel(**{name: getattr(tuned, name) for name in shared}, **fields)


@cache
def restepped(
    tuned: Kernel, advance: Callable[[Any, Steps], None], start_output: Callable[[Any], None]
) -> VariantKernel:
    """Give a tuned kernel other steps, which keep the OUTPUT where it keeps its TOTAL.

    `start_output` sets that to the start, in a state that has just begun.
    """
    name, tuned_begin, tuned_finish = tuned.name, tuned.begin, tuned.finish

    @jitable
    @named(name)
    def begin(state: Any, keys: Keys, part: int) -> None:
        tuned_begin(state, keys, part)
        start_output(state)

    @jitable
    @named(name)
    def finish(state: Any, lane: int) -> tuple[float, float]:
        return tuned_finish(state, lane, TOTAL, 1.0)

    return _like(
        tuned,
        name=name,
        allocate=lambda p, plan: tuned.allocate(p),
        begin=begin,
        advance=advance,
        finish=finish,
    )


@cache
def reordered(tuned: Kernel) -> VariantKernel:
    """Give a tuned kernel's own steps their samples in another order. Nothing else may vary."""
    name = f"{tuned.name}_reordered"
    tuned_begin, tuned_advance, tuned_finish = tuned.begin, tuned.advance, tuned.finish

    def allocate(p: Point, plan: Plan) -> tuple[Any, int, float]:
        return tuned.allocate(p), *((TOTAL, 1 / p.steps) if plan.averaged else (NOW, 1.0))

    @jitable
    @named(name)
    def begin(state: Any, keys: Keys, part: int) -> None:
        tuned_begin(state[0], keys, part)

    @jitable
    @named(name)
    def advance(state: Any, steps: Steps) -> None:
        tuned_advance(state[0], steps.picks, len(steps.sizes), steps.remaining)

    @jitable
    @named(name)
    def finish(state: Any, lane: int) -> tuple[float, float]:
        return tuned_finish(state[0], lane, state[1], state[2])

    return _like(tuned, name=name, allocate=allocate, begin=begin, advance=advance, finish=finish)
