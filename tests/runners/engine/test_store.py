"""The store: nothing lost, and nothing run twice."""

import errno
import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
import tracemalloc
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT, least_squares, posix_only, run_python

import scolab as lab
from scolab.runners.commands.new import TEMPLATE
from scolab.runners.engine import placement, progress, store

JOB = "lemma19+lemma20 --n 8,16,32 --steps 64"
LONG = "lemma19 --n 16:256:5 --steps 2^15 --trials 3000 --out out --precision 0.004"


@pytest.fixture
def ran_trials(monkeypatch):
    """Counts the trials that are really computed."""
    counted, real = [], placement.run_batches

    def counting(*args):
        for batch, rows in real(*args):
            counted.append(len(rows))
            yield batch, rows

    monkeypatch.setattr(placement, "run_batches", counting)

    def taken():
        total = sum(counted)
        counted.clear()
        return total

    return taken


def started(line, folder, commits=1.0, **options):
    """A real process, which commits so often."""
    code = (
        "import sys; from scolab.runners import cli; "
        "from scolab.runners.engine import progress, store; progress._FIRST_LINE = 1e9; "
        # A job in a shell's background inherits a deaf ear for Ctrl-C.
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
        f"store._SECONDS_BETWEEN_COMMITS = {commits}; sys.exit(cli.main())"
    )
    command = [sys.executable, "-c", code, "sweep", "--construction", *line.split()]
    env = os.environ | {"PYTHONPATH": str(ROOT / "src")}
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=folder, env=env, **streams, **options)


def wait_until(condition, process):
    while process.poll() is None and not condition():
        time.sleep(0.002)


def size_of(path):
    return path.stat().st_size if path.exists() else 0


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    assert started(LONG, folder).communicate()[1].count("Done") == 1
    return (folder / "out/results.csv").read_bytes()


def test_only_what_is_missing_is_computed(sweep, ran_trials, tmp_path):
    first = sweep(f"{JOB} --trials 100").results
    assert ran_trials() == 600
    pd.testing.assert_frame_equal(sweep(f"{JOB} --trials 100 --threads 1").results, first)
    assert ran_trials() == 0
    wider = sweep(f"{JOB.replace('32', '32,64')} --trials 20000 --save-trials")
    assert ran_trials() == 8 * 20_000 - 600
    topped_up = [(wider.folder / name).read_bytes() for name in ("results.csv", "trials.csv")]
    pd.testing.assert_frame_equal(sweep(f"{JOB} --trials 100").results, first)
    assert ran_trials() == 0
    shutil.rmtree(wider.folder)
    sweep(f"{JOB.replace('32', '32,64')} --trials 20000 --save-trials")
    assert [
        (wider.folder / name).read_bytes() for name in ("results.csv", "trials.csv")
    ] == topped_up
    risks = pd.read_csv(wider.folder / "trials.csv").groupby(["n", "algorithm"])["excess_risk"]
    assert list(wider.results["stderr"]) == pytest.approx(list(risks.sem()), rel=1e-10)
    assert list(wider.results["excess_risk"]) == pytest.approx(list(risks.mean()), rel=1e-12)


@pytest.mark.parametrize(
    "change", ["--seed 1", "--backend reference", "--iterate last", "--set d=5"]
)
def test_another_cell_gets_nothing_old(sweep, ran_trials, change):
    sweep("lemma19 --n 4 --steps 8 --trials 5")
    sweep(f"lemma19 --n 4 --steps 8 --trials 5 {change}")
    assert ran_trials() == 20


def test_an_edit_to_a_file_its_helper_or_its_data_is_seen(sweep, ran_trials, tmp_path):
    source = TEMPLATE.read_text("utf-8") + (
        "\nimport dataclasses, helper\nSHIFT = {'by': np.loadtxt('shift.txt')}\nplain = "
        "construction\nconstruction = dataclasses.replace(\n    plain, start=lambda data, p: "
        "plain.start(data, p) + helper.times(SHIFT['by']))\n"
    )
    files = {"my.py": source, "helper.py": "def times(x):\n    return 2 * x\n", "shift.txt": "0.5"}

    def run(**changes):
        for name, text in (
            files | {name.replace("_", "."): v for name, v in changes.items()}
        ).items():
            (tmp_path / name).write_text(text, "utf-8")
        risk = sweep("my.py --n 4 --steps 8 --trials 5 --algorithm sgd").results["excess_risk"][0]
        return ran_trials(), risk

    _, first = run()
    assert run() == (1, first)  # the first trial is run again, as a check
    assert run(my_py=source + "# a remark\n") == (5, first)
    for change in ({"helper_py": files["helper.py"].replace("2", "3")}, {"shift_txt": "0.7"}):
        count, risk = run(**change)
        assert (count, risk == first) == (5, False)
    assert run() == (1, first)


