"""What release 1 gave and stored, on every command and back end, still holds.

data/release-1 was written by that release, from the command lines in its jobs.txt, and must never
be made anew. Its figures and reports were left out.
"""

import json
import shutil

import pandas as pd
import pytest
import surface
from support import ROOT, run_python

RELEASE = ROOT / "tests/data/release-1"
JOBS = dict(line.split(" ", 1) for line in (RELEASE / "jobs.txt").read_text("utf-8").splitlines())
STORED = [name for name in JOBS if (RELEASE / name / "store.sqlite").exists()]
SURFACE = json.loads((RELEASE / "surface.json").read_text("utf-8"))
# Prose may be reworded, and a solver's error bound depends on the solver's version.
UNPINNED = ["note", "diagnosis", "statement", "accuracy"]
# An interval may only widen, as it does under Student's t and for skewed trials.
INTERVALS = {"slope": ("slope_low", "slope_high"), "measured": ("low", "high")}


@pytest.fixture
def copied(tmp_path):
    """Copy a folder of the release's to where the commands run."""
    return lambda name: shutil.copytree(RELEASE / name, tmp_path / name)


def assert_same_table(new, old, rtol=1e-9):
    """Columns may only be added, at the end."""
    assert list(new)[: len(old.columns)] == list(old)
    unpinned = UNPINNED if "ceiling" in old else UNPINNED[:-1]
    if "ceiling" in old:  # the bound has become the worst case itself
        assert (new["ceiling"] < old["ceiling"] + 1e-7).all()
        unpinned = [*unpinned, "ceiling", "primal"]
    if "covered" in old:  # more instances are drawn under it
        new = new[new["instance"].isin(old["instance"])].reset_index(drop=True)
    new, old = (each[list(old)].drop(columns=unpinned, errors="ignore") for each in (new, old))
    if "parts" in old:
        parts = [pd.DataFrame(map(json.loads, each.pop("parts").dropna())) for each in (new, old)]
        pd.testing.assert_frame_equal(*parts, rtol=rtol)
    if "verdict" in old:  # `holds` was once `inconclusive`
        new["verdict"] = new["verdict"].mask(new["verdict"] == "holds", old["verdict"])
    if "straight" in old:  # a bend may be within the wider noise
        widened = new["slope_low"] < old["slope_low"] - 1e-9
        new["straight"] = new["straight"].mask(widened, old["straight"])
    for centre, ends in INTERVALS.items():
        if {centre, *ends} <= {*old}:
            for end in ends:
                reach, was = ((each.pop(end) - each[centre]).abs().fillna(0) for each in (new, old))
                assert reach.between(was * (1 - 1e-4) - 1e-14, 4 * was + 1e-14).all()
    pd.testing.assert_frame_equal(new, old, rtol=rtol, atol=1e-14)


@pytest.mark.parametrize("name", JOBS)
def test_a_job_gives_the_same_tables(name, scolab, copied, tmp_path):
    copied("inputs")
    line = f"{JOBS[name]} --out out"
    if name == "cuda":
        ran = run_python("-m", "scolab", *line.split(), cwd=tmp_path, NUMBA_ENABLE_CUDASIM="1")
        assert ran.returncode == 0, ran.stderr
    else:
        assert scolab(line).status == 0
    old, new = (
        json.loads((f / "run.json").read_text()) for f in (RELEASE / name, tmp_path / "out")
    )
    assert set(old["files"]) <= set(new["files"])
    assert {key: new[key] for key in old.keys() - {"files", "versions", "command"}} == {
        key: old[key] for key in old.keys() - {"files", "versions", "command"}
    }
    for table in (RELEASE / name).glob("*.csv"):
        tables = pd.read_csv(tmp_path / "out" / table.name), pd.read_csv(table)
        assert_same_table(*tables, rtol=1e-6 if name == "ceiling" else 1e-9)


@pytest.mark.parametrize("name", [name for name in JOBS if name not in ("verify", "fit")])
def test_a_stored_folder_still_plots(name, scolab, copied):
    folder = copied(name)
    ran = scolab(f"plot {name} --format svg")
    assert ran.status == 0, ran.err
    [figure] = folder.glob("plot/*.svg")
    if name == "declared":  # its claim is known only to figure.json
        assert "Lemma 20" in figure.read_text("utf-8")


def test_the_stores_still_merge_into_the_rows_that_they_gave(scolab, copied, tmp_path):
    swept = [name for name in STORED if (RELEASE / name / "results.csv").exists()]
    for name in swept:
        copied(name)
    assert scolab(f"merge {' '.join(swept)} --out all").status == 0
    merged = pd.read_csv(tmp_path / "all/results.csv")
    old = pd.concat(pd.read_csv(RELEASE / name / "results.csv") for name in swept)
    cell = list(old)[:10]
    merged, old = (each.sort_values(cell, ignore_index=True) for each in (merged, old))
    assert_same_table(merged[list(old)], old)


@pytest.mark.parametrize("name", ["sum", "trajectory", "ceiling", "verify"])
def test_a_job_runs_again_in_its_old_folder(name, scolab, copied):
    copied(name)
    assert scolab(f"{JOBS[name]} --out {name}").status == 0


def test_every_flag_is_kept():
    flags = surface.flags()
    assert {name: set(old) - set(flags[name]) for name, old in SURFACE["flags"].items()} == {
        name: set() for name in SURFACE["flags"]
    }


@pytest.mark.parametrize("key", SURFACE["toml"])
def test_every_toml_key_is_kept(key, scolab, tmp_path):
    (tmp_path / "job.toml").write_text(f"{key} = 0\nunheard_of = 0")
    assert "unknown key 'unheard_of'" in scolab("run job.toml").err


@pytest.mark.parametrize("name", SURFACE["python"])
def test_every_python_name_takes_its_arguments(name):
    old, new = SURFACE["python"][name], surface.python_names()[name]
    positional = [each for each in old if each[1] != "KEYWORD_ONLY"]
    assert new[: len(positional)] == positional
    optional = [[name, kind, "required"] for name, kind, _ in new]  # a default may be added
    assert [each for each in old if each not in new + optional] == []
    assert [each for each in new if each not in old and each[2] == "required"] == []
