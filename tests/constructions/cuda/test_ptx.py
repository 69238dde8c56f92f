"""The simulator accepts code that the compiler rejects, so every kernel is compiled too."""

import json
import re
from importlib.util import find_spec
from pathlib import Path

import pytest
from support import run_python

if find_spec("numba_cuda") is None:
    pytest.skip("needs the cu12 or cu13 extra", allow_module_level=True)


@pytest.mark.parametrize(("major", "instances"), [(8, "one"), (9, "all")], ids=["sm_80", "sm_90"])
def test_every_kernel_assembles_and_stays_in_registers(major, instances):
    ran = run_python(
        Path(__file__).with_name("compile_kernels.py"), major, instances, NUMBA_ENABLE_CUDASIM="0"
    )
    assert ran.returncode == 0, ran.stderr
    reports = json.loads(ran.stdout)
    assert reports
    for kernel, by_signature in reports.items():
        assert by_signature, f"{kernel} was never launched"
        for report in by_signature.values():
            assert f"sm_{major}0" in report
            in_memory = re.findall(r"(\d+) bytes (?:stack frame|spill)", report)
            assert set(in_memory) == {"0"}, f"{kernel}: {report}"
