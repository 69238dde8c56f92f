"""Time SGD on a loss that scolab differentiates, beside a hand-written gradient and `jax.grad`.

python benchmarks/derivatives.py
"""

from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from derivative_problems import MODELS, WIDTH
from user_problems import risk
from workloads import (
    Side,
    check_answers,
    median_seconds,
    planned,
    print_machine,
    print_row,
    rounds_wanted,
    scolab_side,
)

import scolab
from scolab.constructions.core.streams import DATA, PICKS
from scolab.constructions.cpu.draws import CompiledStream
from scolab.runners.cells import Cell

_SIZES = {8: (2**14, 256), 64: (2**14, 64), 1024: (2**12, 32)}  # T and the trials, by d


def cell_of(name: str, d: int, by_hand: bool) -> Cell:
    model, (steps, trials) = MODELS[name], _SIZES[d]
    construction = scolab.Construction(
        loss=model.loss,
        gradient=model.gradient if by_hand else None,
        sample=model.sample,
        start=lambda data, p: np.cos(np.arange(model.dimension(p.d))) / 2,
        risk=risk,
        minimum_risk=0,
        parameters={"d": d},
    )
    cell = planned(construction, algorithm="sgd", eta=2**-10, steps=steps, n=64, trials=trials)
    assert cell
    return cell


def jax_side(name: str, cell: Cell) -> Side:
    """JAX calls the sampler and the risk within its time, but is given SGD's indices."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    p, sample = cell.point, MODELS[name].sample
    losses: dict[str, Any] = {
        "Least squares": lambda w, x, y: (x @ w - y) ** 2 / 2,
        "Logistic": lambda w, x, y: jnp.logaddexp(0, -y * (x @ w)),
        "Huber": lambda w, x, y: jnp.where((r := abs(x @ w - y)) <= 1, r**2 / 2, r - 0.5),
        "Softmax": lambda w, x, y: jax.nn.logsumexp(s := w.reshape(WIDTH, -1) @ x) - s[y],
        "Two layers": lambda w, x, y: (
            (w[:WIDTH] @ jnp.maximum(w[WIDTH:].reshape(WIDTH, -1) @ x, 0) - y) ** 2 / 2
        ),
    }

    def step(xs: Any, ys: Any, state: Any, pick: Any) -> Any:
        w, total = state
        return (w - p.eta * jax.grad(losses[name])(w, xs[pick], ys[pick]), total + w), None

    @jax.jit
    @jax.vmap
    def average(xs: Any, ys: Any, picks: Any) -> Any:
        start = cell.problem.start(None, p)
        return jax.lax.scan(partial(step, xs, ys), (start, 0 * start), picks)[0][1] / p.steps

    streams = cell.streams(cell.numbers, PICKS, CompiledStream)
    picks = np.array([each.indices(p.n, p.steps)[:, 0] for each in streams], dtype=np.uint32)

    def run() -> Any:
        drawn = [sample(stream, p.n, p) for stream in cell.streams(cell.numbers, DATA)]
        outputs = np.asarray(average(*map(np.array, zip(*drawn, strict=True)), picks))
        return np.array([risk(w, p) for w in outputs])

    return run


def _entry(name: str, d: int, rounds: int) -> str:
    cell = cell_of(name, d, by_hand=False)
    sides = {"derived": scolab_side(cell), "by hand": scolab_side(cell_of(name, d, by_hand=True))}
    sides |= {"JAX": jax_side(name, cell)} if find_spec("jax") else {}
    check_answers(sides)
    seconds = median_seconds(sides, rounds)
    ours, gradients = seconds["derived"], cell.trials * cell.point.steps
    jax = seconds.get("JAX", np.nan) / ours
    return f"{ours / gradients * 1e9:.1f}; {ours / seconds['by hand']:.2f}×; {jax:.1f}×"


def main() -> None:
    rounds = rounds_wanted(__doc__)
    print_machine()
    print("Nanoseconds a step; that over the hand-written gradient's; and JAX's over that.\n")
    print_row("Loss", *(f"d = {d}" for d in _SIZES), header=True)
    for name in MODELS:
        print_row(name, *(_entry(name, d, rounds) for d in _SIZES))
    print("\nEvery side gave the same risk in every trial, to 1e-8.")


if __name__ == "__main__":
    main()
