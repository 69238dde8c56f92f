"""An edit to anything that a construction calls is seen, and an unedited one resumes."""

import importlib
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numba
import numpy as np
import pytest
from support import least_squares, run_python

import scolab as lab
from scolab.constructions.user_code import contents
from scolab.runners.engine.store import Store

CONSTRUCTION = """
import numpy as np, scolab
{head}
def start(data, p):
    {body}
construction = scolab.Construction(
    loss=lambda w, z, p: w[0], gradient=lambda w, z, p: 0 * w, start=start, minimum_risk=0
)
"""
PLAIN = "def f(): return VALUE"
NUMBA = "import numba, numpy as np\n"
INNER = {"inner.py": NUMBA + "@numba.njit(cache=True)\ndef g(): return VALUE"}
CACHED = NUMBA + "from inner import g\n@numba.njit({}cache=True)\ndef f(): return g()"


def case(head, body, files):
    return files | {"my.py": CONSTRUCTION.format(head=head, body=body)}


def helper(source, call="helper.f()", **others):
    return case("import helper", f"return {call}", {"helper.py": source, **others})


# In each, the excess risk is VALUE.
SEEN = {
    "namespace": case("import lib.noise", "return lib.noise.f()", {"lib/noise.py": PLAIN}),
    "relative": case(
        "from pkg.sub import f",
        "return f()",
        {"pkg/__init__.py": "", "pkg/sub.py": "from .deep import f", "pkg/deep.py": PLAIN},
    ),
    "inside": case(
        "",
        "from lib import a; return a.f()",
        {"lib/a.py": "def f():\n    from . import b\n    return b.f()", "lib/b.py": PLAIN},
    ),
    "inside and at the top": case(
        "import helper; helper.X = VALUE", "import helper; return helper.X", {"helper.py": "X = 0"}
    ),
    "circular": case(
        "import a", "return a.b.f()", {"a.py": "import b", "b.py": f"import a\n{PLAIN}"}
    ),
    "runpy at the top": case(
        "import runpy; names = runpy.run_path(__file__.replace('my.py', 'helper.py'))",
        "return names['f']()",
        {"helper.py": PLAIN},
    ),
    "by name at the top": case(
        "import importlib; m = importlib.import_module('helper')",
        "return getattr(m, 'f')()",
        {"helper.py": PLAIN},
    ),
    "wrapped": helper(
        "import functools, numpy as np\n@functools.lru_cache\n@functools.singledispatch\n"
        "def g(x): return x * VALUE\nf = functools.partial(np.vectorize(g), 1.0)"
    ),
    "an object": helper(
        "import dataclasses, enum, logging, threading\nLOCK = threading.Lock()\n"
        "K = enum.Enum('K', 'a b')\n@dataclasses.dataclass\nclass A:\n    load: float\n"
        "    @property\n    def x(self): return self.load * K.a.value\n"
        "    def __call__(self):\n        logging.getLogger('a').debug('x')\n"
        "        with LOCK: return self.x\nf = A(VALUE)"
    ),
    "a pattern": helper("import re\nR = re.compile('VALUE')\ndef f(): return float(R.pattern)"),
    "data at the top": helper(
        "import numpy as np, pathlib\nclass Data:\n    def load(self):\n"
        "        return np.loadtxt(pathlib.Path(__file__).with_name('x.txt'))\n"
        "X = Data().load()\ndef f(): return X",
        **{"x.txt": "VALUE"},
    ),
    "scipy": case(
        "from scipy import special, stats", "return stats.norm(VALUE).mean() + special.erf(0)", {}
    ),
    "cached": helper(CACHED.format(""), **INNER),
    "cached with a signature": helper(CACHED.format("'f8()', "), **INNER),
    "cached in the file": case(CACHED.format(""), "return f()", INNER),
    "vectorize": helper(
        NUMBA + "from inner import g\n@numba.vectorize(['f8(f8)'], cache=True)\n"
        "def f(x): return x * g()",
        "helper.f(1.0)",
        **INNER,
    ),
    "guvectorize": helper(
        NUMBA + "@numba.guvectorize(['f8[:], f8[:]'], '(n)->(n)')\ndef f(x, out): out[0] = VALUE",
        "helper.f(np.ones(1))",
    ),
    "cfunc": helper(NUMBA + "@numba.cfunc('f8()', cache=True)\ndef f(): return VALUE"),
    "jitclass": helper(
        NUMBA + "@numba.experimental.jitclass([])\nclass A:\n    def __init__(self): pass\n"
        "    def f(self): return VALUE",
        "helper.A().f()",
    ),
    "overload": helper(
        NUMBA + "import other\nfrom stub import g\n@numba.njit\ndef f(): return g()",
        **{
            "stub.py": "def g(): pass",
            "other.py": NUMBA + "import stub\n@numba.extending.overload(stub.g)\n"
            "def _(): return lambda: VALUE",
        },
    ),
}
# These find the value only as they run.
FOUND_LATE = {
    "import_module": case(
        "import importlib",
        "return importlib.import_module('hel' + 'per').f()",
        {"helper.py": PLAIN},
    ),
    "sys.path": case(
        "import sys",
        "sys.path.insert(0, 'far'); import far_away; return far_away.f()",
        {"far/far_away.py": PLAIN},
    ),
    "eval": case("", "return eval('VALUE')", {}),
    "loadtxt": case("from numpy import loadtxt as r", "return r('x.txt')", {"x.txt": "VALUE"}),
    "genfromtxt": case(
        "def genfromtxt(): return np.genfromtxt('x.txt')", "return genfromtxt()", {"x.txt": "VALUE"}
    ),
    "read_text": helper(
        "import pathlib\ndef f(): return float(pathlib.Path('x.txt').read_text())",
        **{"x.txt": "VALUE"},
    ),
    "environ": case("import os", "return float(os.environ.get('NOT_SET', VALUE))", {}),
    "ufunc": helper("import numpy\nf = numpy.frompyfunc(lambda x: VALUE, 1, 1)", "helper.f(0)"),
}
NOT_USED = "The stored trials are not used, as"


