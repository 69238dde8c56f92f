"""Run a homogeneous model on its kernel."""

from collections.abc import Sequence

import numpy as np

from ...constructions.core.definition import Pause, Vector
from ...constructions.core.homogeneous import sphere_of
from ...constructions.core.streams import PICKS
from ...constructions.cpu import sphere
from ...constructions.cpu.general_compiler import GeneralKernel
from ...constructions.cpu.oracles import of_homogeneous_model
from ...constructions.cpu.simd import aligned
from ...constructions.cpu.sphere import BEFORE, LARGEST_RHO, LEAST_RHO, LOG_SCALE, SphereKernel
from ..core.rule import GD
from .general import run_updates
from .kernels import kernels_of
from .runner import Avoided, Outputs, Runner, Trial
from .sphere_scoring import Record, directions
from .steppers import UpdateStepper
from .stretches import stretches


class SphereRunner(Runner):
    def _examples(self, trials: Sequence[Trial]) -> tuple[Vector, Vector]:
        if self.problem.deterministic:
            return np.zeros((len(trials), self.p.n, 1)), np.ones((len(trials), self.p.n))
        x, y = (np.array(column) for column in zip(*(t.data for t in trials), strict=True))
        return x, y

    def stepped(
        self, numbers: range, trials: Sequence[Trial], pause: Pause, avoided: Avoided
    ) -> Outputs:
        cell, p, algorithm = self.cell, self.p, self.cell.algorithm
        kernel: SphereKernel = kernels_of(self.problem.name).KERNEL
        model, loss = kernel.allocate(p), sphere_of(self.problem).loss(p)
        x, y = self._examples(trials)
        if not algorithm.rule.is_gradient_step:  # it runs on the raw weights
            general = GeneralKernel(of_homogeneous_model(kernel), (model, loss))
            data, starts = (np.concatenate(x), y.ravel()), np.array([t.start for t in trials])
            runs = UpdateStepper(cell, general, data, starts, numbers=numbers)
            return Outputs(directions(run_updates(runs, numbers, trials, avoided, None, pause)))
        if self.problem.deterministic and algorithm.rule is GD:
            x, y = x[:, :1].copy(), y[:, :1].copy()
        units = aligned(len(trials), len(trials[0].start))
        units[:] = [trial.start for trial in trials]
        norms = np.linalg.norm(units, axis=1)
        units /= norms[:, None]
        states = np.array([[np.log(norm), 1.0, 0.0, np.inf, -np.inf] for norm in norms])
        rows, outputs = y.shape[1] if algorithm.rule is GD else cell.batch, []
        ends, effective = {window.stop for window in cell.windows}, algorithm.effective
        for steps, sizes, picks in stretches(
            cell, self.cell.keys_of(numbers, PICKS), rows, avoided
        ):
            etas = algorithm.etas(p, steps)
            stretch = sphere.Steps(steps.start, etas, effective, sizes, picks, float(p.H), loss)
            kernel.advance(model, units, states, x, y, stretch)
            pause(steps.stop / p.steps)
            if steps.stop in ends:
                norms = np.linalg.norm(units, axis=1)
                record = Record(
                    states[:, LOG_SCALE] + np.log(norms),
                    *states[:, [BEFORE, LEAST_RHO, LARGEST_RHO]].T,
                )
                outputs.append(np.column_stack([units / norms[:, None], *record]))
        return Outputs(np.stack(outputs, axis=1))
