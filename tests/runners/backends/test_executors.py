"""An executor gets only the cells whose every setting it declares."""

from dataclasses import dataclass, fields, replace

import pytest
from support import cells_of

from scolab import InputError
from scolab.runners.backends import BACKENDS
from scolab.runners.cells import ALGORITHM, METRIC, STABILITY, TRAJECTORY
from scolab.runners.core.variant import Variant

EXECUTORS = [(backend, each) for backend in BACKENDS.values() for each in backend.executors]


@dataclass(frozen=True)
class WithDecay(Variant):
    weight_decay: float | None = None


def plain_cell_for(executor):
    names = "lemma19", "lattice", "amir", "radial"
    cells = (cells_of(name, algorithm="gd", n=4, steps=4)[0] for name in names)
    return next(filter(executor.accepts, cells))


@pytest.mark.parametrize(
    ("backend", "executor"), EXECUTORS, ids=[f"{b.name}: {e.name}" for b, e in EXECUTORS]
)
def test_no_executor_ignores_a_new_setting(backend, executor):
    cell = plain_cell_for(executor)
    own = {each.name: getattr(cell.algorithm, each.name) for each in fields(Variant)}
    assert executor.accepts(replace(cell, algorithm=WithDecay(**own)))
    decayed = replace(cell, algorithm=WithDecay(**own, weight_decay=0.1))
    assert executor.unsupported(decayed).endswith("does not cover --weight-decay")
    with pytest.raises(InputError, match="does not cover --weight-decay"):
        backend.tasks(decayed, 1)


def test_the_reference_supports_every_setting_and_no_executor_an_unknown_one():
    settings = {each.name for each in fields(Variant)} - {"rule"}
    settings |= {ALGORITHM, METRIC, STABILITY, TRAJECTORY}
    assert [each.supports for each in BACKENDS["reference"].executors] == [settings]
    assert all(executor.supports <= settings for _, executor in EXECUTORS)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("lattice --n 16 -T 2048 --algorithm adam", "since its sparse form does not cover adam."),
        ("amir --n 64 --momentum 0.5", "since its reduced form does not cover --momentum."),
        ("lattice --backend cuda --radius 0.5", "does not cover --radius. Use --backend cpu."),
        ("lemma19 --backend cuda --algorithm adam", "does not cover adam. Use --backend cpu."),
        ("lemma19 --backend spectral --algorithm sgd", "does not cover SGD. Use --backend cpu."),
    ],
)
def test_a_refusal_names_the_setting_that_caused_it(scolab, line, said):
    ran = scolab(f"sweep --construction {line}")
    assert (ran.status, said in " ".join(ran.err.split())) == (2, True), ran.err
