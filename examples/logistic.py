"""Logistic regression, whose population risk has no closed form.

Setting: convex and 1/4-smooth; x is uniform on the unit sphere, and y = ±1 follows the model at w*.
Loss: log(1 + exp(−y·⟨w, x⟩)).
Claim: with a horizon long enough to converge, GD's last iterate has excess risk of order d/n, as
the maximum-likelihood estimate does.
"""

import numpy as np

import scolab


def loss(w: np.ndarray, z: tuple[np.ndarray, float], p: scolab.Point) -> float:
    x, y = z
    return np.logaddexp(0.0, -y * (w @ x))


def gradient(w: np.ndarray, z: tuple[np.ndarray, float], p: scolab.Point) -> np.ndarray:
    x, y = z
    return -y / (1 + np.exp(y * (w @ x))) * x


def sample(rng: np.random.Generator, count: int, p: scolab.Point) -> tuple[np.ndarray, np.ndarray]:
    x = rng.normal(size=(count, p.d))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    return x, np.where(rng.random(count) < 1 / (1 + np.exp(-x[:, 0])), 1.0, -1.0)


construction = scolab.Construction(
    loss=loss,
    gradient=gradient,
    sample=sample,
    start=lambda data, p: np.zeros(p.d),
    minimiser=lambda p: np.eye(p.d)[0],
    parameters={"d": 3},
    convex=True,
    smoothness=0.25,
    realizable=False,
    start_distance=1.0,
    claim=scolab.ClaimedRate("d/n", bound="upper", algorithm="gd", iterate="last"),
    grid={"n": "32:512:5", "eta": 4, "steps": 32},
)
