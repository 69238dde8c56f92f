"""The whole worst-case program in cvxpy, in its primal or its dual form, for any of its solvers."""

import warnings

import cvxpy
import numpy as np
from scipy.sparse import csr_array

from scolab.analysis.worst_case.program import Program


def worst_case(program: Program, solver: str, dual: bool) -> float:
    arrays = program.semidefinite
    matrices = np.array([arrays.adjoint(unit) for unit in np.eye(len(arrays.constants))])
    sides = [int(side) for side in arrays.sides]
    by_block = [
        csr_array(matrices[:, index, :side, :side].reshape(len(matrices), -1))
        for index, side in enumerate(sides)
    ]
    if dual:
        weights = cvxpy.Variable(len(matrices), nonneg=True)
        cones = [
            cvxpy.reshape(rows.T @ weights, (side, side), order="C") << 0
            for rows, side in zip(by_block, sides, strict=True)
        ]
        balance = arrays.values.T @ weights == -arrays.objective
        problem = cvxpy.Problem(cvxpy.Minimize(arrays.constants @ weights), [balance, *cones])
    else:
        values = cvxpy.Variable(len(arrays.objective))
        grams = [cvxpy.Variable((side, side), PSD=True) for side in sides]
        products = sum(a @ cvxpy.vec(b, order="C") for a, b in zip(by_block, grams, strict=True))
        holds = products + arrays.values @ values + arrays.constants >= 0
        problem = cvxpy.Problem(cvxpy.Maximize(arrays.objective @ values), [holds])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solution may be inaccurate")
        return float(problem.solve(solver=solver))