REACHED = {
    "private": ("class A:\n    _s = {}", "helper.A._s"),
    "passed": ("S = {}", "(lambda module: getattr(module, 'S'))(helper)"),
    "attribute": ("def f(): pass\nf.s = {}", "helper.f.s"),
    "tuple": ("import typing\nclass A(typing.NamedTuple):\n    s: float\na = A({})", "helper.a.s"),
    "scipy": ("from scipy import stats\nD = stats.norm(0, {})", "helper.D.std()"),
    "set": ("S = {{'a', 'bb', 'cc', 'dd', '{}'}}", "len(helper.S)"),
    "cached": ("import functools\n@functools.cache\ndef f(): return {}", "helper.f()"),
    "jitted": ("import numba\n@numba.njit\ndef f(): return {}", "helper.f()"),
}


@pytest.mark.slow
def test_a_version_is_the_same_in_every_process_and_sees_each_edit(tmp_path):
    code = (
        "import pathlib; from scolab.runners import catalogue\n"
        "from scolab.runners.engine import cache_key\n"
        "for file in sorted(pathlib.Path().glob('*/my.py')):\n"
        "    print(cache_key.version_of(catalogue.find(file).problem))"
    )

    def versions(value, hash_seed):
        for name, (helper, use) in REACHED.items():
            (tmp_path / name).mkdir(exist_ok=True)
            (tmp_path / name / "helper.py").write_text(helper.format(value))
            (tmp_path / name / "my.py").write_text(
                "import helper, scolab\nconstruction = scolab.Construction(minimum_risk=0, "
                "loss=lambda w, z, p: 0, gradient=lambda w, z, p: w, start=lambda data, p: "
                f"[{use}])"
            )
        return np.array(
            run_python("-c", code, cwd=tmp_path, PYTHONHASHSEED=hash_seed).stdout.split()
        )

    first = versions(1.0, "1")
    assert len(first) == len(REACHED)
    assert list(versions(1.0, "2")) == list(first)
    assert (versions(2.0, "1") != first).all()


def test_a_dataset_is_known_by_its_content(sweep, ran_trials, tmp_path):
    for seed, count in ((0, 2), (0, 0), (1, 2)):
        x = np.random.default_rng(seed).normal(size=(20, 3))
        np.savez(tmp_path / "mine.npz", x=x, y=x[:, 0] > 0)
        sweep("network --set data=mine.npz --n 8 --steps 8 --trials 2")
        assert ran_trials() == count


def test_a_construction_in_a_notebook_is_known_by_what_it_reaches(ran_trials, tmp_path):
    class Shift:
        def __init__(self, by):
            self.by = by

        def start(self, data, p):
            return np.full(p.d, self.by)

    for by, count in ((0.1, 6), (0.1, 2), (0.2, 6)):
        lab.sweep(least_squares(start=Shift(by).start), n=4, steps=8, trials=3, store=tmp_path)
        assert ran_trials() == count


@posix_only
@pytest.mark.slow
def test_many_kills_at_random_times_lose_nothing(unbroken, tmp_path):
    rng, file, kills = random.Random(0), tmp_path / "out" / store.FILE, 0
    for attempt in range(16):
        size, process = size_of(file), started(LONG, tmp_path, commits=0.01)
        if attempt < 2:  # as the store is made
            wait_until(file.exists, process)
        elif attempt < 13:
            wait_until(lambda size=size: size_of(file) > size, process)
            time.sleep(rng.uniform(0, 0.05))
        else:  # as the results are written
            before = set(file.parent.glob(".scolab-*"))
            wait_until(lambda before=before: set(file.parent.glob(".scolab-*")) - before, process)
            time.sleep(rng.uniform(0, 0.004))
        process.kill()
        assert "scolab:" not in process.communicate()[1]
        kills += process.returncode == -signal.SIGKILL
    assert kills >= 12
    assert "from the store" in started(LONG, tmp_path).communicate()[1]
    assert (tmp_path / "out/results.csv").read_bytes() == unbroken
    assert not list(file.parent.glob(".*"))


@pytest.mark.parametrize("room", [1000, 200_000])
@pytest.mark.slow
def test_a_full_disk_is_told_and_loses_nothing(unbroken, tmp_path, room):
    resource = pytest.importorskip("resource")

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    process = started(LONG, tmp_path, commits=0.01, preexec_fn=fill)
    message = process.communicate()[1]
    assert (process.returncode, message.count("\n")) == (2, 1)
    assert "Free some space" in message
    assert ("from the store" in started(LONG, tmp_path).communicate()[1]) == (room > 1000)
    assert (tmp_path / "out/results.csv").read_bytes() == unbroken


