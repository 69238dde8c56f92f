import gc
import io
import shutil
import uuid
from contextlib import redirect_stdout
from types import SimpleNamespace

import hypothesis
import pandas as pd
import pytest
from support import EXACT_FLOATS, ROOT

from scolab.analysis.figures.canvas import Canvas
from scolab.constructions.cuda import availability
from scolab.runners.backends import uncompiled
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
        # A file's tests share kernels, which two workers would both compile if they took turns.
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    needing = [item for item in items if item.get_closest_marker("gpu")]
    if needing and not (found := availability.status()).usable:
        for item in needing:
            item.add_marker(pytest.mark.skip(found.text))


def pytest_collection_finish():
    # Importing and compiling make millions of lasting objects, which collections would revisit.
    gc.freeze()
    gc.set_threshold(20_000, 10, 1000)


@pytest.fixture(autouse=True)
def _render_only_if_marked(request, monkeypatch):
    """Build every figure, but render its costly PNG and PDF only in a test marked `renders`."""
    save = Canvas.savefig

    def save_placeholder(figure, file, **options):
        if options.get("format") in ("png", "pdf"):
            # No two are equal, so a test that compares figures cannot pass without the mark.
            file.write(uuid.uuid4().hex.encode())
        else:
            save(figure, file, **options)

    if not request.node.get_closest_marker("renders"):
        monkeypatch.setattr(Canvas, "savefig", save_placeholder)


@pytest.fixture(autouse=True)
def _compile_where_that_is_under_test(request, monkeypatch):
    """A small job runs in Python, which would leave the tests of compiled code testing nothing."""
    folders = (
        "constructions",
        "runners/algorithms",
        "runners/backends",
        "runners/core",
        "runners/engine",
    )
    if any(request.path.is_relative_to(ROOT / "tests" / folder) for folder in folders):
        monkeypatch.setattr(uncompiled, "LONGEST_SECONDS", 0)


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


@pytest.fixture(scope="session")
def verified_bounded(tmp_path_factory):
    return _verify("bounded", tmp_path_factory.mktemp("verified"))


def _verify(paper, folder):
    """One run of `scolab verify`."""
    with redirect_stdout(io.StringIO()) as printed:
        status = main(["verify", paper, "--out", str(folder)])
    verdicts = pd.read_csv(folder / "verdicts.csv")
    return SimpleNamespace(status=status, out=printed.getvalue(), folder=folder, verdicts=verdicts)
