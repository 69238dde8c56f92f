"""Time the exact worst case beside general solvers in cvxpy, and beside the plain program in PEPit.

python benchmarks/ceiling.py --rounds 1

It tries each of Clarabel, SCS and CVXOPT that is installed.
"""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import product

import cvxpy
import numpy as np
from cvxpy_peer import worst_case
from pepit_peer import plain
from workloads import median_seconds, print_machine, print_row, rounds_wanted

from scolab.analysis.worst_case.answer import answer
from scolab.analysis.worst_case.decomposition import Whole
from scolab.analysis.worst_case.program import Program
from scolab.analysis.worst_case.question import Question
from scolab.analysis.worst_case.solver import solve
from scolab.constructions.core.definition import Vector
from scolab.runners.ceiling.request import ceiling_request

_SOLVERS = "CLARABEL", "SCS", "CVXOPT"


def _question(steps: int, n: int) -> Question:
    request = ceiling_request({"steps": steps, "n": n, "iterate": "last"})
    return request.question(request.walks[0])


def _general(question: Question, solver: str, dual: bool) -> float:
    return worst_case(Program(question, Whole()), solver, dual)


def _compare(steps: int, n: int, peers: Mapping[str, Callable[[], float]], rounds: int) -> None:
    question, values = _question(steps, n), dict[str, float]()
    ways = {"scolab": lambda: answer(question).upper.solution.dual, **peers}

    def timed(name: str) -> Vector:
        values[name] = ways[name]()
        return np.array([values[name]])

    seconds = median_seconds({name: partial(timed, name) for name in ways}, rounds)
    for name, time in seconds.items():
        ratio = f"{time / seconds['scolab']:.0f}×" if name != "scolab" else ""
        print_row(f"T = {steps}, n = {n}", name, f"{values[name]:.7f}", f"{time:.2f} s", ratio)


def main() -> None:
    rounds = rounds_wanted(__doc__)
    print_machine()
    print_row("Size", "Solver", "Value", "Time", "Ratio", header=True)
    answer(_question(2, 2))
    question = _question(12, 6)
    peers: dict[str, Callable[[], float]] = {
        "scolab, with every inequality": lambda: solve(Program(question, Whole()).semidefinite).dual
    }
    for solver, dual in product((k for k in _SOLVERS if k in cvxpy.installed_solvers()), (0, 1)):
        name = f"{solver}, {'dual' if dual else 'primal'} form"
        peers[name] = partial(_general, question, solver, bool(dual))
    _compare(12, 6, peers, rounds)
    _compare(2, 2, {f"PEPit, m = {m}": partial(plain, 1, 2, 2, "last", m) for m in (3, 4)}, rounds)
    _compare(3, 3, {"PEPit, m = 4": partial(plain, 1, 3, 3, "last", 4)}, rounds)
    for steps, n in ((32, 8), (32, 10**6)):
        _compare(steps, n, {}, rounds)


if __name__ == "__main__":
    main()
