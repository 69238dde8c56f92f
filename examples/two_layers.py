"""Ji and Telgarsky (2020): from a random start, GD trains a narrow ReLU network to classify XOR.

The m hidden units start standard normal. The output weights are fixed at ±1/√m. A point is uniform
on {±1/√d}^d, and its label is the product of the signs of its first two coordinates.
Run: scolab verify examples/two_layers.py
"""

import numpy as np

import scolab


def loss(w: np.ndarray, z: tuple[np.ndarray, float], p: scolab.Point) -> float:
    x, y = z
    hidden = np.maximum(w.reshape(p.m, p.d) @ x, 0)
    output = np.resize([1, -1], p.m) @ hidden / np.sqrt(p.m)
    return float(np.logaddexp(0, -y * output))


def sample(rng: np.random.Generator, count: int, p: scolab.Point) -> tuple[np.ndarray, np.ndarray]:
    signs = rng.choice([-1.0, 1.0], size=(count, p.d))
    return signs / np.sqrt(p.d), signs[:, 0] * signs[:, 1]


construction = scolab.Construction(
    name="XOR",
    loss=loss,
    sample=sample,
    random_start=lambda rng, data, p: rng.normal(size=p.m * p.d),
    minimum_risk=0,
    parameters={"d": 4, "m": 32},
    convex=False,
    lipschitz=1.0,
    start_uses_sample=False,
)

paper = scolab.Paper(
    citation={
        "authors": ["Z. Ji", "M. Telgarsky"],
        "title": "Polylogarithmic Width Suffices for Gradient Descent to Achieve Arbitrarily Small "
        "Test Error with Shallow ReLU Networks",
        "year": 2020,
    },
    caveat="The bound is as recalled, and not checked against the paper. It is tested on the last "
    "iterate, and at far smaller widths than the proof needs.",
    claims=[
        scolab.Claim(
            "training",
            construction=construction,
            algorithm="gd",
            iterate="last",
            metric="training_risk",
            rate="1/T",
            up_to="log(T)^2",
            bound="upper",
            eta=1,
            n=16,
            trials=32,
            sweeps=[
                scolab.Sweep("steps", steps="2^8:2^13:6"),
                scolab.Sweep("width", steps=1024, params={"m": "32:512:5"}),
            ],
            headline="The training risk falls as 1/T, and more width does not raise it.",
        )
    ],
)