def write(folder, files, value):
    """Each file keeps its size and time, as after an edit within the same second."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text.replace("VALUE", str(value)), "utf-8")
        os.utime(folder / name, (1e9, 1e9))


def run(folder, construction="my.py", **options):
    options = {"steps": 1, "backend": "reference", "store": folder / "out"} | options
    source = folder / construction if isinstance(construction, str) else construction
    return lab.sweep(source, **options).results["excess_risk"][0]


@pytest.mark.parametrize("name", SEEN)
def test_an_edit_is_seen_within_one_process(tmp_path, capsys, name):
    reused = "Took 1 of 1 trials from the store\n"
    edited = f"{NOT_USED} your code, a file that it reads, a library or scolab has changed since"
    for value, said in ((1.0, ""), (1.0, reused), (2.0, f"{edited} they ran.\n")):
        write(tmp_path, SEEN[name], value)
        assert run(tmp_path) == value
        assert capsys.readouterr().err == said


@pytest.mark.slow
def test_an_edit_is_seen_by_another_process_and_the_unedited_resume(tmp_path):
    code = (
        "import pathlib, scolab\nfor file in sorted(pathlib.Path().glob('*/my.py')):\n"
        "    ran = scolab.sweep(file, steps=1, backend='reference', store=file.parent / 'out')\n"
        "    print(ran.results['excess_risk'][0])"
    )
    for seed, (value, stored) in enumerate(((1.0, 0), (1.0, len(SEEN)), (2.0, 0))):
        for name, files in SEEN.items():
            write(tmp_path / name, files, value)
        ran = run_python("-c", code, cwd=tmp_path, PYTHONHASHSEED=str(seed))
        assert ran.stdout.split() == [str(value)] * len(SEEN), ran.stderr
        assert ran.stderr.count("from the store") == stored


@pytest.mark.parametrize("name", FOUND_LATE)
def test_an_edit_to_what_is_found_late_is_seen(tmp_path, monkeypatch, capsys, name):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    write(tmp_path, FOUND_LATE[name], 1.0)
    # The first run may change sys.path, so that the second finds more of the code.
    assert [run(tmp_path) for _ in range(3)] == [1, 1, 1]
    assert capsys.readouterr().err.endswith("Took 1 of 1 trials from the store\n")
    write(tmp_path, FOUND_LATE[name], 2.0)
    assert run(tmp_path) == 2
    assert capsys.readouterr().err.startswith(NOT_USED)


@pytest.mark.parametrize("memo", ["", "@functools.cache\n"], ids=["each time", "once"])
def test_an_edit_to_a_row_that_the_first_trial_never_draws_is_seen(tmp_path, memo):
    rows = tmp_path / "rows.txt"
    (tmp_path / "my.py").write_text(
        f"import functools, numpy as np, scolab\n{memo}"
        f"def rows(): return np.loadtxt({str(rows)!r})\n"
        "construction = scolab.Construction(\n"
        "    sample=lambda rng, count, p: rng.choice(rows(), count), start=lambda data, p: data,\n"
        "    loss=lambda w, z, p: 0.0, gradient=lambda w, z, p: 0 * w, risk=lambda w, p: w[0],\n"
        "    minimum_risk=0,\n)"
    )
    values, job = np.arange(1.0, 9.0), {"algorithm": "gd", "n": 1}
    np.savetxt(rows, values)
    first, before = run(tmp_path, trials=1, **job), run(tmp_path, trials=64, **job)
    np.savetxt(rows, np.where(values == first, values, 10 * values))
    afresh = run(tmp_path, trials=64, store=None, **job)
    assert run(tmp_path, trials=64, **job) == afresh > 5 * before


@pytest.mark.skipif(not shutil.which("gcc") or os.name != "posix", reason="it needs gcc")
@pytest.mark.slow
def test_the_user_s_machine_code_is_never_taken_for_unchanged(tmp_path):
    head = "import ctypes\nf = ctypes.CDLL('./f.so').f\nf.restype = ctypes.c_double"
    files = case(head, "return f()", {"f.c": "double f(void) { return VALUE; }"})
    code = "import scolab; print(scolab.sweep('my.py', steps=1, backend='reference', store='out')"
    for value in (1.0, 2.0):
        write(tmp_path, files, value)
        subprocess.run(["gcc", "-shared", "-fPIC", "f.c", "-o", "f.so"], cwd=tmp_path, check=True)
        ran = run_python("-c", code + ".results['excess_risk'][0])", cwd=tmp_path)
        assert float(ran.stdout) == value
        assert (NOT_USED in ran.stderr) == (value == 2)


@pytest.mark.parametrize(
    ("module", "text"), [("helper", CACHED.format("")), ("tabnanny", PLAIN)], ids=["cached", "name"]
)
@pytest.mark.slow
def test_a_kernel_follows_a_helper_that_is_cached_or_has_a_library_s_name(tmp_path, module, text):
    source = CONSTRUCTION.format(head=f"import {module}", body="return 0.0")
    source = source.replace("0 * w", f"0 * w - {module}.f()")
    for value in (1.0, 2.0):
        write(tmp_path, {"my.py": source, f"{module}.py": text, **INNER}, value)
        assert run(tmp_path, backend="cpu", eta=1, steps=2, iterate="last") == 2 * value


@pytest.mark.slow
def test_a_script_s_cached_helper_follows_an_edit_to_its_callee(tmp_path):
    files = SEEN["cached"]
    code = (
        "import my, scolab; print(scolab.sweep(my.construction, steps=1, backend='reference', "
        "store='out').results['excess_risk'][0])"
    )
    for value in (1.0, 2.0):
        write(tmp_path, files, value)
        assert float(run_python("-B", "-c", code, cwd=tmp_path).stdout) == value


def test_a_notebook_s_compiled_helper_follows_its_variable(tmp_path):
    scale = np.ones(6)
    inner = numba.njit(lambda: scale[0])
    outer = numba.njit(lambda: inner())
    construction = least_squares(
        start=lambda data, p: np.full(6, outer()), risk=lambda w, p: w[1], minimum_risk=0
    )
    for value in (1.0, 2.0):
        scale[0] = value
        assert run(tmp_path, construction, n=1, trials=1) == value


def test_two_folders_cannot_confuse_their_helpers(tmp_path):
    for name in "ab":
        write(tmp_path / name, case("", "import own; return own.f()", {"own.py": PLAIN}), 1.0)
    with pytest.raises(lab.InputError, match="Move the import to the top"):
        run(tmp_path, [tmp_path / "a/my.py", tmp_path / "b/my.py"])


def install(folder, name, release, files, record=True):
    about = {f"{name}-{release}.dist-info/METADATA": f"Name: {name}\nVersion: {release}\n"}
    if record:
        about[f"{name}-{release}.dist-info/RECORD"] = "".join(f"{file},,\n" for file in files)
    write(folder, files | about, 1.0)
    importlib.invalidate_caches()


@pytest.mark.parametrize("record", [True, False])
@pytest.mark.slow
def test_a_library_is_known_by_its_metadata_wherever_it_lies(tmp_path, monkeypatch, capsys, record):
    """A file of the library's own that it reads does not count among the user's."""
    name, target = f"library_{record}", tmp_path / "site-packages"
    library = {f"{name}/__init__.py": "def f():\n    open(__file__).close()\n    return 1.0"}
    install(target, name, "1.0", library, record)
    install(target, "editable", "1.0", {"editable.pth": str(target / "mine")})
    monkeypatch.syspath_prepend(target)
    files = case(f"import {name}, mine.own", f"return {name}.f() * mine.own.f()", {})
    files["site-packages/mine/own.py"] = PLAIN
    for value, stored in ((1.0, False), (1.0, True), (2.0, False)):
        write(tmp_path, files, value)
        assert run(tmp_path) == value
        assert ("from the store" in capsys.readouterr().err) == stored
    del sys.modules[name]
    install(target, name, "2.0", library, record)
    code = "import scolab; scolab.sweep('my.py', steps=1, backend='reference', store='out')"
    code = f"import sys; sys.path.append({str(target)!r}); {code}"
    assert ["from the store" in run_python("-c", code, cwd=tmp_path).stderr for _ in "ab"] == [
        False,
        True,
    ]


def test_a_stored_trial_is_checked_before_it_is_reused(tmp_path, monkeypatch, capsys):
    """No version covers a name that is computed, so only running the code again shows a change."""
    write(tmp_path, case("import os", "return float(os.environ['level'.upper()])", {}), "")

    def risk_with(value):
        monkeypatch.setenv("LEVEL", str(value))
        job = {"algorithm": "gd", "steps": 1, "backend": "reference", "store": tmp_path / "store"}
        found = lab.sweep(tmp_path / "my.py", **job).results["excess_risk"][0]
        return found, capsys.readouterr().err

    assert risk_with(1)[0] == 1
    risk, said = risk_with(3)
    assert (risk, "now comes out differently" in said) == (3, True)
    for value in (3, 1):  # the trials of both versions are kept
        risk, said = risk_with(value)
        assert (risk, "Took 1 of 1" in said, "not used" in said) == (value, True, False)


def test_after_a_rename_in_numba_an_overload_is_never_taken_for_unchanged(tmp_path, monkeypatch):
    monkeypatch.delattr("numba.core.typing.templates.builtin_registry")
    write(tmp_path, helper(PLAIN), 1.0)
    for process in (b"one", b"another"):
        monkeypatch.setattr(contents, "UNIQUE_TO_THIS_PROCESS", process)
        with pytest.warns(UserWarning, match="no later run will use the trials"):
            run(tmp_path)
    with Store.opened(tmp_path / "out") as store:
        assert len(list(store.cells())) == 2


RARELY = """
import os, sqlite3, numpy as np, scolab
from contextlib import closing
def from_sqlite():
    with closing(sqlite3.connect("values" + ".db".lower())) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]
