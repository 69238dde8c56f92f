"""The rates ηT/n and ηT/n^1.5, as lower bounds.

Each sweep keeps the instance's levels, or its k, from 16 to n/4. Below that range the
minimum's own risk bends the curve, and above it the risk is a constant.
"""

from ...paper import Claim, Sweep
from .statements import ITERATES, TRIALS

NONSMOOTH = Claim(
    "nonsmooth",
    construction="root_lattice",
    algorithm="gd",
    iterate=",".join(ITERATES),
    rate="tau/n",
    bound="lower",
    on="some convex 1-Lipschitz problem on the unit ball",
    conditions="√n ≤ ηT ≤ n and η ≤ 1/√T",
    trials=TRIALS,
    sweeps=(
        # At one n this range has no limit to judge: it ends where the levels near n/2.
        Sweep("steps", steps="2^18:2^20:5", eta="2^-10", n=1024, crossover=True),
        Sweep("n", n="2^10:2^14:5", steps="2^20", eta="2^-10", toward="small"),
    ),
    headline="On a bounded domain the risk still grows as ηT/n. That is proved for the average "
    "once ηT ≥ 80√n, and otherwise only measured.",
    explanation="Fitting the training set to 1/(ηT) takes weight on subsets of (ηT)²/n samples, "
    "and a fresh sample charges the root of their share of n.",
    remark="That matches the stability bound of Bassily, Feldman, Guzmán and Talwar. The sweep in "
    "T is judged only as a whole: it ends where the risk saturates, so its limit is inconclusive.",
)
SMOOTH = Claim(
    "smooth",
    construction="gate",
    algorithm="gd",
    iterate=",".join(ITERATES),
    rate="tau/n^1.5",
    bound="lower",
    on="some convex, smooth, Lipschitz problem on a ball",
    conditions="√n ≤ ηT ≤ n^1.5 and η ≤ 1/2",
    trials=TRIALS,
    sweeps=(
        Sweep("steps", steps="2^16:2^20:5", eta=0.5, n="2^14"),
        Sweep("n", n="2^14:2^20:4", steps="2^20", eta=0.5, toward="small"),
    ),
    headline="With smooth losses the risk grows as ηT/n^1.5.",
    explanation="A gate on k samples opens after a horizon of k·√n, and then costs k/n.",
)
