import ctypes
import re
import sys
from types import SimpleNamespace

import pytest
from support import run_python

from scolab.constructions.cuda import availability


@pytest.mark.slow
def test_the_gpu_tests_pass_in_the_simulator():
    arguments = (
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "-m",
        "gpu",
        "tests/constructions/cuda",
    )
    ran = run_python(*arguments, NUMBA_ENABLE_CUDASIM="1")
    assert ran.returncode == 0, ran.stdout
    assert re.search(r"\d\d passed", ran.stdout), ran.stdout


@pytest.fixture
def machine(monkeypatch):
    """Stand in for the driver's library and for the extra."""
    monkeypatch.delenv("NUMBA_ENABLE_CUDASIM", raising=False)

    def arrange(driver=True, error=0, cards=1, extra=True):
        def count(pointer):
            pointer._obj.value = cards
            return 0

        def load(name):
            if not driver:
                raise OSError(name)
            return SimpleNamespace(cuInit=lambda flags: error, cuDeviceGetCount=count)

        stand_in = SimpleNamespace(CDLL=load, c_int=ctypes.c_int, byref=ctypes.byref)
        monkeypatch.setattr(availability, "ctypes", stand_in)
        monkeypatch.setattr(availability, "find_spec", lambda name: extra or None)

    return arrange


CAUSES = "no NVIDIA driver", "sees no card", "error 803", "extra is not installed", "kernel failed"


@pytest.mark.parametrize(
    ("state", "causes"),
    [
        ({"driver": False}, ["no NVIDIA driver"]),
        ({"error": 100}, ["sees no card"]),
        ({"cards": 0}, ["sees no card"]),
        ({"error": 803}, ["error 803"]),
        ({"extra": False}, ["extra is not installed"]),
        ({"driver": False, "extra": False}, ["no NVIDIA driver", "extra is not installed"]),
        ({}, ["kernel failed"]),
    ],
)
def test_it_says_what_is_missing_and_never_falls_back(
    machine, scolab, tmp_path, monkeypatch, state, causes
):
    machine(**state)
    monkeypatch.setitem(sys.modules, "scolab.constructions.cuda.device", None)
    ran = scolab("sweep --construction lemma14 --backend cuda")
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert [cause for cause in CAUSES if cause in ran.err] == causes
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["amir", "radial"])
def test_a_construction_with_no_cuda_kernel_says_so(scolab, name):
    ran = scolab(f"sweep --construction {name} --backend cuda")
    assert ran.status == 2
    assert f"{name} has no CUDA kernel" in ran.err


def test_info(machine, scolab):
    machine(driver=False)
    ran = scolab("info")
    assert ran.status == 0
    for fact in (r"numba +\d", r"threads +[1-9]", r"vectors +\w", "CUDA +unavailable: no NVIDIA"):
        assert re.search(fact, ran.out)
