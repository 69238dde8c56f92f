"""Ordinary NumPy that Numba lacks compiles, and gives NumPy's values."""

import numba
import numpy as np
import pytest
import scipy.special
from scipy.special import expit, logsumexp

from scolab.constructions.core.samples import read_only
from scolab.constructions.cpu.freezing import Frozen

WEIGHTS, ROWS, NAMES = [1, 0.5, 2], [[1, 2], [3, 4]], ["a", "b"]
SETTINGS = {"scale": 2.0, "count": 3, "inner": {"centre": np.arange(6.0)}, "f": np.tanh}
BY_LABEL = {-1: 2, 2: 0.25}


def scalars(w, m, k):
    clipped = np.clip(w[0], -0.1, 0.1) + np.clip(w[1], None, 0) + np.clip(w[2], 0, None)
    return clipped + (w[0] > 0).astype(float) + k**-1 + np.max([w[0], w[1], k]) + expit(w[3])


def conversions(w, m, k):
    whole = (4 * m).astype(int)
    return (w > 0).astype(float) * ((w > 0) @ w) + w @ whole.T @ whole + np.clip(w, -0.2, 0.2)


def axes(w, m, k):
    by_row = m.mean(axis=1) + np.max(m, axis=-1) + np.linalg.norm(m, axis=1)
    centred = m - np.median(m, axis=0) - m.sum(axis=1, keepdims=True)
    cube = np.min(m.reshape(2, 2, 6), 1) * np.linalg.norm(m, 1, axis=0) + w.max(axis=0)
    return by_row @ centred + cube[1] + (m > 0).sum(axis=0) + np.linalg.norm(w, 1)


def lists(w, m, k):
    parts = [2 * w[:2]]
    parts.append(w[2:] + 1)
    joined = np.concatenate([w[:k], 2 * m[0, k:]]) + np.concatenate(parts)
    return joined + np.max([w, m[0]], axis=0) + np.stack([w, 2 * w])[1]


def of_scipy(w, m, k):
    rows = logsumexp(900 * m, axis=1) + scipy.special.softmax(m, axis=0)[:, 0]
    return expit(w) * logsumexp(w) + rows.sum() + scipy.special.log_expit(900 * w)


def contractions(w, m, k):
    total = np.zeros(6)
    np.add.at(total, np.array([1, 1, -1]), w[:3])
    np.add.at(total, k, 2.0)
    outer = np.einsum("i,j->ji", w, m[0])
    return (
        total + np.einsum("ij,ij->j", m, m) + np.einsum("ii", outer) + np.einsum("ij,j", outer, w)
    )


def containers(w, m, k):
    scaled = SETTINGS["scale"] * SETTINGS["f"](w - SETTINGS["inner"]["centre"])
    total = sum(WEIGHTS[j] * w[j] for j in range(SETTINGS["count"]))
    return scaled + total + max(abs(x) for x in w) + BY_LABEL[k] + ROWS[1][0] + len(NAMES)


def compiled(function):
    inner = Frozen({"f": function}).functions["f"]
    return numba.njit(lambda w, m, k: inner(w, m, k))


def arguments():
    rng = np.random.default_rng(0)
    return read_only(rng.normal(size=6)), read_only(rng.normal(size=(4, 6))), 2


SLOW_TO_COMPILE = conversions, axes, lists, of_scipy, contractions


@pytest.mark.parametrize(
    "function",
    [scalars, containers, *(pytest.param(f, marks=pytest.mark.slow) for f in SLOW_TO_COMPILE)],
)
def test_it_gives_numpy_s_values(function):
    np.testing.assert_allclose(compiled(function)(*arguments()), function(*arguments()), rtol=1e-12)


def misused(w, m, k):
    if k == 0:
        np.add.at(w.copy(), np.array([6]), 1.0)
    return m.mean(axis=k)[0] if k == 2 else BY_LABEL[k] + np.einsum("ij,i->j", m, w)[0]


@pytest.mark.slow
def test_what_is_an_error_in_numpy_is_one_compiled():
    kernel, (w, m, _) = compiled(misused), arguments()
    for k, error in ((0, IndexError), (2, ValueError), (1, KeyError), (-1, ValueError)):
        for function in (misused, kernel):
            with pytest.raises(error):
                function(w, m, k)


def test_an_edit_to_a_list_or_a_dictionary_gives_new_code(monkeypatch):
    def fingerprint():
        frozen = Frozen({"f": containers, "g": of_scipy})
        assert frozen.cacheable
        return frozen.fingerprint

    before = fingerprint()
    monkeypatch.setitem(globals(), "WEIGHTS", [1, 0.5, 3])
    edited = fingerprint()
    monkeypatch.setitem(SETTINGS, "scale", 3.0)
    assert len({before, edited, fingerprint()}) == 3
