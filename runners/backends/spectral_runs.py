"""Run trials on the spectral back end."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...constructions.core import samples
from ...constructions.core.definition import Pause, Samples, Vector
from ...constructions.core.streams import DATA
from ...constructions.cpu.draws import CompiledStream
from ...constructions.maths.quadratic import Dense, dense_outputs
from ...errors import InputError
from ..cells import Cell
from ..core.measures import risk_columns
from .general import GeneralRunner
from .growth import watched_steps
from .kernels import moving_trials
from .runner import Avoided, Outputs, Trial

# At this distance the constant term of a quadratic's gradient is lost entirely to round-off.
_FAR = 2.0**200
_AFFINE_TOLERANCE = 1e-7


def _stops(cell: Cell) -> tuple[list[int], bool]:
    return [window.stop for window in cell.windows], cell.algorithm.iterate == "last"


@np.errstate(all="ignore")  # a divergence is reported by its status
def run_reduced(cell: Cell, numbers: range, pause: Pause) -> Vector:
    reduced, p, stream = cell.problem.shortcuts.quadratic, cell.point, CompiledStream(cell.data_key)
    assert reduced
    indices = np.flatnonzero(moving_trials(cell, numbers, pause))
    keys = cell.keys_of(numbers, DATA)
    found = np.zeros((len(numbers), len(cell.windows), 6))
    for index in indices:
        problem = reduced(stream.restarted(keys[index]), p)
        risk, training, square = problem.risks(p.eta, *_stops(cell)).T
        found[index] = np.transpose([*risk_columns(risk, training), square, training])
    return found if cell.checkpoints else found[:, 0, :4]


class DenseRunner(GeneralRunner):
    """A spectral runner that recovers the Hessian from the construction's own gradient."""

    @cached_property
    def _watched(self) -> list[int]:
        return watched_steps(self.cell)

    def _gradients(self, points: Vector, data: Samples, shares: Vector) -> Vector:
        try:
            return self.kernel.gradient_sums(points, data, shares)
        except Exception as error:
            self._explain(error, "gradient", list(points), data)

    def _decomposed(self, trial: Trial, shares: Vector) -> tuple[Vector, Vector]:
        """Return the trial's outputs, and its iterates after the monitored steps."""
        best, data = self.problem.minimiser(self.p), samples.joined([trial.data])
        centre = trial.start if best is None else best[: len(trial.start)]
        *far, grad, terms = self._gradients(
            np.vstack([_FAR * np.eye(len(centre)), centre]), data, shares
        )
        hessian, offset = (np.array(far) - grad) / _FAR, trial.start - centre
        hessian[np.abs(hessian) < 1e-40 * terms.max()] = 0

        def require(error: float, scale: float) -> None:
            if not error <= _AFFINE_TOLERANCE * scale:
                raise InputError(
                    f"{self.problem.name} declares itself quadratic, but at {self.p} its gradient "
                    "is not affine and symmetric. Run `scolab check` on it, or use --backend cpu."
                )

        require(np.abs(hessian - hessian.T).max(), np.abs(hessian).max())
        stops, last = _stops(self.cell)
        problem = Dense(hessian, grad, float(np.linalg.norm(terms)))
        outputs_at = dense_outputs(problem, offset, self.p.eta)
        outputs = outputs_at(stops, last)
        path = outputs[:0]
        if self.cell.watched:
            path = outputs_at(self._watched, True)
            tested = np.vstack([offset, np.cos(np.arange(len(centre))), path, outputs])
            tested = tested[np.abs(tested).max(axis=1) < 1e100]
            errors = self._gradients(centre + tested, data, shares)[:-1] - grad - tested @ hessian
            scales = terms.max() + np.abs(hessian).max() * (np.abs(tested) + np.abs(centre)).max(1)
            require((np.abs(errors).max(axis=1) / (scales + 1e-300)).max(), 1.0)
        return centre + outputs, centre + path

    def _descend(
        self,
        numbers: range,
        trials: Sequence[Trial],
        weights: Vector,
        keys: Any,
        pause: Pause,
        avoided: Avoided,
    ) -> Outputs:
        ends = np.cumsum([samples.size(trial.data) for trial in trials])
        solved = map(self._decomposed, trials, np.split(weights / self.p.n, ends[:-1]))
        outputs, paths = map(np.array, zip(*solved, strict=True))
        if watch := self.watch(np.array([trial.start for trial in trials])):
            for step, iterates in zip(self._watched, paths.swapaxes(0, 1), strict=True):
                watch.see(step, iterates)
        return self._with_growth(outputs, watch, samples.joined([t.data for t in trials]), weights)
