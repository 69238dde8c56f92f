"""leak's sampling by classes, and its limit."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import binom, chisquare
from support import assert_mean_is, make_cell, outcomes

import scolab
from scolab.constructions import leak
from scolab.constructions.core.streams import Stream
from scolab.constructions.cpu.draws import CompiledStream
from scolab.constructions.maths.occupancy import binomial


@pytest.mark.parametrize(("total", "chance"), [(1, 0.3), (7, 0.9), (40, 0.5), (2**24, 2.0**-24)])
def test_the_binomial_inversion_has_the_binomial_law(total, chance):
    drawn = [binomial(total, chance, u) for u in (np.arange(20_000) + 0.5) / 20_000]
    shares = np.bincount(drawn) / len(drawn)
    np.testing.assert_allclose(shares, binom.pmf(range(len(shares)), total, chance), atol=6e-5)


def test_the_classes_of_many_coordinates():
    p = leak.PROBLEM.point(1, 1, 24, d=2**24)
    sizes = np.array([leak.class_sizes(CompiledStream(np.uint64(k)), p) for k in range(3000)])
    expected = p.d * binom.pmf(range(25), 24, 0.5)
    assert set(sizes.sum(axis=1)) == {p.d}
    assert (abs(sizes.mean(axis=0) - expected) < 5 * np.sqrt(expected / 3000)).all()
    np.testing.assert_allclose(sizes.var(axis=0), expected * (1 - expected / p.d), rtol=0.17)


def test_a_training_set_is_independent_samples_up_to_the_order_of_its_coordinates():
    p, chance = leak.PROBLEM.point(1, 1, 3, d=4), 1 - 4 ** (-1 / 3)
    patterns = [
        np.sort([1, 2, 4] @ leak.training_set(Stream(np.uint64(k)), p)) for k in range(3000)
    ]
    law = np.array(
        [chance ** k.bit_count() * (1 - chance) ** (3 - k.bit_count()) for k in range(8)]
    )
    assert chisquare(np.bincount(np.ravel(patterns).astype(int)), 12_000 * law).pvalue > 1e-6
    # Two coordinates share their pattern as often as independent ones would.
    pairs = [sum(a == b for a, b in product(each, each)) - 4 for each in patterns]
    assert_mean_is(np.array(pairs), 12 * law @ law)


def test_the_limit_is_the_risk_of_the_projected_start_over_every_training_set():
    p, total = leak.PROBLEM.point(1, 1, 3, d=3), 0.0
    for bits in product((0.0, 1.0), repeat=9):
        data = np.reshape(bits, (3, 3))
        hessian = [sum(leak.gradient(unit, z, p) for z in data) for unit in np.eye(4)]
        projected = (np.eye(4) - np.linalg.pinv(hessian, 1e-12) @ hessian)[0]
        weight = np.prod(
            np.where(data, leak.inclusion_probability(p), 1 - leak.inclusion_probability(p))
        )
        total += weight * leak.PROBLEM.risk(projected, p)
    assert leak.limit(p) == pytest.approx(total, rel=1e-12)
    assert leak.limit(leak.PROBLEM.point(1, 1, 24, d=2**24)) == pytest.approx(0.01841, abs=1e-5)


@pytest.mark.parametrize("algorithm", ["gd", "sgd"])
def test_plain_iteration_reaches_the_limit_with_no_training_risk(algorithm):
    cell = make_cell("leak", algorithm, 1, 4000, 4, 3000, "last", d=16)
    risks, gaps, *_ = outcomes(cell).T
    assert_mean_is(risks, leak.limit(cell.point))
    assert abs(risks - gaps).max() < 1e-12


def test_it_has_the_conjecture_s_premises():
    """test_check.py checks them at the default points too."""
    found = scolab.check("leak", n=4, steps=16).groupby("premise")[["claimed", "verdict"]].last()
    assert set(found["verdict"]) == {"holds"}
    premises = ["convexity", "smoothness", "realizability", "quadratic", "start uses sample"]
    assert list(found["claimed"][premises]) == [True, 1, True, True, False]
