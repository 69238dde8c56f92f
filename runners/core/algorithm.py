"""The public description of an algorithm. The built-in ones are written with it too."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...constructions.core.construction import Construction
from ...constructions.core.definition import Point, Vector


@dataclass(frozen=True, kw_only=True, eq=False)
class Algorithm:
    """A learning algorithm, given by either an `update` or a `solve`.

    update(w, state, step, h): one step, which returns the next w and state. It is compiled.
        `step.t` counts from 1, and `step.eta` is η times the schedule. At any vector v, the batch
        has the mean loss `step.loss(v)`, the mean gradient `step.gradient(v)`, and the gradients
        `step.gradients(v)`, one a row. `step.loss(v, i)` and `step.gradient(v, i)` are those of
        its i-th sample alone, of `step.size`. `step.normal(k)` and `step.uniform(k)` draw k
        numbers.
    state(w, h): the first state, a tuple of numbers and arrays. Leave it out for none.
    solve(training, h): the output, or a pair of it and whether the solver converged. It is plain
        Python. `training` has `data`, `p`, `start`, `radius`, `loss(w)`, `gradient(w)`,
        `normal(k)`, `uniform(k)`, and the construction's own `minimiser` of that loss and
        `ridge_minimiser(ridge)`, each None if it gives none.
    hyperparameters: each name, read as `h.name`, with its default, as for a construction's
        parameters. `h` also has `eta`, `T`, `n` and `tau`.
    ranges: the interval that a hyperparameter must lie in, such as {"beta": "[0, 1)"}.
    full_batch: that every step's batch is the whole training set.
    zero_respecting: that it treats coordinates alike, and that one which starts at 0 and gets no
        gradient stays at 0 and affects no other. Such coordinates may then be left out.
    caption(construction, h): a sentence on how the output was found, for the results and figures.
    """

    update: Callable[[Vector, Any, Any, Point], tuple[Vector, Any]] | None = None
    state: Callable[[Vector, Point], tuple[Any, ...]] | None = None
    solve: Callable[[Any, Point], Any] | None = None
    hyperparameters: Mapping[str, Any] = field(default_factory=dict)
    ranges: Mapping[str, str] = field(default_factory=dict)
    full_batch: bool = False
    zero_respecting: bool = False
    caption: Callable[[Construction, Point], str] | None = None
    name: str = ""

    def __repr__(self) -> str:
        return f"Algorithm(name={self.name!r}, ...)"
