"""Users' code in a kernel with an arena: it allocates nothing, and no array is lost or mixed up."""

import contextlib
import random

import numpy as np
import pytest
from numba.core.runtime import _nrt_python, rtsys
from support import cells_of, least_squares, outcomes, posix_only, run_python

import scolab
from scolab.constructions.cpu import arena, oracles, private_passes
from scolab.constructions.cpu.general_compiler import GeneralCompiler
from scolab.runners.backends import dense, preflight


def construction(gradient, d=6, **changes):
    def sample(rng, count, p):
        return rng.normal(size=(count, p.d)) / np.sqrt(p.d), rng.normal(size=count)

    return least_squares(gradient=gradient, sample=sample, parameters={"d": d}, **changes)


def cell_of(described, algorithm="sgd", **options):
    job = {"n": 5, "steps": 24, "eta": 0.1, "trials": 11} | options
    [cell] = cells_of(described, algorithm=algorithm, **job)
    return cell


def assert_as_in_python(cell):
    expected = outcomes(cell, "reference")[:, :2]
    assert np.isfinite(expected).all()
    assert len(np.unique(expected[:, 0])) == cell.trials
    np.testing.assert_allclose(outcomes(cell)[:, :2], expected, rtol=1e-9, atol=1e-12)


@contextlib.contextmanager
def counted():
    """Yield a dictionary that then holds how many arrays Numba made, and how many it kept."""
    _nrt_python.memsys_enable_stats()
    before, counts = rtsys.get_allocation_stats(), {}
    try:
        yield counts
        after = rtsys.get_allocation_stats()
    finally:
        _nrt_python.memsys_disable_stats()
    counts["made"] = after.mi_alloc - before.mi_alloc
    counts["kept"] = counts["made"] - (after.mi_free - before.mi_free)


def arrays_of(cell):
    dense.every_output(cell)
    with counted() as counts:
        dense.every_output(cell)
    return counts


def ridge(w, z, p):
    x, y = z
    g = (x @ w - y) * np.where(np.abs(x) < 0.5, x, 0.5 * np.sign(x))
    g += 0.1 * w / (1 + np.linalg.norm(w))
    return g


def heavy_ball(w, state, step, h):
    velocity = 0.5 * state[0] + step.gradient(w)
    return w - step.eta * velocity / (1 + step.loss(w)), (velocity,)


RIDGE = construction(ridge)
HEAVY_BALL = scolab.Algorithm(update=heavy_ball, state=lambda w, h: (np.zeros_like(w),))
MANY_STEPS = 2**13


@posix_only
@pytest.mark.parametrize("algorithm", ["gd", "sgd", HEAVY_BALL], ids=["gd", "sgd", "update"])
def test_a_step_allocates_nothing(algorithm):
    # The few arrays that are made are the arguments of each call.
    counts = arrays_of(cell_of(RIDGE, algorithm, steps=MANY_STEPS, trials=1))
    assert counts["made"] < MANY_STEPS / 8
    assert_as_in_python(cell_of(RIDGE, algorithm))


def test_on_a_numba_that_has_changed_the_usual_passes_give_the_same_bits(monkeypatch):
    expected, changed = outcomes(cell_of(RIDGE)), construction(lambda w, z, p: ridge(w, z, p))

    def missing():
        raise ImportError

    monkeypatch.setattr(private_passes, "_header_is_as_expected", missing)
    np.testing.assert_array_equal(outcomes(cell_of(changed)), expected)
    assert arrays_of(cell_of(changed, steps=MANY_STEPS, trials=1))["made"] > MANY_STEPS


@pytest.mark.slow
def test_after_a_rename_in_numba_a_sweep_still_compiles_and_warns_once(tmp_path):
    program = """
import numba, numba.core.registry, numpy as np, scolab
del numba.core.untyped_passes.InlineClosureLikes
mean = scolab.Construction(
    loss=lambda w, z, p: (w - z) @ (w - z) / 2, gradient=lambda w, z, p: w - z,
    sample=lambda rng, count, p: rng.normal(size=(count, 3)), start=lambda data, p: np.zeros(3),
    risk=lambda w, p: w @ w / 2, minimum_risk=0,
)
job = {"algorithm": "gd,sgd", "n": 4, "steps": 9, "trials": 5, "progress": False}
risks = [scolab.sweep(mean, backend=b, **job).results["excess_risk"] for b in ("cpu", "reference")]
np.testing.assert_allclose(*risks, rtol=1e-12)
"""
    ran = run_python("-c", program, cwd=tmp_path, NUMBA_CACHE_DIR=str(tmp_path))
    assert (ran.returncode, ran.stderr.count("will run slowly")) == (0, 1), ran.stderr


