"""Score outputs: work out each one's risks, and apply the cell's metrics to that outcome."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...constructions.core import samples
from ...constructions.core.definition import Pause, Samples, Vector
from ...constructions.core.streams import FRESH
from ...errors import InputError
from ..cells import Cell
from ..core.measures import BASIC, DISTANCE, RISKS, Measure
from ..core.metric import Outcome
from .growth import GrowthWatch

# The iterates w_1, …, w_{T+1}, each with the samples of the step that led to it.
Walk: TypeAlias = Iterator[tuple[Vector, list[Any]]]


class Losses(NamedTuple):
    """How a back end takes the mean loss and the mean gradient at w over a set of samples."""

    mean_loss: Callable[[Vector, Samples], float]
    mean_gradient: Callable[[Vector, Samples], Vector]
    training_risks: Callable[[Vector], Vector]  # of outputs, each on its own trial's training set


def score(cell: Cell, by_trial: Iterable[Sequence[Outcome]]) -> Vector:
    """Return each metric of each outcome, indexed by trial, by checkpoint if any, and by metric."""
    scorers = [each.score for each in cell.usual_metrics]
    scorers += [each.checked_score for each in cell.metrics]
    scores = np.array([[[of(each) for of in scorers] for each in trial] for trial in by_trial])
    return scores if cell.checkpoints else scores[:, 0]


def risks_in_bulk(cell: Cell, outputs: Vector) -> Vector | None:
    """Return the outputs' population risks, if no more is asked and each is plainly a float.

    Scoring and checking each trial apart costs more than a short trial's steps.
    """
    risk, p = cell.problem.construction.risk, cell.point
    plain = cell.usual_metrics == (*BASIC, *RISKS) and len(cell.parts) == 1
    if cell.metrics or not (plain and risk):
        return None
    try:
        risks = np.array([risk(w, p) for w in samples.read_only(outputs[:, 0])])
    except Exception:  # the user's function may raise anything, and will again when checked
        return None
    return risks if risks.dtype == np.float64 and risks.ndim == 1 else None


def needs_whole_output(cell: Cell, *known: Measure) -> str:
    """Name a metric that is neither the distance from the minimiser nor `known`, if any.

    A user's metric is not examined, since it may hand the trial to any other code.
    """
    others = (each for each in cell.metrics if each not in (DISTANCE, *known))
    return next((f"does not give the whole output, which {m.name} needs" for m in others), "")


def gradient_is_unknown() -> InputError:
    return InputError(
        "on test samples alone, the population gradient is lost in their noise. It needs the "
        "construction's risk=, or else its minimiser= and no radius."
    )


def _population_gradients(
    cell: Cell, losses: Losses, test: Samples, w: Vector
) -> tuple[Vector, Vector]:
    """Return the gradient twice, or else its estimate from each half of the test samples."""
    problem, p = cell.problem, cell.point
    if not problem.estimated:
        exact = problem.risk_gradient(w, p)
        return exact, exact
    best = problem.minimiser(p)
    if best is None or any(part.construction.radius is not None for part in problem.parts):
        raise gradient_is_unknown()
    if not (middle := cell.test_samples // 2):
        raise InputError("the population gradient needs two test samples. Raise --test-samples.")
    # The minimiser's gradient has mean 0, and its noise cancels all but a fixed share of w's.
    halves = (samples.row(test, half) for half in (slice(middle), slice(middle, None)))
    first, second = (losses.mean_gradient(w, z) - losses.mean_gradient(best, z) for z in halves)
    return first, second


class Scoring:
    """How the iterates of a cell's runs become outputs, and the outputs become outcomes.

    This is the standard family's, whose output is an average of iterates, and is scored as it is.
    """

    def __init__(self, cell: Cell) -> None:
        self.cell = cell

    @property
    def held_out(self) -> int:
        """How many test samples a trial must draw together with its training set."""
        return 0

    def outputs_at(self, weights: Vector) -> Vector:
        """Return the outputs of runs of which only these weights are known."""
        return weights

    def outputs_along(self, steps: Walk, watch: GrowthWatch | None, pause: Pause) -> Vector:
        """Follow a run on the reference back end, and return its output for each window."""
        windows = self.cell.windows
        totals: list[Any] = [0.0] * len(windows)
        for t, (w, _) in enumerate(steps):
            for index, window in enumerate(windows):
                if t in window or (not window and t == window.stop):
                    totals[index] = totals[index] + w
            if watch:
                watch.see(t, w[None])
            pause(t / self.cell.point.steps)
        return np.asarray(np.divide(totals, [[len(window) or 1] for window in windows]))

    def outcomes(
        self,
        numbers: range,
        sets: Sequence[Samples],
        held_out: Sequence[Samples],
        outputs: Vector,
        losses: Losses,
    ) -> Iterator[list[Outcome]]:
        """Yield each trial's outcomes, given its training set and its outputs.

        Each trial has test samples of its own, so the spread of the trials includes their noise.
        """
        cell, training_risks = self.cell, losses.training_risks(outputs)
        problem, p, estimated = cell.problem, cell.point, cell.problem.estimated
        best, least = problem.minimiser(p), problem.least_risk(p)
        is_training_risk = problem.is_finite_sum and not problem.construction.risk
        if best is not None:  # a built-in that steps only some coordinates has its minimiser at 0
            best = samples.read_only(best[: outputs.shape[2]])
        streams: Iterable[Any] = cell.streams(numbers, FRESH) if estimated else repeat(None)
        by_trial = zip(
            sets, samples.read_only(outputs), training_risks.tolist(), streams, strict=False
        )
        for data, points, trainings, stream in by_trial:
            test = problem.sample(stream, cell.test_samples, p) if estimated else None
            if estimated and best is not None:  # the same samples cancel most of their noise
                least = losses.mean_loss(best, test)
            assert least is not None
            fitted = least if cell.checkpoints else math.nan
            if cell.checkpoints and best is not None:
                fitted = losses.mean_loss(best, samples.joined([data]))
            gradients, found = partial(_population_gradients, cell, losses, test), []
            for w, training in zip(points, trainings, strict=True):
                if estimated:
                    risk = losses.mean_loss(w, test)
                else:
                    risk = training if is_training_risk else problem.risk(w, p)
                risks = risk, risk - least, training, training - fitted
                found.append(Outcome(w, data, p, best, *risks, gradients))
            yield found
