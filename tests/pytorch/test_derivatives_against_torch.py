"""The gradients of generated losses, against PyTorch's."""

import random

import numpy as np
import pytest
import scipy.special

from scolab.constructions.core.definition import Point
from scolab.constructions.derivative.tracing import derived

torch = pytest.importorskip("torch")

LEAVES = {
    "s": ["w[2]", "w[z[2]]", "z[1]"],
    "v": ["w[:3]", "w[1:10:3]", "z[0][:, 1]", "w[z[3]]"],
    "u": ["w[-4:]", "z[0][z[2]]"],
    "m": ["w.reshape(3, 4)", "w.reshape(4, 3).T", "z[0]"],
}
# In these, {a} is any array of the same shape. PyTorch takes NumPy's spelling of all but a few.
ANY_SHAPE = [
    *("({a} + {a})", "({a} - {s})", "({a} * {a})", "({s} * {a})", "({a} / (2 + xp.sin({a})))"),
    *("xp.tanh({a})", "xp.log1p({a} ** 2)", "xp.exp(xp.cos({a}))", "abs({a} - 0.3)", "(-{a})"),
    *("xp.where({a} > 0.1, {a}, {a})", "xp.clip({a}, -0.7, 0.9)", "expit({a})"),
    *("xp.maximum({a}, {a} + 0.123)", "xp.sqrt(1 + {a} ** 2)", "({a} if {s} > 0.2 else {a})"),
]
FORMS = {
    "s": [
        "({v} @ {v})",
        "{m}.sum()",
        "{u}.mean()",
        "xp.linalg.norm({v} + 0.7)",
        "{u}[z[2]]",
        "logsumexp({u}, 0)",
        "max({s}, {s} + 0.123)",
    ],
    "v": [
        "({m} @ {u})",
        "xp.sum({m}, axis=1)",
        "logsumexp({m}, 1)",
        "{m}[:, 2]",
        "xp.cumsum({v}, 0)",
        "xp.concatenate([{u}[:1], {v}[1:]])",
    ],
    "u": [
        "({v} @ {m})",
        "xp.mean({m}, axis=0)",
        "xp.einsum('ij,i->j', {m}, {v})",
        "xp.linalg.norm({m} + 0.7, axis=0)",
    ],
    "m": [
        "xp.outer({v}, {u})",
        "({m} + {u})",
        "({v}[:, None] * {m})",
        "({m} @ {m}.T @ {m} / 9)",
        "xp.stack([{u}, {u}, {u}])",
    ],
}


class Generated(dict):
    """It fills each field of a form with a new expression of that shape."""

    def __init__(self, rng, shape, depth):
        self.rng, self.shape, self.depth = rng, shape, depth

    def __missing__(self, field):
        shape = self.shape if field == "a" else field
        forms = self.rng.choice([ANY_SHAPE, FORMS[shape]]) if self.depth else LEAVES[shape]
        return self.rng.choice(forms).format_map(Generated(self.rng, shape, self.depth - 1))


def in_library(xp, special, expression):
    scope = {"xp": xp, "expit": special.expit, "logsumexp": special.logsumexp}
    return eval(f"lambda w, z, p: {expression} + w[0]", scope)


@pytest.mark.parametrize("seed", range(300))
def test_a_generated_loss_has_pytorch_s_value_and_gradient(seed):
    expression, rng = Generated(random.Random(seed), "s", 4)["s"], np.random.default_rng(seed)
    w = rng.normal(size=12)
    z = rng.normal(size=(3, 4)), np.float64(rng.normal()), rng.integers(3), rng.integers(12, size=3)
    ours = derived(in_library(np, scipy.special, expression), w, z, Point(0.5, 1, 1))
    leaf = torch.tensor(w, requires_grad=True)
    value = in_library(torch, torch.special, expression)(leaf, tuple(map(torch.tensor, z)), None)
    value.backward()
    assert ours.loss_at(w, z) == pytest.approx(value.item(), rel=1e-11, abs=1e-12), expression
    np.testing.assert_allclose(ours.gradient_at(w, z), leaf.grad, 1e-9, 1e-11, err_msg=expression)
