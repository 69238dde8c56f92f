"""`scolab schedules` on a ResNet-18."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cifar import write_cifar
from support import ROOT, posix_only

import scolab as lab
from scolab import loaded_code

torch = pytest.importorskip("torch")

from scolab.constructions.networks.resnet import resnet18  # noqa: E402
from scolab.runners.backends import torch_training  # noqa: E402
from scolab.runners.papers.homogeneous import figure1  # noqa: E402

SMALL = "--set width=2 --set batch=8 --threads 1"


def test_the_standard_network_has_resnet_18_s_size_and_only_the_other_is_homogeneous():
    torch.manual_seed(0)
    assert sum(w.numel() for w in resnet18(3, 10, 64, False).parameters()) == 11_173_962
    x = torch.randn(4, 3, 16, 16)
    model = resnet18(3, 10, 4, True)
    assert lab.torch.degree(model.parameters(), lambda: model(x).abs().mean()) == 3
    model = resnet18(3, 10, 4, False)
    with pytest.raises(lab.InputError, match="not homogeneous"):
        lab.torch.degree(model.parameters(), lambda: model(x).abs().mean())


@pytest.mark.parametrize("width", [2, 8])
def test_a_narrow_network_s_gradient_is_right_with_the_channels_last(width):
    torch.manual_seed(0)
    model, gradients = resnet18(3, 10, width, True), []
    x = torch.randn(32, 3, 8, 8).contiguous(memory_format=torch.channels_last)
    for dtype in (torch.float32, torch.float64):  # the second does not go through oneDNN
        each = torch.autograd.grad(model.to(dtype)(x.to(dtype)).sum(), [*model.parameters()])
        gradients.append(torch.cat([g.ravel() for g in each]).double())
    assert (gradients[0] - gradients[1]).norm() < 1e-2 * gradients[1].norm()


def test_both_versions_of_cifar_train_alike_and_learn(scolab):
    tables = []
    for version in ("binary", "python 2"):
        folder = write_cifar(Path(version[:3]), version)
        job = "--construction resnet18 --set width=4 --set batch=25 --threads 1 -T 30 --trials 1"
        ran = scolab(f"schedules {job} --set data={folder} --eta 0.5,1e30 --out {folder}-out")
        assert ran.status == 0, ran.err
        tables.append(pd.read_csv(f"{folder}-out/schedules.csv"))
    pd.testing.assert_frame_equal(*tables)
    ends = tables[0].query("step == 30")
    assert list(ends["chosen"]) == list(ends["status"] == "ok") == list(ends["eta"] == 0.5)
    assert ends.query("not chosen")["accuracy"].max() == 0
    assert ends["accuracy"].max() > 0.4  # chance is 0.1
    said = " ".join(ran.out.split())
    assert ("not homogeneous" in said, "a folder in CIFAR-10's format" in said) == (True, True)
    assert scolab(f"plot {folder}-out --style icml --width page").status == 0
    assert "not homogeneous" in Path(f"{folder}-out/plot/schedules.tex").read_text("utf-8")


def test_each_schedule_takes_the_steps_that_its_name_says(scolab, monkeypatch):
    recorders, started = {}, torch_training.Trainer._started

    def recording(trainer, run):
        parts = started(trainer, run)
        recorders[run.schedule] = lab.torch.Recorder(parts["optimizer"], degree=3)
        return parts

    monkeypatch.setattr(torch_training.Trainer, "_started", recording)
    job = f"homogeneous_resnet18 --set data=digits {SMALL} --n 64 -T 9 --trials 1 --eta 0.5"
    assert scolab(f"schedules --construction {job}").status == 0
    t = np.arange(1, 10)
    inverse, root, effective = (each.table for each in recorders.values())
    assert list(inverse["nominal_step"]) == pytest.approx(0.5 / t)
    assert list(root["nominal_step"]) == pytest.approx(0.5 / t**0.5)
    assert list(effective["effective_step"]) == pytest.approx(0.5 * root["norm"][0] / t, rel=1e-9)
    assert np.ptp(effective["norm"]) > 1e-5 * root["norm"][0]


def unfinished_in(folder):
    """Return the number of finished runs, and the files of the others."""
    files = [*folder.glob("*.pt")]
    finished = {file.stem for file in folder.glob("*.json")}
    return len(finished), [file for file in files if file.stem not in finished]


@posix_only
@pytest.mark.parametrize("network", ["resnet18", "homogeneous_resnet18"])
def test_it_resumes_after_a_kill_with_nothing_lost(scolab, monkeypatch, network):
    line = f"schedules --construction {network} --set data=digits {SMALL} --n 64 -T 60 --eta 0.3"
    line += " --trials 1 --out"
    program = (
        "import sys; from scolab.runners import cli; from scolab.runners.backends import "
        "torch_training as t; t._SECONDS_BETWEEN_SAVES = 0.05; cli.main(sys.argv[1:])"
    )
    folder = Path("killed/training")
    with subprocess.Popen([sys.executable, "-c", program, *line.split(), "killed"]) as process:
        while not all(unfinished_in(folder)):
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    finished, files = unfinished_in(folder)
    saved = sum(torch.load(file)["step"] for file in files)
    steps, zero_grad = [], torch.optim.SGD.zero_grad
    monkeypatch.setattr(torch.optim.SGD, "zero_grad", lambda self: steps.append(zero_grad(self)))
    assert scolab(f"{line} killed").status == 0
    assert len(steps) == 180 - 60 * finished - saved < 120
    assert scolab(f"{line} whole").status == 0
    assert Path("killed/schedules.csv").read_bytes() == Path("whole/schedules.csv").read_bytes()


def test_other_data_in_the_same_folder_is_not_taken_for_the_old(scolab):
    rng, norms = np.random.default_rng(0), []
    for _ in range(2):
        np.savez("mine.npz", x=rng.random((30, 8, 8)), y=np.arange(30) % 2)
        job = f"resnet18 --set data=mine.npz {SMALL} -T 2 --eta 1 --trials 1 --out out"
        assert scolab(f"schedules --construction {job}").status == 0
        norms.append(list(pd.read_csv("out/schedules.csv")["log10_norm"]))
    assert norms[0] != norms[1]
    assert json.loads(Path("out/run.json").read_text())["device"] in ("cpu", "cuda")


def test_an_edit_to_the_normalized_layers_gives_fresh_runs(scolab, monkeypatch):
    job = f"schedules --construction resnet18 --set data=digits {SMALL} --n 16 -T 2 --eta 1"
    [layers] = (file for file in loaded_code.SOURCES if file.name == "_layers.py")
    counts = []
    for edit in (b"", b"# A remark.\n", b"A = 1\n"):
        monkeypatch.setitem(loaded_code.SOURCES, layers, layers.read_bytes() + edit)
        assert scolab(f"{job} --trials 1 --out out").status == 0
        counts.append(len(list(Path("out/training").glob("*.json"))))
    assert counts == [3, 3, 6]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "needs images"),
        ("--set data=nowhere", "does not exist"),
        ("--set data=.", "has no CIFAR-10"),
        ("--set data=digits --n 5000", "from 2 to 1198"),
        ("--set data=digits --n 50", "Lower --set batch"),
        ("--set data=digits --set depth=3", "unknown parameter"),
        ("--set data=digits --eta 0", "above 0"),
        ("--set data=digits --workers 2", "takes no --workers"),
    ],
)
def test_bad_input_is_told_before_any_training(scolab, flags, message):
    ran = scolab(f"schedules --construction resnet18 {flags}")
    assert (ran.status, ran.err.count("\n"), message in ran.err) == (2, 1, True), ran.err
    assert not Path("results").exists()


def test_the_claim_runs_under_full(scolab, monkeypatch):
    """At this size nothing can be concluded. The findings have the result at the real one."""
    tiny = {"params": {"data": "digits", "width": 2, "batch": 8}, "eta": 0.3, "steps": 4, "n": 32}
    monkeypatch.setattr(figure1, "JOB", tiny | {"trials": 2})
    assert "only with --full" in scolab("verify figure1").err
    assert scolab("verify figure1 --full --out out").status in (0, 1)
    verdicts = pd.read_csv("out/verdicts.csv")
    ends = pd.read_csv("out/figure1.csv").set_index(["construction", "schedule"])["accuracy"]
    lead = ends["resnet18", "nominal 1/√t"] - ends["resnet18", "nominal 1/t"]
    assert (len(verdicts), verdicts["measured"][1]) == (4, pytest.approx(lead))
    assert "not on CIFAR-10" in Path("out/report.html").read_text("utf-8")


def test_the_python_in_the_docs_runs(scolab):
    names, page = {}, (ROOT / "docs/homogeneous.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], names)
    assert names["H"] == 3
    assert names["loss"] < 0.3  # from ln 2
    ran = scolab("fit steps.csv --x step --y effective_step --rate 1/step")
    assert "steps.csv: agrees, because" in ran.out
    assert scolab("plot steps.csv").status == 0
