"""Nesterov's chain, along which a step reaches only one more coordinate.

Setting: convex, 1-smooth and deterministic, in d = 2T + 1 dimensions, from 0.
Loss: (x_1² + Σ(x_i − x_{i+1})² + x_d²)/8 − x_1/4, least at x*_i = 1 − i/(d + 1).
Claim: any method that moves along gradients has excess risk at least 3‖x*‖²/(32(T + 1)²).
That is of order 1/T, as ‖x*‖² is about d/3.

Run this file to hold GD and both kinds of momentum against that bound.
"""

import numpy as np

import scolab


def loss(x: np.ndarray, z: float, p: scolab.Point) -> float:
    return (x[0] ** 2 + np.sum((x[1:] - x[:-1]) ** 2) + x[-1] ** 2) / 8 - x[0] / 4


def gradient(x: np.ndarray, z: float, p: scolab.Point) -> np.ndarray:
    slope = x / 2
    for i in range(len(x) - 1):
        slope[i] -= x[i + 1] / 4
        slope[i + 1] -= x[i] / 4
    slope[0] -= 1 / 4
    return slope


def minimiser(steps: int) -> np.ndarray:
    return 1 - np.arange(1, 2 * steps + 2) / (2 * steps + 2)


construction = scolab.Construction(
    name="nesterov_chain",
    loss=loss,
    gradient=gradient,
    start=lambda data, p: np.zeros(2 * p.steps + 1),
    minimiser=lambda p: minimiser(p.steps),
    convex=True,
    smoothness=1.0,
    claim=scolab.ClaimedRate("1/T", bound="lower", algorithm="any", iterate="any"),
    grid={"steps": "32:2048:7", "eta": 1},
)

if __name__ == "__main__":
    result = scolab.sweep(
        construction,
        algorithm=[
            "gd",
            {"name": "gd", "momentum": 0.9},
            {"name": "gd", "momentum": "(t-1)/(t+2)", "momentum_kind": "nesterov"},
        ],
        iterate="last",
    )
    print(result)
    table = result.results
    bound = [
        3 * np.sum(minimiser(steps) ** 2) / (32 * (steps + 1) ** 2) for steps in table["steps"]
    ]
    print(f"\nThe least risk is {(table['excess_risk'] / bound).min():.3f} times the bound.")
    result.save("results/nesterov_chain")
