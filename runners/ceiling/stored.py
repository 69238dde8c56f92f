"""Keep solved programs, and the outcomes of searches, in a folder's store."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ...analysis.worst_case.lazy import solve_lazily
from ...analysis.worst_case.program import Program
from ...analysis.worst_case.question import Question
from ...analysis.worst_case.solver import Solution
from ...constructions.core.definition import Vector
from ...loaded_code import code_digest
from ..engine.store import Store


def described(question: Question) -> list[object]:
    method, losses, n = question
    return [n, [*map(repr, losses)], len(method.queries), method.rows.tolist()]


@dataclass
class StoredPrograms:
    """Each is a cell with one row of numbers, which is named by all that decides it."""

    store: Store
    earlier: int = 0  # how many of those that were asked for came from another run
    _seen: set[str] = field(default_factory=set)

    def remembered(self, kind: str, identity: object, compute: Callable[[], Vector]) -> Vector:
        key = [kind, identity, code_digest()]
        name = hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]
        if self.store.missing(name, range(1)):
            facts = {"program": kind, "identity": name, "version": key[-1]}
            self.store.add(name, facts, 0, compute()[None])
            self.store.commit()
        elif name not in self._seen:
            self.earlier += 1
        self._seen.add(name)
        [(_, [row])] = self.store.batches(name)
        return np.asarray(row)

    def solve(self, program: Program) -> Solution:
        def solved() -> Vector:
            return np.hstack([np.ravel(each) for each in solve_lazily(program)])

        row = self.remembered(program.kept.name, described(program.question), solved)
        shape = program.semidefinite.identity.shape
        scalars, grams, values, multipliers = np.split(
            row, np.cumsum([3, np.prod(shape), len(program.points)])
        )
        dual, primal, accuracy = scalars.tolist()
        return Solution(dual, primal, accuracy, grams.reshape(shape), values, multipliers)
