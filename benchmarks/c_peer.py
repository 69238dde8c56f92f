"""Build peer.c for this processor, and run it on as many threads as the kernels."""

import ctypes
import functools
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from workloads import Side, stream_keys

from scolab.constructions.core.definition import Vector
from scolab.runners.cells import Cell
from scolab.runners.engine.threads import available_cores

COMPILER = shutil.which("cc")
_CHUNKS = 16


@functools.cache
def _library() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        built, source = Path(folder, "peer.so"), Path(__file__).with_name("peer.c")
        flags = ["-O3", "-march=native", "-shared", "-fPIC"]
        subprocess.run([str(COMPILER), *flags, "-o", built, source], check=True)
        return ctypes.CDLL(str(built))


def runs(job: Cell) -> bool:
    return job.algorithm.name == "sgd" and job.problem.name != "lattice"


def side(job: Cell) -> Side:
    p, (data_keys, pick_keys) = job.point, stream_keys(job)
    function = getattr(_library(), job.problem.name)
    pointer, whole = np.ctypeslib.ndpointer(flags="C"), ctypes.c_int64
    function.argtypes = [pointer, pointer, whole, ctypes.c_double, whole, whole, whole, pointer]
    size, chunk = getattr(p, "d", getattr(p, "copies", 0)), job.trials // _CHUNKS

    def one_chunk(first: int) -> Vector:
        risks = np.empty(chunk)
        function(data_keys[first:], pick_keys[first:], chunk, p.eta, p.steps, p.n, size, risks)
        return risks

    def run() -> Vector:
        with ThreadPoolExecutor(available_cores()) as pool:
            return np.concatenate(list(pool.map(one_chunk, range(0, job.trials, chunk))))

    return run
