"""`scolab new --from` writes a copy that is the same problem as its built-in."""

import ast
import dataclasses
import importlib
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import INSTANCES, label, run_python

import scolab as public
from scolab import constructions
from scolab.analysis.bounds import Rate
from scolab.constructions import BUILT_IN
from scolab.constructions.core.family import STANDARD
from scolab.constructions.core.streams import Stream
from scolab.runners.catalogue import claims_on, find
from scolab.runners.commands import copies
from scolab.runners.papers import CLAIMS

CONVEX = [name for name, problem in BUILT_IN.items() if problem.family is STANDARD]
# The law of the witness is a shortcut of the built-in's, and stores fewer copies.
SETTINGS = [(name, {"p": 0.5} if name == "koren" else {}) for name in CONVEX] + [
    (name, params) for name, params in INSTANCES if params and "witness" not in params
]
# Their claims are about stability, or about sizes that no literal copy can hold.
UNCLAIMED = ("lattice", "root_lattice", "gate", "leak", "koren", "bassily", "feldman", "zhang")
POINTS = [(0.5, 6, 3), (0.125, 5, 5)]  # τ is above 1 at the first, and below at the second

every_convex = pytest.mark.parametrize("name", CONVEX)
every_setting = pytest.mark.parametrize(("name", "params"), SETTINGS, ids=label)


@pytest.fixture
def copied(scolab):
    """Write a copy to mine.py, and load it."""

    def write(name):
        ran = scolab(f"new mine.py --from {name}")
        assert ran.status == 0, ran.err
        return find("mine.py").problem

    return write


def points_of(mine, built_in, params):
    """Pair each point of the copy with the built-in's, under the built-in's choices of words."""
    for point in POINTS:
        p = built_in.point(*point, **params)
        words = {each.name: getattr(p, each.name) for each in mine.parameters if each.choices}
        yield mine.point(*point, **words | params), p


def test_the_convex_built_ins_are_those_that_have_a_copy():
    assert sorted(file.stem for file in copies.COPIES.iterdir()) == sorted(CONVEX)


@every_setting
def test_the_functions_are_the_built_in_s(copied, name, params):
    mine, built_in, rng = copied(name), BUILT_IN[name], np.random.default_rng(0)
    for q, p in points_of(mine, built_in, params):
        assert q.params == tuple(
            (key, value) for key, value in p.params if built_in.parameter(key).changes_problem
        )
        for seed in range(24):
            data = mine.sample(Stream(np.uint64(seed)), p.n, q)
            w = 2 * rng.normal(size=built_in.size(p).dimension)
            calls = {"loss": (w, data[0]), "gradient": (w, data[0]), "risk": (w,), "minimiser": ()}
            calls |= {"start": (data,)}
            if mine.construction.empirical_minimiser:
                calls |= {"empirical_minimiser": (data,)}
            if mine.construction.ridge_minimiser:
                calls |= {"ridge_minimiser": (data, 0.3)}
            for what in (
                "smoothness",
                "lipschitz",
                "start_distance",
                "start_uses_sample",
                "radius",
            ):
                assert mine.stated(what, q) == pytest.approx(built_in.stated(what, p)), what
            for what, args in calls.items():
                found, wanted = getattr(mine, what)(*args, q), getattr(built_in, what)(*args, p)
                np.testing.assert_allclose(
                    found, wanted, rtol=1e-11, atol=1e-14, err_msg=what, strict=True
                )


@every_setting
def test_the_samples_have_the_built_in_s_law(copied, name, params):
    mine, built_in, rng = copied(name), BUILT_IN[name], np.random.default_rng(0)
    for q, p in points_of(mine, built_in, params):
        # A row holds two samples, so that a dependence between them shows too.
        found = mine.sample(Stream(np.uint64(1)), 20_000, q).reshape(10_000, -1)
        wanted = built_in.sample(Stream(np.uint64(2)), 20_000, p).reshape(10_000, -1)
        width = wanted.shape[1]
        for direction in (np.eye(width)[0], np.ones(width), rng.normal(size=width)):
            # Rounding keeps equal atoms equal, whatever the order of the sum.
            shadows = (np.round(each @ direction, 9) for each in (found, wanted))
            assert stats.ks_2samp(*shadows, method="asymp").pvalue > 1e-6


@every_convex
def test_it_states_what_the_built_in_states(copied, name):
    mine, built_in = copied(name).construction, BUILT_IN[name].construction
    # These two solve ERM on their reduced forms, which a copy lacks.
    lacking = ("empirical_minimiser", "ridge_minimiser") * (name in ("gate", "root_lattice"))
    for field in {each.name for each in dataclasses.fields(mine)} - {"exact", "claim", *lacking}:
        found, wanted = getattr(mine, field), getattr(built_in, field)
        assert (found is None) == (wanted is None), field
        assert found is wanted or not isinstance(wanted, bool), field
    stated = claims_on(BUILT_IN[name]) or [each for each in CLAIMS if each.construction == name]
    claims = [(claim.bound.rate.text, claim.bound.side) for claim in stated]
    if name in UNCLAIMED:
        claims = []
    if name == "amir":  # its copy's grid has η√T ≤ 1, and so leaves out the minimum
        claims = [(Rate.parse("eta*sqrt(T)").text, "lower")]
    assert bool(mine.claim) == bool(claims)
    assert not claims or (Rate.parse(mine.claim.rate).text, mine.claim.bound) in claims


