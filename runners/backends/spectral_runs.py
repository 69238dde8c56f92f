"""Trials on the spectral back end."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...constructions import samples
from ...constructions.cpu.draws import CompiledStream
from ...constructions.definition import Pause, Samples, Vector
from ...constructions.quadratic import dense_outputs, reduced_outputs
from ...constructions.streams import DATA
from ...errors import InputError
from ..cells import Cell
from .cpu import kernel_for
from .general import GeneralRunner
from .runner import Avoided, Trial

# So far out, a quadratic's gradient has lost its constant part to the last digit.
_FAR = 2.0**200
_AFFINE = 1e-7


def _stops(cell: Cell) -> tuple[list[int], bool]:
    return [window.stop for window in cell.windows], cell.algorithm.iterate == "last"


@np.errstate(all="ignore")  # a divergence is reported by its status
def run_reduced(cell: Cell, numbers: range, pause: Pause) -> Vector:
    built_in, p, stream = cell.problem.built_in, cell.point, CompiledStream(cell.key)
    assert built_in
    assert built_in.reduced
    trials = np.arange(numbers.start, numbers.stop)
    # Only lemma14's witness start has trials that never leave the minimiser.
    moving = kernel_for(cell).moving
    places = np.flatnonzero(moving(p, cell.key, trials, pause)) if moving else range(len(trials))
    keys = cell.trial_keys(trials.astype(np.uint64), DATA)
    found = np.zeros((len(trials), len(cell.windows), 5))
    for place in places:
        problem = built_in.reduced(stream.restarted(keys[place]), p)
        w = reduced_outputs(problem, p.eta, *_stops(cell))
        risk, training, square = (
            np.sum(each**2, axis=(0, 1))
            for each in (problem.population @ w, problem.training @ w, w)
        )
        found[place] = np.transpose([risk, risk - training, training, 2 * square, training]) / 2
    return found if cell.checkpoints else found[:, 0, :2]


class DenseRunner(GeneralRunner):
    """Reads the Hessian off the construction's own gradient."""

    def _slopes(self, points: Vector, data: Samples, shares: Vector) -> Vector:
        touched = np.zeros(2 * self.problem.sample_size(self.p), dtype=np.int64)
        arguments = samples.read_only(points), data, shares, self.kernel.point, touched
        try:
            return np.asarray(self.kernel.gradient_sums(*arguments))
        except Exception as error:
            self._explain(error, "gradient", list(points), data)

    def _solved(self, trial: Trial, shares: Vector) -> Vector:
        best, data = self.problem.minimiser(self.p), samples.joined([trial.data])
        centre = trial.start if best is None else best[: len(trial.start)]
        slopes = self._slopes(np.vstack([_FAR * np.eye(len(centre)), centre]), data, shares)
        hessian, slope = (slopes[:-1] - slopes[-1]) / _FAR, slopes[-1]
        hessian[np.abs(hessian) < 1e-40 * np.abs(slope).max()] = 0

        def check(offsets: Vector) -> None:
            errors = self._slopes(centre + offsets, data, shares) - slope - offsets @ hessian
            scale = np.abs(slope).max() + np.abs(hessian).max() * np.abs([*offsets, centre]).max()
            if not np.abs(errors).max() <= _AFFINE * scale:
                raise InputError(
                    f"{self.problem.name} declares itself quadratic, but at {self.p} its gradient "
                    "is not affine. Run `scolab check` on it, or use --backend cpu."
                )

        check(np.array([trial.start - centre, np.cos(np.arange(len(centre)))]))
        outputs = dense_outputs(
            hessian, trial.start - centre, slope, self.p.eta, *_stops(self.cell)
        )
        if np.abs(outputs).max() < 1e100:
            check(outputs)
        return centre + outputs

    def _descend(
        self, trials: Sequence[Trial], weights: Vector, keys: Any, pause: Pause, avoided: Avoided
    ) -> Vector:
        ends = np.cumsum([samples.size(trial.data) for trial in trials])
        return np.array(list(map(self._solved, trials, np.split(weights / self.p.n, ends[:-1]))))
