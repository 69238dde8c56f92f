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
from support import make_cell, outcomes

from scolab.constructions import cuda as package
from scolab.constructions.cuda import device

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
    return f"{kernel.py_func.__module__}.{kernel.py_func.__name__}"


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
device.empty = lambda *shape, dtype=np.float64: np.ones(shape, dtype)
device.upload = device.download = np.ascontiguousarray
device.free_bytes = lambda: 2**34

for algorithm in ("gd", "sgd"):
    for name, n, trials, params in [
        ("lemma14", 40, 2, {"start": "spread"}),
        ("lemma14", 5, 2, {"witness": "search"}),
        ("lemma14", 5, 2, {"witness": "law"}),
        ("leak", 5, 2, {}),
        ("lattice", 5, 2, {"levels": 2}),
        ("lattice", 18, 2, {"levels": 9}),
        ("lemma19", 5, 2, {"d": 99}),
        ("lemma19", 5, 2**16, {}),
    ]:
        outcomes(make_cell(name, algorithm, 0.5, 4, n, trials, **params), "cuda")

for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
    for value in vars(importlib.import_module(found.name)).values():
        if isinstance(value, numba.cuda.dispatcher.CUDADispatcher):
            reports.setdefault(name_of(value), {})
print(json.dumps(reports))
