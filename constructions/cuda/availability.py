"""Whether CUDA kernels can run here, and if not, what is missing."""

import ctypes
import os
from importlib.util import find_spec
from typing import NamedTuple

from .card import simulated

_NO_DEVICE = 100  # CUDA_ERROR_NO_DEVICE
_INSTALL = 'in the scolab folder, run pip install ".[cu12]" (".[cu13]" for a CUDA 13 driver)'


class Status(NamedTuple):
    usable: bool
    text: str  # the device's name, or each problem with its fix


def _hardware_problem() -> str | None:
    """Describe any problem with the driver or the GPU, without Numba, which may be missing."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return "no NVIDIA driver was found: install one, or move to a machine with a card"
    cards = ctypes.c_int(0)
    error = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(cards))
    if error not in (0, _NO_DEVICE):
        return f"the NVIDIA driver failed with error {error}: see nvidia-smi, and reinstall it"
    if cards.value == 0:
        return "the NVIDIA driver sees no card: check nvidia-smi and CUDA_VISIBLE_DEVICES"
    return None


def status() -> Status:
    if simulated():
        return Status(True, "Numba's simulator, on the CPU (NUMBA_ENABLE_CUDASIM is set)")
    problems = list(filter(None, [_hardware_problem()]))
    if find_spec("numba_cuda") is None:
        problems.append(f"the CUDA extra is not installed: {_INSTALL}")
    if problems:
        return Status(False, "; and ".join(problems))
    try:
        from .device import try_out

        return Status(True, try_out())
    except Exception as error:  # each mismatch of toolkit, driver and NumPy raises its own kind
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        return Status(False, f"a trial kernel failed ({cause}): update the driver, or {_INSTALL}")