@pytest.mark.parametrize(
    "options", [{}, {"algorithm": "gd", "momentum": 0.5, "radius": 0.4}], ids=["sgd", "gd"]
)
def test_a_kernel_for_any_shape_gives_the_bits_of_one_for_a_fixed_shape(options, monkeypatch):
    cell = cell_of(RIDGE, params={"d": 45}, **options)
    monkeypatch.setattr(oracles.Oracle, "is_worth_fixing", lambda *_: True)
    expected = outcomes(cell)
    monkeypatch.setattr(oracles.Oracle, "is_worth_fixing", lambda *_: False)
    np.testing.assert_array_equal(outcomes(cell), expected)


@pytest.mark.parametrize("algorithm", ["gd", "sgd"])
def test_a_trial_s_bits_depend_on_neither_the_threads_nor_its_neighbours(algorithm):
    cell = cell_of(RIDGE, algorithm, n=20, trials=19)
    alone = outcomes(cell, threads=1)
    for threads in (3, 19):
        np.testing.assert_array_equal(outcomes(cell, threads=threads), alone)


def power_iteration(w, z, p):
    """Its temporaries fill the arena several times over, while its first array is still in use."""
    first = ridge(w, z, p)
    v = first
    for _ in range(2 * arena.CAPACITY // (8 * len(w) + 64) + 2):
        v = (v + z[0]) / (1 + np.linalg.norm(v))
    return first + 0.1 * v


@pytest.mark.parametrize("d", [40, arena.CAPACITY // 8 + 3], ids=["many", "large"])
def test_temporaries_that_do_not_fit_go_on_the_heap_and_are_freed(d):
    described = construction(
        power_iteration, d, risk=lambda w, p: w @ w, minimiser=None, minimum_risk=0
    )
    cell = cell_of(described, steps=4, trials=2)
    assert_as_in_python(cell)
    counts = arrays_of(cell_of(described, steps=64, trials=2))
    assert counts["made"] > 4 * 128
    assert counts["kept"] <= 0


def views(w, z, p):
    x, y = z
    return w if y > 0.5 else w[::-1] if y > 0 else x if y > -0.5 else (2 * x)[::-1]


@pytest.mark.parametrize("algorithm", ["gd", "sgd"])
def test_a_gradient_may_be_a_view_of_the_iterate_a_sample_or_a_temporary(algorithm):
    start = {"start": lambda data, p: data[0][0]}
    assert_as_in_python(cell_of(construction(views, 19, **start), algorithm))


def juggling(w, state, step, h):
    """It returns what it was given, in other places, and uses two gradients at once."""
    before, older, table, count = state
    g = step.gradient(w)
    ahead = step.gradient(w - step.eta * g)
    before -= step.eta * (g + ahead) / 2
    return before, (older[::-1], w, (table + np.outer(g, w)).T, count + table[0, 1])


def test_arrays_that_an_update_keeps_outlive_its_step():
    def update(w, state, step, h):
        moved, (a, b, table, count) = juggling(w, state, step, h)
        return moved + 1e-3 * count, (a, b, table, count)

    def state(w, h):
        return w + 1, w - 1, np.zeros((len(w), len(w))), 0

    assert_as_in_python(cell_of(RIDGE, scolab.Algorithm(update=update, state=state)))


def test_an_array_that_is_handed_to_python_is_whole():
    def refusing(w, z, p):
        if w[0] > 5:
            raise ValueError(2 * w)
        return w - 10

    cell = cell_of(construction(refusing, 3))
    w, few = preflight.try_out(cell)
    with pytest.raises(ValueError, match="12") as raised:
        GeneralCompiler(cell.problem, cell.point).kernel(few).mean_gradient(w + 6, few)
    outcomes(cell_of(RIDGE))  # which would overwrite an array left on the stack
    assert raised.value.args[0].tolist() == [12, 12, 12]


def out_of_bounds_later(w, z, p):
    pulled = w - 10
    return pulled * z[0][int(w[0])] ** 0


def mismatched_later(w, z, p):
    return (w - 10) * (1 + 0 * (z[0][: len(w) - (w[0] > 6)] @ w))


def mismatched_in_place_later(w, z, p):
    g = w - 10
    g -= 0 * z[0][: len(w) - (w[0] > 6)]
    return g


@pytest.mark.parametrize(
    ("gradient", "message"),
    [
        (out_of_bounds_later, "IndexError: index 6.*test_arena.py.*return"),
        (mismatched_later, "ValueError: matmul.*test_arena.py.*return"),
        (mismatched_in_place_later, "ValueError: operands.*test_arena.py.*g -= "),
    ],
    ids=["index", "product", "in place"],
)
def test_an_error_in_mid_run_names_the_user_s_line_and_harms_no_later_run(gradient, message):
    described = construction(gradient)
    before = outcomes(cell_of(described, steps=3))
    with pytest.raises(scolab.InputError, match=f"(?s){message}"):
        outcomes(cell_of(described))
    np.testing.assert_array_equal(outcomes(cell_of(described, steps=3)), before)


SCRIPT = """
import threading
import numpy as np
import scolab

def doubled(w, times):
    return w * 1.0 if times == 0 else 2 * doubled(w, times - 1)

threading.stack_size({stack})
construction = scolab.Construction(
    loss=lambda w, z, p: 0.0,
    gradient=lambda w, z, p: {gradient},
    sample=lambda rng, count, p: np.ones((count, 4)),
    start=lambda data, p: np.ones(4),
    risk=lambda w, p: w[0],
    minimum_risk=0,
)
job = dict(algorithm="sgd", iterate="last", eta=0.125, steps=4, n=2, trials=4, threads=2)
print(scolab.sweep(construction, **job).results["excess_risk"].item())
"""


@pytest.mark.parametrize(
    ("stack", "gradient"),
    [(arena.CAPACITY, "4 * w"), (0, "doubled(w, 2)")],
    ids=["small stacks", "recursion"],
)
@pytest.mark.slow
def test_a_process_survives_compiling_a_kernel_and_finding_it_cached(stack, gradient, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT.format(stack=stack, gradient=gradient))
    for _ in range(2):
        done = run_python(script)
        assert (done.returncode, done.stdout) == (0, f"{0.5**4}\n"), done.stderr


def test_an_update_that_turns_complex_is_refused_in_the_user_s_terms():
    turning = scolab.Algorithm(update=lambda w, s, step, h: (w * (1j if step.t > 5 else 1), s))
    with pytest.raises(scolab.InputError, match="not an array of real numbers"):
        scolab.sweep(RIDGE, algorithm=turning, eta=0.1, steps=8, n=4, trials=2)


SCALARS = [
    "{v} @ {v}",
    "np.dot({v}, {v})",
    "{v}.dot({v})",
    "np.sum({v})",
    "{v}.sum()",
    "sum({v})",
    "np.mean({v})",
    "{v}[1:].mean()",
    "np.linalg.norm({v})",
    "np.linalg.norm({m})",
    "{m}.sum()",
    "np.sum({v} > 0)",
    "np.sum({v}[::2] ** 2)",
    "np.linalg.norm({v}, 1)",
]
VECTORS = [
    "np.tanh({s}) * {v}",
    "{v} - {v}",
    "{v} * {v}",
    "{v}[::-1]",
    "{m} @ {v}",
    "{v} @ {m}",
    "np.dot({m}, {v})",
    "{m}.dot({v})",
    "{m}.sum(axis=0)",
    "np.maximum({v}, 0.0)",
    "helper({v}, {s})",
    "np.where({v} > 0, {v}, 0)",
    "np.where({v}[:1] > 0, 1, {v})",
    "np.where({m} > 0, {v}, {s})[0]",
    "0.5 * np.where({v} > 0, 1, 2)",
]
MATRICES = ["{m}.T", "{m}[::-1]", "{m}[:, ::-1].T", "np.outer({v}, {v})", "{m} @ {m}", "{m} * 0.5"]
GRAMMAR = {"s": (SCALARS, ["y"]), "v": (VECTORS, ["w", "x"]), "m": (MATRICES, ["a"])}


def generated(rng, kind, depth, form=None):
    forms, leaves = GRAMMAR[kind]
    if depth == 0:
        return rng.choice(leaves)
    first, *holes = (form or rng.choice(forms)).split("{")
    filled = (f"({generated(rng, hole[0], depth - 1)}){hole[2:]}" for hole in holes)
    return first + "".join(filled)


@pytest.mark.filterwarnings("ignore::numba.NumbaPerformanceWarning")
@pytest.mark.parametrize("seed", range(7))
@pytest.mark.slow
def test_generated_gradients_give_what_python_does(seed):
    """The seeds share out the vectors and scalars, at lengths on both sides of a register's."""
    rng, d = random.Random(seed), [11, 2, 7, 8, 32, 33, 43][seed]
    terms = [generated(rng, "v", 2, form) for form in VECTORS[seed::7]]
    terms += [f"({generated(rng, 's', 2, form)}) * x" for form in SCALARS[seed::7]]
    names = {"np": np, "helper": lambda v, s: v / (1 + s * s)}
    total = " + ".join(f"np.tanh({term})" for term in terms)
    exec(f"def gradient(w, z, p):\n    x, y, a = z\n    return w - x + {total}", names)

    def sample(rng, count, p):
        x, a = rng.normal(size=(count, d)), rng.normal(size=(count, d, d))
        return x / np.sqrt(d), rng.normal(size=count), a / np.sqrt(d)

    loss = {"loss": lambda w, z, p: np.sum((z[2] @ w) ** 2), "parameters": {"d": d}}
    described = least_squares(gradient=names["gradient"], sample=sample, **loss)
    assert_as_in_python(cell_of(described, "gd" if seed % 2 else "sgd", steps=8, trials=3))