@every_convex
def test_it_has_the_header_and_uses_only_public_names(copied, name):
    copied(name)
    source = Path("mine.py").read_text("utf-8")
    header = importlib.import_module(f"scolab.constructions.{name}").__doc__
    assert source.startswith(f'"""{header}"""')
    imported = set(re.findall(r"^ *(?:import|from) (\S+)", source.replace(header, ""), re.M))
    public_modules = {*sys.stdlib_module_names, "scipy.linalg", "scipy.optimize"}
    assert imported - public_modules == {"numpy", "scolab"}
    attributes = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Attribute)]
    assert {node.attr for node in attributes if ast.unparse(node.value) == "scolab"} <= {
        *public.__all__
    }
    # At run time `rng` is a Stream, whose own methods are private.
    drawn = {node.attr for node in attributes if ast.unparse(node.value) == "rng"}
    assert drawn <= {*dir(np.random.Generator)}


@every_convex
@pytest.mark.slow
def test_the_suggested_commands_pass_and_the_claim_holds(scolab, name):
    check, sweep = re.findall(r"^  scolab (.*)", scolab(f"new mine.py --from {name}").out, re.M)
    assert scolab(check).status == 0
    trials = {"lemma19": " --trials 100", **dict.fromkeys(UNCLAIMED, " --trials 8")}
    ran = scolab(f"{sweep} --out out{trials.get(name, '')}")
    assert ran.status == 0, ran.err
    # The three points of amir's grid, with slopes 0.56 and 0.53, do not show where its ratio ends.
    verdict = "" if name in UNCLAIMED else {"hinge": "loose", "amir": "holds"}.get(name, "tight")
    assert set(pd.read_csv("out/fits.csv", keep_default_na=False)["verdict"]) == {verdict}


def test_an_alias_gives_the_same_file(scolab):
    assert scolab("new a.py --from lemma19").status == 0
    assert scolab("new b.py --from Unobserved-Coordinates --kind construction").status == 0
    assert Path("a.py").read_bytes() == Path("b.py").read_bytes()


@pytest.mark.parametrize(
    ("name", "algorithms"), [("lemma12", ["gd", "sgd"]), ("lemma13", ["sgd"]), ("lemma15", ["sgd"])]
)
def test_it_keeps_the_default_algorithms(copied, sweep, name, algorithms):
    copied(name)
    ran = sweep("mine.py --n 4 -T 4 --trials 2 --backend reference")
    assert list(ran.results["algorithm"]) == algorithms


def test_lemma14_s_copy_starts_spread_and_refuses_a_witness_that_it_cannot_store(copied, scolab):
    assert copied("lemma14").point(0.5, 8, 1000).start == "spread"
    ran = scolab("sweep --construction mine.py --set start=witness --n 13")
    assert (ran.status, "use start=spread" in ran.err) == (2, True)


def test_a_plain_file_is_copied_as_it_is(scolab, tmp_path, monkeypatch):
    (tmp_path / "probe.py").write_bytes(b"# Gr\xc3\xb6\xc3\x9fe\r\nraise SystemExit")
    monkeypatch.setitem(constructions.PLAIN_FILES, "probe", tmp_path / "probe.py")
    assert scolab("new mine.py --from Probe").status == 0
    assert Path("mine.py").read_bytes() == Path("probe.py").read_bytes()
    assert "Did you mean 'probe'?" in scolab("new other.py --from prob").err
    assert "one of its parts" in scolab("new other.py --from probe+rare").err


@pytest.mark.parametrize(
    ("name", "summed", "algorithms"),
    [
        ("theorem6", "mine+lemma20", ["sgd"]),
        ("theorem7", "mine+lemma19+lemma20", ["gd", "sgd"]),
        ("rare+hinge", "mine+hinge", ["gd", "sgd"]),
    ],
)
def test_the_advice_on_a_direct_sum_works(scolab, name, summed, algorithms):
    new, sweep = re.findall(r"`scolab (.*?)`", scolab(f"new mine.py --from {name}").err)
    assert scolab(new).status == 0
    ran = scolab(f"{sweep} --n 4 -T 4 --trials 2 --backend reference --out out")
    assert ran.status == 0, ran.err
    results = pd.read_csv("out/results.csv")
    assert (set(results["construction"]), list(results["algorithm"])) == ({summed}, algorithms)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--from lema19", "Did you mean 'lemma19'?"),
        ("--from=", "unknown construction ''"),
        ("--from lemma19 --kind metric", "Leave out either it or --kind metric"),
        ("--from theorem8", "is a direct sum"),
        ("--from network", "is a homogeneous model"),
        ("--from other.py", "the name of a built-in"),
    ],
)
def test_bad_input_writes_nothing(scolab, tmp_path, flags, said):
    ran = scolab(f"new folder/mine.py {flags}")
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert said in ran.err
    assert not list(tmp_path.iterdir())


def test_an_existing_file_is_kept(scolab):
    Path("mine.py").write_text("mine", "utf-8")
    assert scolab("new mine.py --from rare").status == 2
    assert Path("mine.py").read_text("utf-8") == "mine"


def test_a_built_in_with_no_copy_names_the_missing_file(scolab, tmp_path, monkeypatch):
    monkeypatch.setattr(copies, "COPIES", tmp_path)
    ran = scolab("new mine.py --from rare")
    assert (ran.status, "rare.txt" in ran.err, list(tmp_path.iterdir())) == (2, True, [])


@pytest.mark.parametrize(("name", "status"), [("lemma14", 0), ("radial", 2)])
def test_copying_loads_nothing_heavy(tmp_path, name, status):
    ran = run_python("-X", "importtime", "-m", "scolab", "new", tmp_path / "a.py", "--from", name)
    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert (ran.returncode, "scolab.runners.commands.copies" in loaded) == (status, True)
    assert not loaded & {"numba", "pandas", "matplotlib", "scipy"}
