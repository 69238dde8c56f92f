"""Safran and Shamir (2020): on a fixed finite sum, shuffling beats drawing with replacement.

Half of the n components are w² + w/2, and half are −w/2, so their mean is w²/2. SGD runs for k
epochs with the step 2·log(T)/T, where T = kn.
Run: scolab verify examples/reshuffling.py
"""

import numpy as np

import scolab

construction = scolab.Construction(
    name="a quadratic",
    loss=lambda w, z, p: (1 + z) * w[0] ** 2 / 2 + z * w[0] / 2,
    components=lambda p: np.sign(np.arange(p.n) - (p.n - 1) / 2),
    start=lambda data, p: np.ones(1),
    minimiser=lambda p: np.zeros(1),
    parameters={"k": 64},
    convex=True,
    smoothness=2.0,
    start_distance=1.0,
    start_uses_sample=False,
)


def claim(sampling: str, rate: str, up_to: str) -> scolab.Claim:
    return scolab.Claim(
        sampling,
        construction=construction,
        algorithm="sgd",
        sampling=sampling,
        iterate="last",
        rate=rate,
        up_to=up_to,
        bound="upper",
        figure="samplings",
        steps="k*n",
        eta="2*log(T)/T",
        trials=1000,
        sweeps=[scolab.Sweep("epochs", n=32, params={"k": "2^5:2^11:7"})],
    )


paper = scolab.Paper(
    citation={
        "authors": ["I. Safran", "O. Shamir"],
        "title": "How Good is SGD with Random Shuffling?",
        "year": 2020,
    },
    caveat="These are the upper bounds for quadratics in one dimension, as recalled, and not "
    "checked against the paper.",
    claims=[
        claim("replacement", "1/(n*k)", up_to="log(T)"),
        claim("shuffle_once", "1/(n*k^2)", up_to="log(T)^2"),
        claim("reshuffle", "1/(n*k)^2 + 1/(n*k^3)", up_to="log(T)^3"),
    ],
)
