"""Schliserman and Koren (2022): on separable data, GD on the logistic loss does not overfit.

A point has norm 1, and its first coordinate is gamma times its label, so the margin is gamma.
The least risk is 0, which no finite w attains.
Run: scolab verify examples/separable_logistic.py
"""

import numpy as np

import scolab


def sample(rng: np.random.Generator, count: int, p: scolab.Point) -> tuple[np.ndarray, np.ndarray]:
    y, rest = rng.choice([-1.0, 1.0], count), rng.normal(size=(count, p.d - 1))
    rest *= np.sqrt(1 - p.gamma**2) / np.linalg.norm(rest, axis=1, keepdims=True)
    return np.column_stack([p.gamma * y, rest]), y


construction = scolab.Construction(
    name="separable data",
    loss=lambda w, z, p: np.logaddexp(0, -z[1] * (z[0] @ w)),
    sample=sample,
    start=lambda data, p: np.zeros(p.d),
    minimum_risk=0,
    parameters={"d": 8, "gamma": 0.25},
    convex=True,
    smoothness=0.25,
    lipschitz=1.0,
    start_uses_sample=False,
)

paper = scolab.Paper(
    citation={
        "authors": ["M. Schliserman", "T. Koren"],
        "title": "Stability vs Implicit Bias of Gradient Methods on Separable Data and Beyond",
        "year": 2022,
    },
    caveat="The bounds are as recalled, and not checked against the paper. They are about every "
    "separable distribution, and are tested here on one.",
    claims=[
        scolab.Claim(
            "training",
            construction=construction,
            algorithm="gd",
            iterate="last",
            metric="training_risk",
            rate="1/(gamma^2*T)",
            up_to="log(T)^2",
            bound="upper",
            eta=1,
            n=32,
            trials=32,
            sweeps=[
                scolab.Sweep("steps", steps="2^8:2^14:7"),
                scolab.Sweep("margin", steps=4096, params={"gamma": "1/32:1/2:5"}, toward="small"),
            ],
            headline="The training risk falls as 1/T.",
        ),
        scolab.Claim(
            "population",
            construction=construction,
            algorithm="gd",
            iterate="last",
            rate="1/(gamma^2*T) + 1/(gamma^2*n)",
            up_to="log(T)^2",
            bound="upper",
            eta=1,
            trials=32,
            sweeps=[scolab.Sweep("n", n="16:512:6", steps="n/gamma^2")],
            headline="With T of order n, the risk falls as 1/n.",
        ),
    ],
)
