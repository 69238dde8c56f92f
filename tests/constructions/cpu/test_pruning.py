"""The pruning of the kernel cache."""

import os
import time
from collections import defaultdict

import pytest
from support import run_python

from scolab.constructions.cpu import pruning

DAY = 24 * 3600
# Each run compiles a kernel around the function `f` of every file that it is given.
RUN = """
import importlib, sys
import numpy as np
from scolab.constructions.cpu import oracles
from scolab.constructions.cpu.compiler import Compiled
from scolab.constructions.cpu.freezing import Frozen
for module in sys.argv[1:]:
    frozen = Frozen({"loss": importlib.import_module(module).f})
    frozen.rename(name := oracles.kernel_name(frozen.fingerprint))
    kernel = Compiled(oracles.bound(oracles._loss_of_sum, name, first_loss=frozen.functions["loss"],
        other_losses=oracles.OF_NO_PARTS.loss), f"probe_{name}")
    value = kernel(np.zeros(1), (1.0,), oracles.Link(1, 1, 0, 0))
    print(value, len(kernel._dispatcher.stats.cache_hits))
"""
USERS_FILE = """
import numba, numpy as np, scolab
@numba.njit(cache=True)
def own_0123456789abcdef(): return 0
construction = scolab.Construction(
    loss=lambda w, z, p: 0.0,
    gradient=lambda w, z, p: w - z,
    sample=lambda rng, count, p: rng.normal(size=(count, p.d)),
    start=lambda data, p: np.zeros(p.d),
    risk=lambda w, p: w @ w,
    minimiser=lambda p: np.zeros(p.d),
    parameters={"d": 4},
)
"""
SWEEP = """
import scolab
scolab.sweep("mine.py", algorithm="sgd", n=4, steps=4, trials=2, backend="cpu", params={{"d": {}}})
"""


class Cache:
    """A cache folder of empty files, which pretended processes use one after another."""

    def __init__(self, folder):
        self.folder, self.source = folder, folder / "mine.py"
        self.source.touch()

    def use(self, label, kind="here", files=None, compiled=True):
        kernel = f"{label}_{'0' * 16}"
        for ending in ("nbi", "1.nbc", "2.nbc"):
            (self.folder / f"general.{kernel}-7.py311.{ending}").touch()
        pruning.note_use(self.folder, kernel, kind, files or [str(self.source)], compiled)

    def exit(self, days_pass=1):
        pruning.prune()
        pruning._uses.clear()
        for file in self.folder.iterdir():
            os.utime(file, (time.time(), file.stat().st_mtime - days_pass * DAY))

    @property
    def labels(self):
        return {f.name.removeprefix("general.").split("_")[0] for f in self.folder.glob("*_0*")}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(pruning, "_uses", defaultdict(pruning._Uses))
    return Cache(tmp_path)


def test_an_edit_prunes_only_the_kernels_that_it_outdates(cache):
    cache.use("old")
    cache.use("valid")
    cache.use("theirs", kind="another processor")
    cache.use("shared")
    cache.use("shared", files=["copy.py"])
    cache.exit()
    cache.use("variant")
    cache.exit()
    assert cache.labels == {"old", "valid", "theirs", "shared", "variant"}
    cache.source.touch()
    cache.use("new")
    cache.use("valid", compiled=False)
    cache.exit()
    assert cache.labels == {"new", "valid", "theirs", "shared"}


def test_the_kernels_unused_for_longest_go_and_other_files_stay(cache, monkeypatch):
    others = [cache.folder / name for name in ("a.cpython-311.pyc", "mine.f-3.py311.nbi", "a.used")]
    for file in others:
        file.touch()
    for label in ("stale", "first", "second"):
        cache.use(label, kind=label)
        cache.exit(days_pass=40 if label == "stale" else 1)
    assert cache.labels == {"first", "second"}
    cache.use("first", kind="first", compiled=False)
    cache.exit()
    monkeypatch.setattr(pruning, "_MOST_KERNELS", 2)
    cache.use("third")
    cache.exit()
    assert cache.labels == {"first", "third"}
    assert all(file.exists() for file in others)


def test_a_source_dated_in_the_future_keeps_its_kernel(cache):
    os.utime(cache.source, (time.time() + DAY,) * 2)
    cache.use("new")
    cache.exit()
    assert cache.labels == {"new"}


def test_a_cache_that_cannot_be_changed_fails_nothing(cache):
    cache.use("old")
    # A folder in place of a file, as permissions do not stop root.
    (cache.folder / f"general.old_{'0' * 16}-7.py311.3.nbc").mkdir()
    cache.exit(days_pass=40)
    cache.use("new")
    pruning.note_use(cache.folder / "gone", f"new_{'0' * 16}", "here", ["<cell 1>"], True)
    cache.exit()
    assert len(list(cache.folder.glob("*old*.nbi"))) == 1


@pytest.mark.slow
def test_edits_of_a_user_s_file_leave_one_kernel_of_it(tmp_path):
    def run(*modules):
        ran = run_python("-B", "-c", RUN, *modules, cwd=tmp_path, NUMBA_CACHE_DIR=str(tmp_path))
        assert (ran.returncode, ran.stderr) == (0, "")
        return ran.stdout.splitlines()

    (tmp_path / "mine.py").write_text("import helper\ndef f(w, z, p): return helper.g()")
    (tmp_path / "helper.py").write_text("def g(): return 1.0")
    (tmp_path / "other.py").write_text("def f(w, z, p): return 5.0")
    assert run("mine", "other") == ["1.0 0", "5.0 0"]
    (tmp_path / "helper.py").write_text("def g(): return 2.0")
    assert run("mine") == ["2.0 0"]
    assert [len(list(tmp_path.rglob(f"*.{end}"))) for end in ("nbi", "nbc", "used")] == [2, 2, 2]
    assert run("mine", "other") == ["2.0 1", "5.0 1"]


@pytest.mark.slow
def test_an_edit_prunes_the_kernels_of_every_shape_and_none_of_the_user_s_own(tmp_path):
    def stepping_kernels_after(code):
        ran = run_python("-B", "-c", code, cwd=tmp_path, NUMBA_CACHE_DIR=str(tmp_path))
        assert ran.returncode == 0, ran.stderr
        return set(tmp_path.rglob("*advance*.nbc"))

    (mine := tmp_path / "mine.py").write_text(USERS_FILE)
    stepping_kernels_after("import mine; mine.own_0123456789abcdef()")
    [own] = tmp_path.rglob("*own_*.nbc")
    os.utime(own, (0, 0))
    os.utime(next(tmp_path.rglob("*own_*.nbi")), (0, 0))
    before = stepping_kernels_after(SWEEP.format([2, 3]))
    mine.write_text(USERS_FILE.replace("w - z", "w + z"))
    after = stepping_kernels_after(SWEEP.format(2))
    assert (len(before), len(after), before & after) == (2, 1, set())
    assert own.exists()
