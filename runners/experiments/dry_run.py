"""Preview what a sweep would run and cost, without running or writing anything."""

from pathlib import Path

from ...analysis.wording import algorithm_label, duration, paragraph, table
from ..backends import driver, tuned
from ..backends.executor import Backend
from ..cells import pieces_of
from ..engine import store
from ..engine.batches import trial_work
from ..engine.cache_key import users_plug_ins
from ..engine.slowdown import worst_slowdown
from ..engine.threads import thread_count
from ..lab import StoredCell, stored_cells
from ..planning.plan import Plan
from ..search.optima import cells_tried
from .precision import Precision

_SECONDS_AN_UPDATE, _SECONDS_A_CELL = 1.5e-9, 3e-3
_CACHE, _BEYOND_THE_CACHE = 2**24, 4  # bytes, and a tuned kernel's slowdown beyond them
_INTERPRETER = 300 * 2**20  # bytes that Python and the libraries take


def _bytes(count: float) -> str:
    return f"{count / 2**30:.1f} GiB" if count >= 2**30 else f"{max(1, count / 2**20):.0f} MiB"


def _next_round(stored: StoredCell, precision: Precision, backend: Backend) -> StoredCell:
    """Advance the cell to its first round of trials not yet stored, or else to its last round."""
    while not stored.missing:
        wanted = precision.trials_for(stored.cell, backend, stored.row())
        if wanted <= stored.cell.trials:
            break
        stored = stored.with_trials(wanted)
    return stored


def preview(plan: Plan, folder: Path, threads: int | None, precision: Precision | None) -> str:
    request, backend = plan.request, plan.request.backend
    with store.Store.opened(folder if (folder / store.FILE).exists() else None) as held:
        named = stored_cells(held, plan.cells, backend, request.version, bool(request.own_claim))
        if precision:
            named = [_next_round(each, precision, backend) for each in named]
        missing = [sum(map(len, each.missing)) for each in named]
    names = dict.fromkeys(name for cell in plan.cells for name, _ in cell.point.params)
    varying = [k for k in names if len({getattr(cell.point, k, "") for cell in plan.cells}) > 1]
    rows = [["η", "T", "n", "", "algorithm", "trials", "stored", "core time", "memory"]]
    seconds, memory, disk = [], [], 0
    for stored, count in zip(named, missing, strict=True):
        cell, facts = stored.cell, stored.facts
        p, algorithm = cell.point, cell.algorithm
        memory.append(max(backend.cost(piece).memory for piece in cell.pieces))
        is_tuned = backend.executor_for(cell.pieces[0]) in (tuned.EXECUTOR, driver.RISKS)
        slowed = _BEYOND_THE_CACHE if is_tuned and memory[-1] > _CACHE else 1
        seconds.append(count * trial_work(cell, backend) * _SECONDS_AN_UPDATE * slowed)
        disk += count and 8 * count * len(facts["columns"]) + 600
        params = " ".join(f"{name}={value}" for name, value in p.params if name in varying)
        label = algorithm_label(algorithm.name, algorithm.params_json, algorithm.iterate)
        counts = str(cell.trials), str(cell.trials - count)
        costs = duration(seconds[-1]), _bytes(memory[-1])
        rows.append([f"{p.eta:g}", str(p.steps), str(p.n), params, label, *counts, *costs])
    threads, wanted = (
        thread_count(pieces_of(plan.cells), backend, threads),
        sum(each.cell.trials for each in named),
    )
    cells = "1 cell" if len(named) == 1 else f"{len(named)} cells"
    workers = "1 thread" if threads == 1 else f"{threads} threads"
    message = (
        f"{cells} of {plan.request.entry.name}, with {wanted} "
        f"trials, of which {wanted - sum(missing)} are stored in {folder}. The rest would take "
        f"about {duration(sum(seconds) / threads)} on {workers}, "
        f"{_bytes(_INTERPRETER + threads * max(memory))} of memory and {_bytes(disk)} of disk. "
        "The time is often off by a factor of 2, and sometimes by 10. It leaves out some seconds "
        "for compiling and drawing."
    )
    if slowed_by := worst_slowdown(plan.cells, backend):
        message += f" {slowed_by}"
    if request.ranges:
        tried = max(cells_tried(cell, request.ranges) for cell in plan.cells)
        searching = tried * (sum(seconds) / threads + _SECONDS_A_CELL * len(named))
        message += (
            " These figures are for the low ends of the ranges, and ignore any stored search. "
            f"The search tries about {tried:.0f} candidates for each cell. That adds "
            f"{duration(searching)}, if their cost is the same throughout the ranges."
        )
    if backend.on_a_gpu:
        message += " The time is estimated for a CPU, and not for the GPU."
    if precision and any(missing):
        message += f" --precision may then add more trials, up to {precision.most} per cell."
    if users_plug_ins(plan.cells) and sum(missing) < wanted:
        message += " The sweep will first check that your code still gives the stored trials."
    return f"{table(rows)}\n\n{paragraph(message)}"
