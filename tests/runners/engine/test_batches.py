"""The batches of a cell share their set-up within one run, and never beyond it."""

from dataclasses import replace

import numpy as np
from support import cells_of, least_squares

from scolab.runners.backends import cpu, dense
from scolab.runners.engine.batches import Batch, run_batches
from scolab.runners.engine.threads import Watch

PULL = 1.0
PULLED = least_squares(gradient=lambda w, z, p: w - PULL * z[0])


def rows_of(cells, size):
    batches = [
        Batch(index, range(first, first + size), 1.0)
        for index, cell in enumerate(cells)
        for first in range(0, cell.trials, size)
    ]
    return np.concatenate(
        [rows for _, rows in run_batches(cells, batches, cpu.BACKEND, 2, Watch())]
    )


def test_a_cell_is_set_up_once_and_its_batches_change_no_result(monkeypatch):
    cells = cells_of(PULLED, algorithm="gd,sgd", n=20, steps=8, eta=0.1, trials=6)
    whole, set_up, runner = rows_of(cells, 6), [], dense._runner
    monkeypatch.setattr(dense, "_runner", lambda cell: set_up.append(cell) or runner(cell))
    np.testing.assert_array_equal(rows_of(cells, 2), whole)
    assert [replace(cell, trials=6) for cell in set_up] == list(cells)


def test_a_later_run_of_the_same_cell_sees_an_edited_global(monkeypatch):
    cells = cells_of(PULLED, algorithm="sgd", n=20, steps=8, eta=0.1, trials=6)
    before = rows_of(cells, 2)
    monkeypatch.setitem(globals(), "PULL", 2.0)
    after = rows_of(cells, 2)
    assert (after[:, 0] != before[:, 0]).all()
    np.testing.assert_array_equal(after, rows_of(cells, 6))
