"""The CUDA back end. It never falls back to the CPU."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from ...constructions import BUILT_IN, cuda
from ...constructions.core.definition import Cost, Pause, Vector
from ...constructions.cuda import PICKS_PER_LAUNCH, WARP, Footprint, availability
from ...constructions.cuda.card import H100
from ...errors import InputError
from ..cells import Cell
from . import cpu, driver, tuned
from .driver_cost import LanePlan
from .executor import Backend, Executor
from .kernels import kernels_of
from .task import Task, part_of, spans

_TRIALS_PER_TASK = 2**22
_BLOCK_BYTES = 2**26  # of the host's memory, for the lanes that it prepares at once
# The card for which batches are cut. A cluster's client opens none, and each worker splits what
# its own card cannot hold.
_card = H100


def _block_lanes(plan: LanePlan) -> int:
    """Return the lanes in a block. A trial's risk is summed by block, so the card has no say."""
    lanes = max(1, int(_BLOCK_BYTES / plan.lane_bytes))
    lanes -= lanes % WARP if lanes > WARP else 0
    return max(lanes, plan.copies) if plan.couples_copies else lanes


def _lanes_footprint(plan: LanePlan, copies: int, together: int, host_bytes: float) -> Footprint:
    """Describe a trial of these copies, of which `together` are in one block."""
    algorithm, p = plan.cell.algorithm, plan.cell.point
    picks = 0 if plan.full_batch else max(plan.batch, min(PICKS_PER_LAUNCH, plan.batch * p.steps))
    order = 0 if algorithm.sampling == "replacement" else p.n
    indices = 4 * (picks + order) / together
    numbers: float = plan.method.fields + (2 if plan.full_batch else 1)  # with its multiplicity
    numbers += 0.5 if plan.method.sparse and plan.method.minibatch else 0  # a batch's slots
    lane_bytes = math.ceil(128 + 8 * numbers * plan.size.slots + plan.size.held_bytes + indices)
    if algorithm.radius:  # one thread steps all the copies
        threads, least = 1 / copies, together
    else:  # a search for the trials that move spreads over threads of its own
        threads = max(1, plan.form.search_work(p) // plan.lane_work)
        least = together if together <= WARP else WARP * -(-together // WARP)
    return Footprint(lane_bytes, copies, threads, math.ceil(host_bytes), least, plan.shared_bytes)


def _risks_footprint(cell: Cell) -> Footprint:
    plan = LanePlan(cell)
    host_bytes = plan.lane_bytes if cell.watched else 128  # a watch keeps its lanes on the host
    return _lanes_footprint(plan, plan.copies, min(plan.copies, _block_lanes(plan)), host_bytes)


def _outputs_footprint(cell: Cell) -> Footprint:
    plan = LanePlan(cell)
    copies = plan.literal_copies
    return _lanes_footprint(plan, copies, copies, plan.literal_cost.memory / copies)


def _own_footprint(cell: Cell) -> Footprint:
    estimate = kernels_of(cell.problem.name, "cuda").footprint
    footprint: Footprint = estimate(cell.point, cell.algorithm.name)
    return footprint


def _footprint(cell: Cell) -> Footprint:
    return _FOOTPRINTS[BACKEND.executor_for(cell)](cell)


def _trials_to_fill(cell: Cell) -> int:
    """Count the trials that fill the card, whatever T is. In a sum, the widest part decides."""
    return min(_card.trials_to_fill(_footprint(part)) for part in (cell.whole or cell).pieces)


def _open(cells: Sequence[Cell]) -> str:
    global _card
    usable, text = availability.status()
    if not usable:
        raise InputError(f"--backend cuda cannot run: {text}. Or use --backend cpu.")
    from ...constructions.cuda import device
    from ...constructions.cuda.driver import CudaRuns

    device.require(max(_footprint(cell).least_bytes for cell in cells))
    _card = device.card()
    driver.prepare(
        [cell for cell in cells if BACKEND.executor_for(cell) is _OUTPUTS], lambda: CudaRuns
    )
    return text


def _run_for_risks(cell: Cell, trials: range, pause: Pause) -> Vector:
    from ...constructions.cuda import device
    from ...constructions.cuda.driver import CudaRuns
    from .driver_risks import Device, risks_of_trials

    plan, at_once = LanePlan(cell), device.lanes_that_fit(_risks_footprint(cell))
    card = Device("cuda", CudaRuns, _block_lanes(plan), at_once)
    return risks_of_trials(plan, trials, range(plan.copies), card, pause)


def _run_for_outputs(cell: Cell, trials: range, pause: Pause) -> Vector:
    from ...constructions.cuda import device
    from ...constructions.cuda.driver import CudaRuns
    from .users_sparse import runner_of

    footprint, runner = _outputs_footprint(cell), runner_of(cell, CudaRuns)
    at_once = max(1, device.lanes_that_fit(footprint) // footprint.lanes)
    rows = []
    for some in spans(trials, at_once):
        done, share = (some.start - trials.start) / len(trials), len(some) / len(trials)
        rows.append(runner.run(some, part_of(pause, done, share)))
    return np.concatenate(rows)


@np.errstate(over="ignore", invalid="ignore")  # a divergence is reported by its status
def _run_own_kernels(cell: Cell, trials: range, pause: Pause) -> Vector:
    from ...constructions.cuda.device import Job

    numbers = np.arange(trials.start, trials.stop, dtype=np.int64)
    last = cell.algorithm.iterate == "last"
    job = Job(cell.point, cell.algorithm.name, last, cell.data_key, cell.picks_key, numbers, pause)
    return tuned.with_gaps(kernels_of(f"{cell.problem.name}.kernels", "cuda").simulate(job))


def _tasks(run: Callable[[Cell, range, Pause], Vector], cell: Cell, threads: int) -> Iterator[Task]:
    for trials in spans(cell.numbers, _TRIALS_PER_TASK):
        yield Task(trials, partial(run, cell, trials))


def _no_kernel(cell: Cell) -> str:
    problem = cell.problem
    if problem.built_in and problem.name in cuda.OWN_KERNELS:
        return ""
    if len(problem.parts) > 1:
        return "on CUDA a direct sum runs only under GD and SGD, and with no --metric of your own"
    if not problem.built_in:
        return (
            f"{problem.name} needs a sparse_gradient to run on CUDA; see `scolab new --kind sparse`"
        )
    sparse = (name for name, each in BUILT_IN.items() if each.shortcuts.whole_sparse_form)
    names = ", ".join(sorted([*sparse, *cuda.OWN_KERNELS]))
    return f"{problem.name} has no CUDA kernel; those that have one are {names}"


def _risks_cost(cell: Cell) -> Cost:
    plan = LanePlan(cell)
    return Cost(plan.trial_work, _block_lanes(plan) * plan.lane_bytes)


_RISKS = driver.for_risks(
    lacking=driver.no_whole_form,
    cost=_risks_cost,
    tasks=partial(_tasks, _run_for_risks),
    lanes=_trials_to_fill,
)
_OUTPUTS = driver.for_outputs(
    cost=driver.OUTPUTS.cost, tasks=partial(_tasks, _run_for_outputs), lanes=_trials_to_fill
)
_OWN_KERNELS = Executor(
    name="its CUDA kernel for plain GD and SGD",
    supports=frozenset({"iterate"}),
    lacking=_no_kernel,
    cost=lambda cell: Cost(cpu.BACKEND.cost(cell).updates, _own_footprint(cell).least_bytes),
    tasks=partial(_tasks, _run_own_kernels),
    lanes=_trials_to_fill,
)
_FOOTPRINTS = {_RISKS: _risks_footprint, _OUTPUTS: _outputs_footprint, _OWN_KERNELS: _own_footprint}
BACKEND = Backend(
    name="cuda",
    executors=tuple(_FOOTPRINTS),
    on_a_gpu=True,
    batch_trials=2**20,
    batch_work=2**36,  # a batch of short trials fills the card as many times as this allows
    largest_work=1e16,
    parallel=False,
    prepare=_open,
)
