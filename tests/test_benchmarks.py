"""The benchmark's peers still compute what the kernels do. Nothing is timed here."""

import shutil
from importlib.util import find_spec

import pytest
from support import ROOT, run_python

CHECK = """
import importlib, sys, workloads
peer = importlib.import_module(sys.argv[1])
for job in workloads.WORKLOADS.values():
    params = {"start": "spread", "copies": 8} if job.problem.name == "lemma14" else {}
    small = workloads.cell(job.problem.name, job.algorithm.name, 1024, 16, 64, **params)
    if sys.argv[1] != "c_peer" or peer.runs(job):
        side = peer.plain_side if sys.argv[1] == "jax_peer" else peer.side
        workloads.check_answers({"scolab": workloads.scolab_side(small), "peer": side(small)})
"""
needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")
needs_jax = pytest.mark.skipif(not find_spec("jax"), reason="needs the bench extra")


@pytest.mark.parametrize(
    "peer",
    [
        "numpy_peer",
        pytest.param("c_peer", marks=needs_cc),
        pytest.param("jax_peer", marks=needs_jax),
    ],
)
@pytest.mark.slow
def test_a_peer_gives_the_kernels_answers(peer):
    ran = run_python("-c", CHECK, peer, cwd=ROOT / "benchmarks")
    assert ran.returncode == 0, ran.stderr


USERS_CODE = """
import user_code
for job in user_code.JOBS[::3]:
    user_code.compare(job._replace(steps=32, trials=3), rounds=1)
"""


@pytest.mark.slow
def test_the_peers_of_users_code_give_a_sweep_s_answers():
    ran = run_python("-c", USERS_CODE, cwd=ROOT / "benchmarks")
    assert ran.returncode == 0, ran.stderr


EVERY_FORM = """
import jax, jax_peer, workloads
lattice = workloads.cell("lattice", "sgd", 32, 4, 12, m=7, levels=3)
lemma14 = workloads.cell("lemma14", "gd", 32, 8, 12, start="spread", copies=3)
for job in lattice, lemma14, workloads.cell("lemma19", "sgd", 32, 8, 4):
    sides, keys = {"scolab": workloads.scolab_side(job)}, workloads.stream_keys(job)
    for number, form in enumerate(jax_peer._forms(job)):
        sides[str(number)] = lambda form=form: jax.jit(jax_peer._batch(job, *form, unroll=1))(*keys)
    workloads.check_answers(sides)
"""


@needs_jax
@pytest.mark.slow
def test_every_form_that_tuned_jax_may_choose_gives_them_too():
    ran = run_python("-c", EVERY_FORM, cwd=ROOT / "benchmarks")
    assert ran.returncode == 0, ran.stderr


LIMIT = """
import draw_limit, workloads
from scolab.constructions.core.streams import Stream
job = workloads.cell("lemma19", "sgd", 1100, 600, 5)
last = [Stream(key).indices(600, 1100)[-1, 0] for key in workloads.stream_keys(job)[1]]
assert draw_limit.side(job)().tolist() == last
"""


@pytest.mark.slow
def test_the_limit_draws_the_indices_of_sgd():
    ran = run_python("-c", LIMIT, cwd=ROOT / "benchmarks")
    assert ran.returncode == 0, ran.stderr


EVERY_VARIANT = """
import variants
plain = variants.planned("lemma19", **variants.options_of("lemma19", "sgd", {}))
for name, flag in variants.FLAGS.items():
    cell = variants.fast_cell("lemma19", options := variants.options_of("lemma19", "sgd", flag))
    assert cell.point.steps * cell.batch == plain.point.steps
    variants.check_against_the_reference("lemma19", options)
    print(name)
"""


@pytest.mark.slow
def test_each_timed_variant_is_right_and_takes_as_many_gradients_as_the_plain_run():
    ran = run_python("-c", EVERY_VARIANT, cwd=ROOT / "benchmarks")
    assert ran.returncode == 0, ran.stderr
    assert len(ran.stdout.splitlines()) == 12