def sample(rng, count, p):
    return np.full(count, ({}) if rng.random() < 0.1 else 0.0) + 1e-9 * rng.random(count)
construction = scolab.Construction(
    sample=sample, start=lambda data, p: data, loss=lambda w, z, p: 0.0,
    gradient=lambda w, z, p: 0 * w, risk=lambda w, p: w[0], minimum_risk=0,
)
"""


@pytest.mark.parametrize(
    "read",
    [
        "np.load(f'shard{count}.npy') if count == 1 else 0",
        "float(os.environ['LEVEL'])",
        "from_sqlite()",
    ],
    ids=["file", "environment", "sqlite"],
)
def test_an_edit_that_only_later_trials_meet_is_seen(tmp_path, monkeypatch, capsys, read):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my.py").write_text(RARELY.format(read))
    job, risks = {"algorithm": "gd", "n": 1}, []
    for value in (1, 1, 5):
        np.save("shard1.npy", value)
        monkeypatch.setenv("LEVEL", str(value))
        if len(risks) != 1:
            with closing(sqlite3.connect("values.db")) as database:
                database.execute(f"PRAGMA user_version = {value}")
        assert run(tmp_path, trials=1, **job) < 1e-6
        risks.append(run(tmp_path, trials=200, **job))
        assert ("Took 200 of 200" in capsys.readouterr().err) == (len(risks) == 2)
    assert risks == pytest.approx([risks[0], risks[0], 5 * risks[0]])
    assert risks[0] > 0.01
