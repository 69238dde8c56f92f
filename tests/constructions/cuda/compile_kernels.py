"""Run the host code with every launch replaced by a compilation, and print ptxas's reports.

So each kernel is compiled for just the argument types that a real run passes it.
"""

import importlib
import json
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numba.cuda.dispatcher
import numpy as np
import nvidia
from cuda.bindings.driver import CUdevice_attribute
from numba import cuda
from numba.cuda.typing.typeof import typeof
from support import (
    SPARSE_INSTANCES,
    cells_of,
    make_cell,
    outcomes,
    sparse_example,
    sparse_hinge,
    variant_cell,
)

from scolab.constructions import cuda as package
from scolab.constructions.cuda import device
from scolab.constructions.cuda.driver import CudaRuns
from scolab.runners.backends.users_sparse import UsersSparseRunner

capability = int(sys.argv[1]), 0
attributes = {"MULTIPROCESSOR_COUNT": 132, "MAX_THREADS_PER_MULTIPROCESSOR": 2048}
# numba-cuda finds a real device's attributes by these names, which the simulator does not have.
assert all(hasattr(CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}") for name in attributes)
card = SimpleNamespace(compute_capability=capability, **attributes)
numba.cuda.dispatcher.get_current_device = cuda.get_current_device = lambda: card
ptxas = next((found for root in nvidia.__path__ for found in Path(root).rglob("bin/ptxas")), None)
assert ptxas, "the cu13 extra has no ptxas: pip install nvidia-cuda-nvcc"
reports = {}


def name_of(kernel):
    return f"{kernel.py_func.__module__}.{kernel.py_func.__qualname__}"


def compile_instead(kernel, threads, *args):
    signature = tuple(map(typeof, args))
    known = reports.setdefault(name_of(kernel), {})
    if str(signature) not in known:
        ptx, _ = cuda.compile_ptx(kernel.py_func, signature, cc=capability)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "k.ptx").write_text(ptx)
            command = [ptxas, "-v", f"-arch=sm_{capability[0]}0", "k.ptx"]
            ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
        known[str(signature)] = ran.stderr


device.launch = compile_instead
device.empty = lambda *shape, dtype=np.float64, order="C": np.ones(shape, dtype, order)
device.upload = device.download = np.ascontiguousarray
device.write = lambda array, first, values: np.copyto(array[first : first + len(values)], values)
device.free_bytes = lambda: 2**34

for algorithm in ("gd", "sgd"):
    for name, n, params in [
        ("lemma14", 5, {"witness": "search"}),
        ("lattice", 5, {"levels": 2}),
        ("lattice", 18, {"levels": 9}),
    ]:
        outcomes(make_cell(name, algorithm, 0.5, 4, n, 2, **params), "cuda")

# Every instance takes the kernel that needs the most registers, and lemma14 each of the others.
MOST = {"momentum": "0.5", "radius": "1"}
instances = dict(SPARSE_INSTANCES) if sys.argv[2] == "all" else {}
cases = [(name, "gd", MOST) for name in instances]
cases += [(name, "sgd", MOST | {"batch": "2"}) for name in instances]
others = [{}, {"momentum": "0.5"}, {"radius": "1"}] if instances else [MOST]
cases += [("lemma14", algorithm, parts) for algorithm in ("gd", "sgd") for parts in others]
for name, algorithm, parts in cases:
    params = {"start": "spread"} if name == "lemma14" else {}
    outcomes(variant_cell(name, algorithm, parts, 0.5, 40, 5, 2, **params), "cuda")

# No step is taken, so the user's gradient is only compiled, and is not compared with Python's.
UsersSparseRunner.compare = lambda *arguments: None
CudaRuns.strayed = lambda *arguments: False
for construction in (sparse_example(), sparse_hinge()) if instances else ():
    for cell in cells_of(construction, steps=40, n=5, trials=2, backend="cuda", **MOST):
        outcomes(cell, "cuda")

for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
    for value in vars(importlib.import_module(found.name)).values():
        if isinstance(value, numba.cuda.dispatcher.CUDADispatcher):
            reports.setdefault(name_of(value), {})
print(json.dumps(reports))
