"""Refuse a job that exceeds the size limits, before anything is allocated."""

from bisect import bisect_left
from dataclasses import replace

from ...errors import InputError
from ..backends.executor import Backend
from ..backends.preflight import LARGEST_MEMORY
from ..cells import Cell
from .slowdown import plain_run, slowdown

SMALLEST_ETA = 1e-30
LARGEST_ETA = 1e30
LARGEST_STEPS = 2**40
LARGEST_N = 2**26
LARGEST_TRIALS = 10**7
LARGEST_SAVED_TRIALS = 10**7
LARGEST_RANGE = 20_000
LARGEST_GRID = 100_000
LARGEST_CEILING_STEPS = 64
LARGEST_DESIGNED_SCHEDULE = 16
LARGEST_CEILING_GRID = 1000
LARGEST_WORKERS = 256
LARGEST_THREADS = 1024
LARGEST_TEST_SAMPLES = 2**24


def check_cell(cell: Cell, backend: Backend) -> None:
    """Raise InputError if the cell is invalid, or too large for this back end."""
    cell.algorithm.check_at(cell.point)
    if not 0 <= cell.t0 <= cell.point.steps:
        raise InputError(f"--t0 is {cell.t0} at {cell.point}. It must be from 0 to T.")
    for quantile in () if cell.deterministic else cell.quantiles:
        if cell.trials < (needed := quantile.fewest_trials):
            raise InputError(
                f"an interval for the {quantile.level:g} quantile needs at least {needed} trials, "
                f"and {cell} has {cell.trials}. Give --trials {needed} or more."
            )
    rule, problem = cell.algorithm.rule, cell.problem
    for part in cell.parts:
        if not (remedy := part.problem.shortcuts.surrogate_remedy(part.point)):
            continue
        where = f"{part.problem.name} at {part.point}"
        if cell.coupled:
            raise InputError(f"{where} draws no real samples, so none can be replaced. {remedy}")
        if not rule.zero_respecting:
            declare = "" if rule.noisy else " If it cannot, give it zero_respecting=True."
            raise InputError(
                f"{where} leaves out the coordinates that get no gradient, and {rule.name} may "
                f"move them. {remedy}{declare}"
            )
    if rule.solves and (cell.checkpoints or (cell.balls and len(cell.parts) > 1)):
        unsuited = "has no steps to follow" if cell.checkpoints else "cannot project a sum"
        raise InputError(f"{rule.name} {unsuited}. Choose an algorithm that takes steps.")
    if len(cell.pieces) < len(cell.parts) and problem.estimated:  # a sum that runs whole
        _check_least_is_known(cell)
    for piece in cell.pieces:
        _check_cost(piece, backend)


def _check_least_is_known(cell: Cell) -> None:
    problem, p = cell.problem, cell.point
    if problem.minimiser(p) is None and problem.least_risk(p) is None:
        raise InputError(
            f"this algorithm or metric needs the minimum risk of the whole sum {problem.name}. "
            "Give every part a minimiser, or give a minimum_risk to each part with no risk=."
        )


def _fits(cell: Cell, backend: Backend) -> bool:
    cost = backend.cost(cell)
    return cost.memory <= LARGEST_MEMORY and cost.updates * cell.trials <= backend.largest_work


def _largest_that_fits(cell: Cell, backend: Backend, name: str) -> int | None:
    """Lower n or one whole parameter, by bisection, while the defaults follow it."""
    problem, p = cell.problem, cell.point
    given = {k: v for k, v in p.params if v != problem.parameter(k).default_if_any(p)}

    def fits(value: int) -> bool:
        n, params = (value, given) if name == "n" else (p.n, given | {name: value})
        try:
            return _fits(replace(cell, point=problem.point(p.eta, p.steps, n, **params)), backend)
        except InputError:
            return False

    low = next((value for value in (1, 2) if fits(value)), None)
    if low is None:
        return None
    return low - 1 + bisect_left(range(low, getattr(p, name)), True, key=lambda v: not fits(v))


def _what_would_fit(cell: Cell, backend: Backend) -> str:
    if not cell.problem.built_in or cell.whole or len(cell.parts) > 1:
        return ""  # a user's size is found by running their code, and a sum has its own names
    names = ["n", *(name for name, value in cell.point.params if isinstance(value, int))]
    largest = {name: _largest_that_fits(cell, backend, name) for name in names}
    found = " or ".join(f"{name} = {value}" for name, value in largest.items() if value)
    return f"It would fit with {found}." if found else ""


def _setting_to_blame(cell: Cell, backend: Backend) -> str:
    """Say what keeps the cell from a faster executor, unless it would not fit there either."""
    plain, faster = plain_run(cell), backend.executors_before(cell)
    in_vain = any(each.accepts(plain) for each in faster) and not _fits(plain, backend)
    return "" if in_vain else slowdown(cell, backend)


def _check_cost(cell: Cell, backend: Backend) -> None:
    if _fits(cell, backend):
        return
    cost = backend.cost(cell)
    if cost.memory > LARGEST_MEMORY:
        amount = f"about {cost.memory / 2**30:.3g}" if cost.memory < 2**80 else "over 1e+15"
        cause = (
            f"needs {amount} GiB of memory, and the limit is "
            f"{LARGEST_MEMORY / 2**30:g} GiB. Lower n or the dimension"
        )
    else:
        cause = (
            f"needs about {cost.updates * cell.trials:.1e} updates for {cell.trials} trials, and "
            f"the {backend.name} back end's limit is {backend.largest_work:.0e} a cell. Lower "
            "--trials, T or the instance's size"
        )
    advice = _what_would_fit(cell, backend), backend.faster(cell), _setting_to_blame(cell, backend)
    raise InputError(" ".join([f"{cell} {cause}.", *filter(None, advice)]))