@posix_only
@pytest.mark.slow
def test_a_second_process_is_refused_and_ctrl_c_keeps_the_work(unbroken, tmp_path, scolab):
    file, process = tmp_path / "out" / store.FILE, started(LONG, tmp_path, commits=0.01)
    wait_until(lambda: size_of(file) > 50_000, process)
    process.send_signal(signal.SIGSTOP)
    for line in (f"sweep --construction {LONG}", "merge out --out other"):
        assert "another scolab is using" in scolab(line).err
    process.send_signal(signal.SIGINT)
    process.send_signal(signal.SIGCONT)
    assert (process.communicate()[1], process.returncode) == ("scolab: interrupted.\n", 130)
    assert "from the store" in scolab(f"sweep --construction {LONG}").err
    assert (tmp_path / "out/results.csv").read_bytes() == unbroken


def altered(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement)


def flipped(path, place):
    content = bytearray(path.read_bytes())
    content[place] ^= 0x10
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-5000]), "is damaged"),
        (lambda path: flipped(path, -100), "is damaged"),
        (lambda path: altered(path, "UPDATE batches SET stop = stop - 1"), "is damaged"),
        (lambda path: altered(path, "UPDATE cells SET facts = '{}'"), "is damaged"),
        (lambda path: altered(path, "DROP TABLE cells"), "is damaged"),
        (lambda path: altered(path, "PRAGMA user_version = 2"), "from a newer scolab"),
        (lambda path: altered(path, "PRAGMA application_id = 0"), "not a store"),
        (lambda path: path.write_text("my notes"), "not a store"),
    ],
    ids=range(8),
)
def test_a_bad_store_is_reported_and_left_untouched(sweep, scolab, harm, message):
    folder = sweep(f"{JOB} --trials 500").folder
    harm(folder / store.FILE)
    before = {file.name: file.read_bytes() for file in folder.iterdir()}
    job = f"sweep --construction {JOB} --out out"
    for line in (job, f"{job} --dry-run", "merge out --out other"):
        ran = scolab(line)
        assert (ran.status, ran.err.count("\n")) == (2, 1)
        assert message in ran.err
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == before


def test_a_merge_counts_no_trial_twice(scolab, sweep, ran_trials, tmp_path):
    for folder, job in {
        "a": "4,8 --trials 30",
        "b": "8,16 --trials 50",
        "c": "8 --trials 20 --seed 1",
    }.items():
        scolab(f"sweep --construction lemma19 --algorithm sgd -T 9 --out {folder} --n {job}")
    ran_trials()
    assert "b: 100 trials, of which 70 are new" in scolab("merge a b c a --out out").out
    assert "of which 0 are new" in scolab("merge out b --out out").out
    merged = pd.read_csv(tmp_path / "out/results.csv")
    assert list(merged["trials"]) == [30, 50, 20, 50]
    again = sweep("lemma19 --algorithm sgd -T 9 --n 8,16 --trials 50").results
    assert ran_trials() == 0
    assert list(again["stderr"]) == list(merged["stderr"][[1, 3]])
    figure = (tmp_path / "out/rates.png").read_bytes()
    assert "are unchanged until" in scolab("merge a --out out").out
    assert (tmp_path / "out/rates.png").read_bytes() == figure
    assert "has no store.sqlite" in scolab("merge nowhere --out out").err
    # A fit takes a cell's seeds together.
    trials = (
        lab.sweep(
            "lemma19", algorithm="sgd", steps=9, n=8, trials=count, seed=seed, save_trials=True
        ).trials
        for count, seed in ((50, 0), (20, 1))
    )
    risks, [bars] = pd.concat(trials)["excess_risk"], lab.plot(merged, axis="n").axes[0].containers
    [(_, low), (_, high)] = bars[2][0].get_segments()[1]
    # Student's t has 69 degrees of freedom here.
    assert ((low + high) / 2, (high - low) / 2 / 1.9949454) == pytest.approx(
        (risks.mean(), risks.sem())
    )


def test_the_stored_sample_of_format_1_opens_whole(scolab, tmp_path):
    shutil.copytree(ROOT / "tests/data/store-1", tmp_path / "old")
    assert scolab("merge old --out out").status == 0
    merged, written = (pd.read_csv(tmp_path / name / "results.csv") for name in ("out", "old"))
    pd.testing.assert_frame_equal(merged[written.columns], written, rtol=1e-13)
    assert "panel" in scolab("plot old").out
    assert json.loads((tmp_path / "old/run.json").read_text())["format_version"] == 1


def test_a_dry_run_shows_what_is_stored_and_writes_nothing(sweep, scolab, ran_trials, tmp_path):
    line = f"sweep --construction {JOB} --trials 100 --out out --dry-run"
    assert "600 trials, of which 0 are stored" in " ".join(scolab(line).out.split())
    assert (os.listdir(tmp_path), ran_trials()) == ([], 0)
    sweep(f"{JOB.replace(',32', '')} --trials 30")
    shown = scolab(line).out
    assert [row.split()[-5] for row in shown.splitlines()[1:7]] == ["30"] * 4 + ["0"] * 2
    assert "of memory" in " ".join(shown.split())


