"""Losses as users write them. Each takes w of 12 coordinates, and z = (x, y, k, idx, m)."""

import math
from functools import partial

import numpy as np
import scipy.special
from scipy.special import expit, logsumexp

TABLE = np.arange(36.0).reshape(3, 12) / 20
SETTINGS = {"weights": [1.0, -2.0, 0.5]}


def sample(rng, count, p):
    return (
        rng.normal(size=(count, 12)),
        rng.choice([-1.0, 1.0], count),
        rng.integers(3, size=count),
        rng.integers(-3, 3, size=(count, 4)),
        rng.normal(size=(count, 5, 4)),
    )


def squares(w, z, p):
    return (z[0] @ w - z[1]) ** 2 / 2 + p.mu / 2 * np.dot(w, w)


def logistic(w, z, p):
    margin = z[1] * (z[0] @ w)
    return math.log1p(math.exp(-margin)) - np.log(expit(margin)) + np.logaddexp(0, -margin)


def softmax(w, z, p):
    scores = w.reshape(3, 4) @ z[0][:4]
    return logsumexp(scores) - scores[z[2]]


def batch_of_softmaxes(w, z, p):
    scores = z[4][:4] @ w.reshape(3, -1).T
    picked = scipy.special.log_softmax(scores, axis=1)[np.arange(4), z[3]]
    return logsumexp(scores, axis=0).mean() - picked.mean() + scores[:, z[3]].sum() ** 2


def huber(w, z, p):
    r = z[0] @ w - z[1]
    if abs(r) <= 1:
        return r**2 / 2
    return abs(r) - 0.5


def hinge(w, z, p):
    total = max(0, 1 - z[1] * (w @ z[0])) + min(w[0], w[1], 0.3) + max(abs(x) for x in w[:3])
    return total + (1.0 if z[1] > 0 and not w[2] > 0 else w[3]) + float(max(w)) + sum(w * w)


def network(w, z, p):
    first, bias, second = np.split(w, [8, 10])
    hidden = np.maximum(first.reshape(2, 4) @ z[0][:4] + bias, 0)
    return (np.tanh(hidden) @ second - z[1]) ** 2


def reductions(w, z, p):
    m = w.reshape(3, 4)
    centred = m - m.mean(axis=0) - np.max(m, axis=1, keepdims=True) + m.min(0) * np.std(w)
    cube = w.reshape(2, 3, 2).transpose(2, 0, 1).sum(axis=(0, 2))
    norms = np.linalg.norm(centred, axis=1) @ np.ones(3) + np.linalg.norm(w, 1)
    return norms + np.linalg.norm(w, np.inf) + np.linalg.norm(w, 3) + cube.prod() + np.median(w)


def choices(w, z, p):
    safe = np.where(w > 0, np.sqrt(w) + w * np.log(w), np.clip(w, -0.5, None) ** 2)
    return safe.sum() + np.clip(w[0], -1, 1) + ((w > 0) & ~(z[0] > 0)) @ w + np.sort(w)[-3:].sum()


def _bump(scale, v, centre=TABLE[0]):
    return scale * np.exp(-np.sum((v - centre) ** 2) / 9)


_BUMP = partial(_bump, 3.0)


def tables(w, z, p):
    row = TABLE[z[2]] + np.eye(12)[z[2]] + (np.arange(12) == int(z[1] + 1))
    return (row @ w) ** 2 + _BUMP(w) + np.array(SETTINGS["weights"])[z[2]] * w[z[3]].prod()


def loops(w, z, p):
    total, out = 0, np.zeros(4)
    for j in range(p.k):
        total += (w[j] - w[j + 1]) ** 2
        out[j] = total
    view = out[1:]
    view *= w[:3]
    out[0] += w[-1]
    out.reshape(2, 2).T[0, 1] = w[5] ** 3
    np.add.at(out, z[3], w[4:8])
    out[out < -1] = 0
    return total + out @ out + view[1]


def rearranged(w, z, p):
    m = w.reshape(4, 3)
    joined = np.concatenate([np.roll(w, 2)[::2], [w[0], 1.0], np.diff(w[:3])])
    square = np.triu(m.T @ m) + np.diag(w[:3]) + np.outer(w[:3], np.cumsum(w[3:6]))
    contracted = np.einsum("ij,jk,k->i", z[4], m, w[:3]) @ np.ones(5) + np.trace(square @ square)
    return np.sum(joined**3) + contracted + np.sum(np.stack([w, z[0]], axis=1)[..., None] ** 2)


def functions(w, z, p):
    a, b, c = w[:4], np.abs(w[4:8]) + 0.1, np.tanh(w[8:]) / 2
    terms = np.sin(a) * np.cos(b) / b + b**a + 2**a + np.arctan(a) + np.arcsin(c) + np.expm1(c)
    terms += np.log2(b) + np.cosh(c) + np.tan(c) + b**-1.5 + np.hypot(a, b) + a % 0.7 - np.arccos(c)
    return np.sum(terms + scipy.special.huber(0.5, a) + scipy.special.xlogy(b, b)) + math.sqrt(b[0])


class _Model:
    def __call__(self, w, z, p):
        return np.sum(np.tanh(TABLE @ w)) + np.linalg.norm(w - z[0])


def guarded(w, z, p):
    assert abs(z[1]) == 1
    if z[2] > 5:
        raise ValueError("no such class")
    return w[z[2]] ** 2


def constant(w, z, p):
    return 3


LOSSES = {
    each.__name__: each
    for each in (
        *(squares, logistic, softmax, batch_of_softmaxes, huber, hinge, network, reductions),
        *(choices, tables, loops, rearranged, functions, guarded, constant),
    )
} | {"an object": _Model()}
