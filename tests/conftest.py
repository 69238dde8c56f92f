import io
import shutil
from contextlib import redirect_stdout
from types import SimpleNamespace

import hypothesis
import pandas as pd
import pytest
from support import EXACT_FLOATS, ROOT

from scolab.constructions.cuda import availability
from scolab.runners.cli import main
from scolab.runners.lab import Lab
from scolab.runners.verify.bench import Bench

hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis.settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(items):
    for item in items:
        for name in (name for name in item.fixturenames if name.startswith("verified")):
            item.add_marker(pytest.mark.xdist_group(name))  # so that only one worker runs it
            item.add_marker(pytest.mark.slow)
    needing = [item for item in items if item.get_closest_marker("gpu")]
    if needing and not (found := availability.status()).usable:
        for item in needing:
            item.add_marker(pytest.mark.skip(found.text))


@pytest.fixture
def scolab(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        status = main(line.split())
        printed = capsys.readouterr()
        return SimpleNamespace(status=status, out=printed.out, err=printed.err)

    return run


@pytest.fixture
def sweep(scolab, tmp_path):
    """Run a sweep that must succeed, and read its tables."""

    def run(line):
        ran = scolab(f"sweep --out out --construction {line}")
        assert ran.status == 0, ran.err
        ran.folder = tmp_path / "out"
        ran.results = pd.read_csv(ran.folder / "results.csv", converters=EXACT_FLOATS)
        ran.fits = pd.read_csv(ran.folder / "fits.csv")
        ran.text = " ".join(ran.out.split())
        return ran

    return run


@pytest.fixture
def copy(tmp_path):
    """A copy of the source, to edit."""
    for folder in ("src", "constructions", "runners", "analysis"):
        shutil.copytree(
            ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    return tmp_path


@pytest.fixture
def bench():
    """What a study runs on, with a temporary store."""
    with Lab.opened() as lab:
        yield Bench(lab)


@pytest.fixture(scope="session")
def verified(tmp_path_factory):
    return _verify("smooth-sco", tmp_path_factory.mktemp("verified"))


@pytest.fixture(scope="session")
def verified_homogeneous(tmp_path_factory):
    return _verify("homogeneous", tmp_path_factory.mktemp("verified"))


@pytest.fixture(scope="session")
def verified_lattice(tmp_path_factory):
    return _verify("lattice", tmp_path_factory.mktemp("verified"))


@pytest.fixture(scope="session")
def verified_nonsmooth(tmp_path_factory):
    return _verify("nonsmooth", tmp_path_factory.mktemp("verified"))


def _verify(paper, folder):
    """One run of `scolab verify`."""
    with redirect_stdout(io.StringIO()) as printed:
        status = main(["verify", paper, "--out", str(folder)])
    verdicts = pd.read_csv(folder / "verdicts.csv")
    return SimpleNamespace(status=status, out=printed.getvalue(), folder=folder, verdicts=verdicts)