def test_precision_adds_trials_up_to_its_cap(sweep):
    ran = sweep("lemma12 --n 8,16 -T 64 --precision 0.01")
    assert (ran.results["stderr"] / ran.results["excess_risk"]).between(0.007, 0.01).all()
    assert "in 4 of 4 cells" in ran.text
    planned = sweep("lemma12 --n 8,16 -T 64 --precision 0.01 --dry-run").text
    assert "with {0} trials, of which {0} are stored".format(ran.results["trials"].sum()) in planned
    capped = sweep("lemma12 --n 8,16 -T 64 --precision 0.01 --max-trials 3000")
    assert set(capped.results["trials"]) == {3000}
    assert "4 missed that target" in capped.text
    assert list(sweep("lemma20 -T 64 --precision 0.01").results["trials"]) == [1, 1]


def test_a_log_gets_plain_lines_of_progress(sweep, monkeypatch):
    monkeypatch.setattr(progress, "_FIRST_LINE", 0)
    lines = sweep(f"{JOB} --trials 100").err.splitlines()
    assert "% done in" in lines[0]
    assert lines[0].endswith("left")


def test_memory_does_not_grow_with_the_trials(tmp_path):
    def peak(trials):
        tracemalloc.start()
        lab.sweep("lemma12", n=2, steps=2, algorithm="gd", trials=trials, threads=1, store=tmp_path)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    peak(1)
    # Their rows alone take 92 MiB. A full queue of finished batches takes about a third of that.
    assert peak(4_000_000) < 46 * 2**20


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--precision 5", "below 1"),
        ("--max-trials 5", "caps --precision"),
        ("--precision 0.1 --max-trials 5", "Lower --trials"),
        ("--workers 2 --threads 2", "Give one of them"),
        ("--workers 0", "--workers"),
        ("--n 1:1e6:9000 --eta 1:2:9000", "limit is 100000"),
    ],
)
def test_bad_input(scolab, tmp_path, line, message):
    ran = scolab(f"sweep --construction lemma19 -T 8 {line}")
    assert (ran.status, ran.err.count("\n"), os.listdir(tmp_path)) == (2, 1, [])
    assert message in ran.err


def test_a_user_s_dimension_is_refused_before_it_is_allocated():
    def start(data, p):
        assert p.d < 2**20
        return np.zeros(p.d)

    with pytest.raises(lab.InputError, match="GiB of memory"):
        lab.sweep(least_squares(start=start), n=4, steps=4, params={"d": 10**13})


def test_a_folder_that_cannot_be_written_can_still_be_merged(sweep, scolab, monkeypatch):
    source, opened = sweep(f"{JOB} --trials 5").folder, Path.open

    def guarded(path, mode="r", *args, **options):
        if path.absolute().parent == source and "r" not in mode:
            raise OSError(errno.EROFS, "Read-only file system")
        return opened(path, mode, *args, **options)

    monkeypatch.setattr(Path, "open", guarded)
    assert "30 are new" in scolab("merge out --out other").out
    assert "cannot open" in scolab(f"sweep --construction {JOB} --trials 6 --out out").err


@pytest.mark.parametrize(
    ("line", "table"),
    [
        ("trajectory --construction theorem8 --n 8 -T 64 --trials 20", "trajectory.csv"),
        ("schedules --construction radial --n 40 -T 16 --eta 0.1,1", "schedules.csv"),
        ("ceiling --steps 2 --n 2 --trials 40", "sandwich.csv"),
        ("verify smooth-sco/lemma20 witness", "verdicts.csv"),
    ],
)
def test_every_command_resumes(scolab, ran_trials, tmp_path, line, table):
    assert scolab(f"{line} --out out").status == 0
    first, trials = (tmp_path / "out" / table).read_bytes(), ran_trials()
    assert f"Took {trials} of {trials} trials" in scolab(f"{line} --out out").err
    assert (ran_trials(), (tmp_path / "out" / table).read_bytes()) == (0, first)


def test_trajectories_are_topped_up_and_merged(scolab, ran_trials, tmp_path):
    line = "trajectory --construction lemma19 --algorithm sgd --n 8 -T 64 --trials"
    scolab(f"{line} 30 --out whole")
    scolab(f"{line} 10 --out part")
    assert "These are trajectories" in scolab("merge part --out joined").out
    ran_trials()
    assert scolab(f"{line} 30 --out joined").status == 0
    assert ran_trials() == 20
    tables = {(tmp_path / each / "trajectory.csv").read_bytes() for each in ("whole", "joined")}
    assert len(tables) == 1
    scolab(f"{line} 30 --checkpoints 5 --out joined")
    assert ran_trials() == 30
