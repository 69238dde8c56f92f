"""Rakhlin, Shamir and Sridharan (2012): averaging can cost SGD a logarithm, and a suffix does not.

Setting: 1-strongly convex on [−1, 1], and one pass of projected SGD with the step 1/t.
Smooth loss: (w − z)²/2, for z uniform on [−1, 1]. The iterates are the samples' running means.
Kinked loss: w²/2 + z·w for w ≥ 0 and w²/2 − 7w for w < 0, for z uniform on [−1, 3]. This is the
    paper's instance for Theorem 4, in one dimension. Its iterates stay of order 1/t above 0, where
    the risk is linear, so their average has a risk of order Σ(1/t)/T.
Run: scolab verify examples/suffix_averaging.py
"""

import numpy as np

import scolab

smooth = scolab.Construction(
    name="smooth",
    loss=lambda w, z, p: (w[0] - z) ** 2 / 2,
    gradient=lambda w, z, p: w - z,
    sample=lambda rng, count, p: rng.uniform(-1, 1, count),
    start=lambda data, p: [0.0],
    risk=lambda w, p: (w[0] ** 2 + 1 / 3) / 2,
    minimiser=lambda p: [0.0],
    radius=1.0,
    convex=True,
    smoothness=1.0,
)


def loss(w: np.ndarray, z: float, p: scolab.Point) -> float:
    return float(w[0] ** 2 / 2 + (z if w[0] >= 0 else -7.0) * w[0])


def gradient(w: np.ndarray, z: float, p: scolab.Point) -> np.ndarray:
    return np.array([w[0] + (z if w[0] >= 0 else -7.0)])


kinked = scolab.Construction(
    name="kinked",
    loss=loss,
    gradient=gradient,
    sample=lambda rng, count, p: rng.uniform(-1, 3, count),
    start=lambda data, p: [0.0],
    risk=lambda w, p: loss(w, 1.0, p),  # the loss is linear in z, whose mean is 1
    minimiser=lambda p: [0.0],
    radius=1.0,
    convex=True,
)
construction = smooth  # the one that `scolab sweep` and `scolab check` take from this file


def one_pass(steps: str, wider: str, trials: int) -> scolab.Sweep:
    """Sweep T with a fresh sample at each step, as the paper's gradient oracle has."""
    return scolab.Sweep(
        "steps",
        algorithm="sgd",
        sampling="one_pass",
        eta=1,
        schedule="1/t",
        steps=steps,
        n="T",
        trials=trials,
        full={"steps": wider},
    )


STEP = "a step of 1/t"
SMOOTH = "every smooth, strongly convex problem"
ANY = "every strongly convex problem"
# The smooth loss's risk is a square, which varies much from trial to trial. The kinked one's
# varies little, but shows its logarithm only over many steps.
MANY_TRIALS = one_pass("2^6:2^12:7", "2^6:2^16:11", trials=4000)
MANY_STEPS = one_pass("2^10:2^18:5", "2^10:2^22:7", trials=64)

paper = scolab.Paper(
    citation={
        "authors": ["A. Rakhlin", "O. Shamir", "K. Sridharan"],
        "title": "Making Gradient Descent Optimal for Strongly Convex Stochastic Optimization",
        "year": 2012,
        "proceedings": "International Conference on Machine Learning",
        "arxiv": "1109.5647",
    },
    caveat="The upper bounds are about every problem of a class, and are tested here on one.",
    claims=[
        scolab.Claim(
            "theorem1",
            source="Theorem 1",
            construction=smooth,
            iterate="last",
            rate="1/T",
            bound="upper",
            on=SMOOTH,
            conditions=STEP,
            sweeps=[MANY_TRIALS],
            headline="The last iterate is the samples' mean, whose excess risk is 1/(6T).",
        ),
        scolab.Claim(
            "theorem2",
            source="Theorem 2",
            construction=smooth,
            rate="1/T",
            bound="upper",
            on=SMOOTH,
            conditions=STEP,
            sweeps=[MANY_TRIALS],
            headline="Averaging the running means doubles their risk, to about 1/(3T).",
        ),
        scolab.Claim(
            "theorem4",
            source="Theorem 4",
            construction=kinked,
            rate="log(T)/T",
            bound="lower",
            on="some strongly convex problem",
            conditions=STEP,
            sweeps=[MANY_STEPS],
            headline="Without smoothness, the average of all iterates loses a logarithm.",
        ),
        scolab.Claim(
            "theorem5",
            source="Theorem 5",
            construction=kinked,
            iterate="suffix",
            suffix=0.5,
            rate="1/T",
            bound="upper",
            on=ANY,
            conditions=STEP,
            sweeps=[MANY_STEPS],
            headline="On the same problem, the average of the last half does not.",
        ),
        scolab.Claim(
            "proposition1",
            source="Proposition 1",
            construction=smooth,
            iterate="last",
            metric="distance_to_minimiser",
            quantile=0.9,
            rate="1/sqrt(T)",
            up_to="sqrt(log(log(T)))",
            bound="upper",
            on=ANY,
            conditions=STEP,
            sweeps=[MANY_TRIALS],
            headline="At any one T the distance is of order 1/√T with high probability.",
            explanation="The logarithms pay for a bound on all steps at once.",
        ),
    ],
)
