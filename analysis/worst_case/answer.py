"""The worst case of a question: exact where the whole program is affordable, and else a bracket."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from .decomposition import EndOrders, LeaveOneOut, Whole
from .lazy import solve_lazily
from .program import Program
from .question import Question
from .solver import Solution

Solver: TypeAlias = Callable[[Program], Solution]
ACCURATE = 1e-5  # relative to the ceiling
_LARGEST_WHOLE_N = 64
_LARGEST_WHOLE_SIZE = 2e6  # the blocks times the cube of the queries and iterates


class Solved(NamedTuple):
    program: Program
    solution: Solution


class Answer(NamedTuple):
    upper: Solved
    lower: Solved  # the same, where the whole program was solved

    @property
    def columns(self) -> dict[str, object]:
        """Its columns of ceiling.csv."""
        upper, lower = self.upper.solution, self.lower.solution
        accuracy = max(upper.accuracy, lower.accuracy)
        status = "optimal" if accuracy <= ACCURATE * upper.dual else "inaccurate"
        numbers = upper.dual, upper.primal, accuracy, max(lower.primal - lower.accuracy, 0)
        if not accuracy < upper.dual:
            status, numbers = "failed", (math.nan,) * 4
        ceiling, primal, accuracy, attained = numbers
        found = {"ceiling": ceiling, "status": status, "primal": primal, "accuracy": accuracy}
        return found | {"attained": attained, "program": self.upper.program.kept.name}


def upper_program(question: Question) -> Whole:
    points = len(question.method.rows)
    is_small = (question.n + 2) * points**3 <= _LARGEST_WHOLE_SIZE
    return (
        Whole()
        if question.n < 3 or (question.n <= _LARGEST_WHOLE_N and is_small)
        else LeaveOneOut()
    )


def answer(question: Question, solver: Solver = solve_lazily) -> Answer:
    def solved(kept: Whole) -> Solved:
        program = Program(question, kept)
        return Solved(program, solver(program))

    upper = solved(upper_program(question))
    return Answer(
        upper, solved(EndOrders()) if isinstance(upper.program.kept, LeaveOneOut) else upper
    )
