"""The disk cache, seen from fresh processes over a copy of the source."""

import ast

import pytest
from support import ROOT, run_python

PROBE = """
from support import make_cell, outcomes
from scolab.constructions.driver import cpu, method
cell = make_cell("lemma20", "gd", 0.5, 10, 1)
risk = outcomes(cell)[0, 0]
kernel = cpu.kernel_of(cell.problem.shortcuts.sparse_form, method.Method(True, *[False] * 4))
print(risk, sum(kernel._dispatcher.stats.cache_hits.values()))
"""


def probe(root, **environment):
    ran = run_python("-c", PROBE, root=root, **environment)
    assert (ran.returncode, ran.stderr) == (0, "")
    risk, hits = ran.stdout.split()
    return float(risk), int(hits)


@pytest.mark.slow
def test_the_cache_is_used_mends_itself_and_is_never_stale(copy):
    cache = {"NUMBA_CACHE_DIR": str(copy / "cache")}
    risk, hits = probe(copy, **cache)
    assert hits == 0
    assert probe(copy, **cache) == (risk, 1)

    for file in (copy / "cache").rglob("*.nb?"):
        file.write_bytes(file.read_bytes()[:40])
    assert probe(copy, **cache) == (risk, 0)
    assert probe(copy, **cache) == (risk, 1)

    for unrelated in ("lemma14.py", "cpu/lemma19.py", "cpu/general.py"):
        with (copy / "constructions" / unrelated).open("a") as file:
            file.write("EDITED = True\n")
    assert probe(copy, **cache) == (risk, 1)

    callee = copy / "constructions/driver/views.py"
    halved = callee.read_text("utf-8").replace("self.weight * deriv", "0.5 * self.weight * deriv")
    callee.write_text(halved, "utf-8")
    edited, hits = probe(copy, **cache)
    assert hits == 0
    assert edited > 1.5 * risk
    assert (
        len(list((copy / "cache").rglob("*advance_lemma20*.nbc"))) == 1
    )  # the outdated one is pruned


@pytest.mark.slow
def test_kernels_run_where_no_cache_can_be_written(copy):
    # Files in place of the folders, as permissions do not stop root.
    for folder in ("driver", "cpu"):
        blocked = copy / "constructions" / folder / "__pycache__"
        blocked.touch()
    nowhere = dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"), str(blocked / "x"))
    assert probe(copy, **nowhere)[0] == pytest.approx(0.0623825, rel=1e-5)
    assert not list(copy.rglob("*.nbi"))


@pytest.mark.slow
def test_no_kernel_reads_or_writes_out_of_bounds():
    tests = (
        "tests/constructions/cpu/test_kernels.py",
        "tests/constructions/driver/test_driver.py",
        "-k",
        "kernels_match or any_step or first_permutation or (each_way and (lemma19 or leak))",
    )
    ran = run_python("-m", "pytest", "-q", "-p", "no:cacheprovider", *tests, NUMBA_BOUNDSCHECK="1")
    assert ran.returncode == 0, ran.stdout


@pytest.mark.slow
def test_two_kinds_of_processor_never_share_a_cache_file(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    kinds = [{}, {"NUMBA_CPU_NAME": "generic"}, {"NUMBA_CPU_FEATURES": ""}]
    assert [probe(ROOT, **cache, **kind)[1] for kind in kinds] == [0, 0, 0]
    another_host = "from llvmlite import binding; binding.get_host_cpu_name = lambda: 'generic'"
    assert run_python("-c", another_host + PROBE, **cache).stdout.split()[1] == "0"
    # Numba numbers the files of one index, and two machines could both take the same number.
    assert [file.suffixes[-2] for file in tmp_path.rglob("*advance*.nbc")] == [".1"] * 4
    assert probe(ROOT, **cache)[1] == 1


def test_no_kernel_takes_a_whole_power():
    """Numba compiles `x**2` once a process, under the first caller's fast-math flags. A kernel's
    last digits would then depend on what was compiled before it, so kernels call `np.square`."""
    marks = {"jitable", "summing", "inlined", "shared_with_kernels", "scalar_code"}
    kernels = [
        (file.name, node)
        for file in (ROOT / "constructions").rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if marks & set(map(ast.unparse, getattr(node, "decorator_list", ())))
    ]
    assert len(kernels) > 100
    powers = [
        f"{name}:{node.lineno}"
        for name, kernel in kernels
        for node in ast.walk(kernel)
        if isinstance(node, ast.BinOp)
        and isinstance(node.op, ast.Pow)
        and ast.unparse(node.right).isdigit()
        and not isinstance(node.left, ast.Constant)
    ]
    assert not powers
