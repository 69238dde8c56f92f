"""Each kind of plug-in is one file, which needs no edit to any other."""

import pandas as pd
import pytest
from support import run_python

pytestmark = pytest.mark.slow  # a copy of the source compiles its own kernels


def scolab_in(root, line):
    return run_python("-m", "scolab", *line.split(), cwd=root, root=root)


def test_a_construction(copy):
    assert scolab_in(copy, "new constructions/probe.py").returncode == 0
    job = "runners/sweep.py --construction probe --n 8,16,32 --algorithm gd --out out"
    ran = run_python(*job.split(), cwd=copy, root=copy)
    assert ran.returncode == 0, ran.stderr
    table = pd.read_csv(copy / "out/results.csv")
    assert set(table["construction"]) == {"probe"}
    assert list(table["excess_risk"] * table["n"]) == pytest.approx([2] * 3, rel=0.15)  # d/2
    assert "probe" in scolab_in(copy, "list").stdout

    file = copy / "constructions/probe.py"
    file.write_text(file.read_text("utf-8").replace("return w - z", "return w - y"), "utf-8")
    ran = scolab_in(copy, "check probe")
    assert (ran.returncode, "return w - y" in ran.stderr) == (2, True)
    file.write_text("def broken(", "utf-8")
    assert scolab_in(copy, "list lemma20").returncode == 0


def test_a_cuda_kernel_is_found_and_checked_without_importing_it(copy):
    folder = copy / "constructions/cuda/amir"
    folder.mkdir()
    estimate = "from .. import Footprint\ndef footprint(p, algorithm): return Footprint(2**50)"
    (folder / "__init__.py").write_text(estimate, "utf-8")
    (folder / "kernels.py").write_text("raise AssertionError", "utf-8")
    assert "amir" in scolab_in(copy, "sweep --construction koren --backend cuda").stderr
    ran = scolab_in(copy, "sweep --construction amir --backend cuda")
    assert (ran.returncode, "GiB" in ran.stderr) == (2, True), ran.stderr


def swept(root, flags):
    job = f"runners/sweep.py --n 8 -T 16 --trials 5 --out out {flags}"
    ran = run_python(*job.split(), cwd=root, root=root)
    assert ran.returncode == 0, ran.stderr
    return pd.read_csv(root / "out/results.csv")


def test_a_built_in_with_no_shortcuts_runs_dense_and_right(copy):
    source = (copy / "constructions/lemma19.py").read_text("utf-8")
    source = source.replace('name="lemma19"', 'name="probe"').replace("unobserved_coord", "probe_")
    (copy / "constructions/probe.py").write_text(source.replace(", _SHORTCUTS)", ")"), "utf-8")
    table = swept(copy, "--construction probe --set d=1")
    assert list(table["excess_risk"]) == pytest.approx(list(table["exact"]), rel=1e-9)


def test_an_algorithm(copy):
    assert scolab_in(copy, "new runners/algorithms/probe.py --kind algorithm").returncode == 0
    flags = "--construction lemma20 --algorithm probe --hyper beta=0 --eta 1e-3 --iterate last"
    [row] = swept(copy, f"{flags} --metric distance_to_minimiser --backend reference").itertuples()
    assert row.algorithm == "probe"
    assert row.distance_to_minimiser < 2**0.5 - 0.011  # 16 steps of length η, nearly along an axis
    assert row.distance_to_minimiser > 2**0.5 - 0.016
    assert "Normalised SGD with momentum" in scolab_in(copy, "list --verbose").stdout
    assert "probe" in scolab_in(copy, "sweep --help").stdout


def test_a_metric(copy):
    assert scolab_in(copy, "new runners/metrics/probe.py --kind metric").returncode == 0
    table = swept(copy, "--construction lemma19 --metric probe --backend reference")
    assert list(table["probe"]) == pytest.approx([16**-0.5] * 2)  # a coordinate that never moves
    assert "largest coordinate" in scolab_in(copy, "list --verbose").stdout


def test_a_paper(copy):
    file = copy / "runners/papers/probe.py"
    assert scolab_in(copy, "new runners/papers/probe.py --kind paper").returncode == 0
    ran = scolab_in(copy, "verify probe --out out")
    assert ran.returncode == 0, ran.stderr
    assert "its citation is a placeholder" in ran.stdout
    verdicts = pd.read_csv(copy / "out/verdicts.csv")
    assert set(verdicts["claim"]) == {"probe/theorem1", "probe/theorem2"}
    assert set(verdicts["verdict"]) == {"tight"}
    assert "FIRST AUTHOR" in (copy / "out/sources.bib").read_text("utf-8")
    assert "probe" in scolab_in(copy, "list").stdout

    # An edit reaches the stored trials: with the samples doubled, w ends twice as far away.
    before = pd.read_csv(copy / "out/probe-theorem1.csv")["excess_risk"]
    file.write_text(file.read_text("utf-8").replace("p: w - z,", "p: w - 2 * z,"), "utf-8")
    assert scolab_in(copy, "verify probe/theorem1 --out out").returncode == 0
    after = pd.read_csv(copy / "out/probe-theorem1.csv")["excess_risk"]
    assert list(after) == pytest.approx(list(4 * before))

    file.write_text("def broken(", "utf-8")
    assert "def broken(" in scolab_in(copy, "verify probe").stderr
    assert scolab_in(copy, "list lemma20").returncode == 0
