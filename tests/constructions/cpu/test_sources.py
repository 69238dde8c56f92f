"""Which source files name a kernel."""

import ast
import gc

import numba
import pytest
from support import run_python

from scolab.constructions import BUILT_IN
from scolab.constructions.cpu import (
    compiler,
    general,
    lemma14_spread,
    network,
    sources,
    sphere,
)


def reached(function, *arguments):
    modules = sources.import_closure(sources.reach_of(function, arguments).modules)
    return {module.removeprefix("scolab.constructions.") for module in modules}


def test_a_tuned_kernel_reaches_its_callees_and_no_other_built_in():
    modules = reached(lemma14_spread.KERNELS["sgd"].loop()._function)
    assert {"cpu.kernel", "cpu.lemma14_spread", "cpu.simd", "core.streams"} <= modules
    assert modules & BUILT_IN.keys() == {"lemma14"}


def test_a_model_is_reached_through_a_closure_or_a_bound_callee():
    assert "cpu.network" in reached(network.KERNEL.advance._function)
    assert "cpu.radial" not in reached(network.KERNEL.advance._function)
    assert "cpu.network" not in reached(general.mean_losses)
    callee = numba.njit(network.KERNEL.forward)
    assert "cpu.network" in reached(compiler.bound(general.mean_losses, "probe", loss=callee))


def test_the_class_of_an_argument_is_reached():
    steps = sphere.Steps(*[0] * len(sphere.Steps._fields))
    assert "cpu.sphere" in reached(lambda nested: 0, (1, steps)) - reached(lambda nested: 0)


def test_imports_are_found_while_other_code_parses_python():
    """A collection can hand over to another thread, and Python 3.11 shares the parser's state."""

    def parse_meanwhile(phase, info):
        ast.parse("1")

    thresholds = gc.get_threshold()
    gc.set_threshold(10)
    gc.callbacks.append(parse_meanwhile)
    try:
        found = sources._imported_by.__wrapped__(lemma14_spread.__name__)
    finally:
        gc.callbacks.remove(parse_meanwhile)
        gc.set_threshold(*thresholds)
    assert "scolab.constructions.cpu.simd" in found


@pytest.mark.slow
def test_a_general_kernel_is_named_by_all_that_the_compilers_import(copy):
    def name_after(file, addition):
        with (copy / "constructions" / file).open("a") as source:
            source.write(addition)
        code = "from scolab.constructions.cpu.oracles import kernel_name; print(kernel_name())"
        ran = run_python("-c", code, root=copy)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    first = name_after("cpu/freezing.py", "def later():\n    from . import added\n")
    second = name_after("cpu/added.py", "A = 1\n")
    assert name_after("lemma14.py", "A = 1\n") == second
    assert len({first, second, name_after("cpu/added.py", "A = 2\n")}) == 3
