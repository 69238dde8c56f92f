"""The work that is done ahead: the scout's compiling, and the painter's figure."""

import sys
import threading

import numpy as np
import pytest
from support import run_python

import scolab
from scolab.runners.backends import tuned
from scolab.runners.backends.task import Task
from scolab.runners.engine import drawing, scouting
from scolab.runners.engine.placement import Placement
from scolab.runners.experiments.sweep import Experiment
from scolab.runners.lab import Lab

GRID = {"construction": "lemma19", "n": "4,8,16", "steps": 16, "trials": 4}
COMMAND = """
import sys
from scolab.runners import cli, experiments
experiments.sweep.available_cores = lambda: 2
print(cli.main(), "matplotlib" in sys.modules)
"""
CYCLES = """
import weakref
from scolab.runners import cli
def sample():
    def recursive(): recursive()
    return weakref.ref(recursive)
with cli._as_the_whole_process():
    print([sample() for _ in range(5000)][2500]())
"""


@pytest.fixture(scope="module")
def result():
    return scolab.sweep(**GRID)


def figures_in(folder):
    return {name: (folder / name).read_bytes() for name in ("rates.png", "rates.pdf")}


@pytest.fixture(scope="module")
def expected(result, tmp_path_factory):
    result.save(folder := tmp_path_factory.mktemp("plain"))
    return figures_in(folder)


def test_a_command_s_painter_draws_what_python_does(expected, tmp_path):
    flags = [f"--{key}={value}" for key, value in GRID.items()]
    ran = run_python("-c", COMMAND, "sweep", *flags, "--out", tmp_path)
    assert ran.stdout.splitlines()[-1] == "0 False", ran.stderr
    assert figures_in(tmp_path) == expected


@pytest.mark.slow
@pytest.mark.parametrize("platform", [sys.platform, "darwin"])
def test_the_painter_tidies_up_with_a_fork_or_without(
    result, expected, tmp_path, monkeypatch, platform
):
    # Matplotlib cannot make this folder, so it makes a temporary one.
    (tmp_path / "file").touch()
    monkeypatch.setenv("MPLCONFIGDIR", str(tmp_path / "file/settings"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    program = drawing._PROGRAM.replace("main()", f"sys.platform = {platform!r}; main()")
    monkeypatch.setattr(drawing, "_PROGRAM", program)
    with drawing.painter_allowed():
        drawing.start_painter()
        assert drawing.painted("rates", result._sections) == expected
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_a_command_frees_the_cycles_that_a_sampler_leaves():
    ran = run_python("-c", CYCLES)
    assert ran.stdout == "None\n", ran.stderr


@pytest.mark.parametrize("fault", ["ends early", "cannot start"])
@pytest.mark.renders
def test_the_figure_is_drawn_though_the_painter_fails(
    result, expected, tmp_path, monkeypatch, fault
):
    monkeypatch.setattr(drawing, "_PROGRAM", "print('half an answer')")
    if fault == "cannot start":
        monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    with drawing.painter_allowed():
        drawing.start_painter()
        result.save(tmp_path)
    assert figures_in(tmp_path) == expected


def test_no_painter_outlives_a_command_or_starts_outside_one():
    with drawing.painter_allowed():
        drawing.start_painter()
        [painter] = drawing._waiting
    assert painter.returncode is not None
    drawing.start_painter()
    assert not drawing._waiting


def test_a_later_kernel_is_reached_while_earlier_cells_run_and_adds_nothing(monkeypatch):
    monkeypatch.setattr(scouting, "_scouted", set())
    cells = Experiment.checked(GRID | {"construction": "lemma12"}, "").plan.cells
    cells = sorted(cells, key=lambda cell: cell.algorithm.name)
    sgd_reached = threading.Event()

    def tasks(cell, threads):
        def run(pause):
            if cell.algorithm.name == "sgd":
                sgd_reached.set()
            pause(0.5)
            # Without a scout both threads would wait here, in the first cells.
            assert sgd_reached.wait(30)
            return np.ones((len(cell.numbers), len(cell.measures)))

        yield Task(cell.numbers, run)

    monkeypatch.setattr(tuned, "_tasks", lambda cell, kernel, cost, threads: tasks(cell, threads))
    with Lab.opened(Placement(threads=2)) as lab:
        stored = lab.measure(cells)
        assert [each.row()["excess_risk"] for each in stored] == [1.0] * 6
