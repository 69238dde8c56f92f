"""The Huber function on which GD's last iterate is worst (Drori and Teboulle, 2014).

Setting: convex, 1-smooth and deterministic, from w_1 = 1.
Loss: w²/2 for |w| ≤ κ = 1/(2τ + 1), and κ|w| − κ²/2 beyond.
Claim: for η ≤ 1, GD's last iterate has excess risk exactly 1/(4τ + 2).
"""

import numpy as np

import scolab


def loss(w: np.ndarray, z: float, p: scolab.Point) -> float:
    kappa = 1 / (2 * p.tau + 1)
    return w[0] ** 2 / 2 if abs(w[0]) <= kappa else kappa * abs(w[0]) - kappa**2 / 2


def gradient(w: np.ndarray, z: float, p: scolab.Point) -> np.ndarray:
    kappa = 1 / (2 * p.tau + 1)
    return np.minimum(np.maximum(w, -kappa), kappa)


def exact(p: scolab.Point, algorithm: str, iterate: str) -> float | None:
    return 1 / (4 * p.tau + 2) if iterate == "last" and p.eta <= 1 else None


construction = scolab.Construction(
    loss=loss,
    gradient=gradient,
    start=lambda data, p: [1.0],
    minimiser=lambda p: [0.0],
    exact=exact,
    convex=True,
    smoothness=1.0,
    realizable=True,
    start_distance=1.0,
    claim=scolab.ClaimedRate("1/(eta*T)", bound="lower", algorithm="gd", iterate="last"),
    grid={"steps": "64:4096:7"},
)
