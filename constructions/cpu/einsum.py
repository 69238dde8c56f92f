"""A compiled `np.einsum`, whose loops are written out from its subscripts."""

from typing import Any

import numpy as np
from numba import types

from ..maths.subscripts import read_subscripts
from .pipelines import by_type


def _loops(inputs: list[str], result: str, dtype: Any) -> Any:
    """Return the function that does what these subscripts say."""
    lines, factors = [], []
    letters = list(dict.fromkeys([*result, *"".join(inputs)]))
    for letter in letters:
        [first, *others] = (
            f"operands[{k}].shape[{axis}]"
            for k, own in enumerate(inputs)
            for axis in range(len(own))
            if own[axis] == letter
        )
        lines.append(f"size_{letter} = {first}")
        lines += [f"if {other} != size_{letter}: raise ValueError(MISMATCH)" for other in others]
    for k, own in enumerate(inputs):
        factors.append(f"operands[{k}]" + (f"[{', '.join(own)}]" if own else ""))
    shape = "".join(f"size_{letter}, " for letter in result)
    lines.append(f"found = np.zeros(({shape}), dtype)" if result else "found = dtype(0)")
    lines += [f"{' ' * depth}for {k} in range(size_{k}):" for depth, k in enumerate(letters)]
    entry = f"found[{', '.join(result)}]" if result else "found"
    lines += [f"{' ' * len(letters)}{entry} += {' * '.join(factors)}", "return found"]
    scope = {"np": np, "dtype": dtype, "MISMATCH": "the shapes in einsum do not match"}
    exec("def loops(subscripts, *operands):\n" + "".join(f" {line}\n" for line in lines), scope)
    return scope["loops"]


@by_type
def einsum(subscripts: Any, *operands: Any) -> Any:
    if not isinstance(subscripts, types.StringLiteral):
        return None
    if len(operands) == 1 and isinstance(operands[0], types.BaseTuple):  # as Numba may pack them
        operands = tuple(operands[0])
    inputs, result = read_subscripts(subscripts.literal_value) or ([], "")
    if [len(each) for each in inputs] != [getattr(each, "ndim", 0) for each in operands]:
        return None
    if not set(result) <= set("".join(inputs)):
        return None
    floats = any(isinstance(getattr(each, "dtype", each), types.Float) for each in operands)
    return _loops(inputs, result, np.float64 if floats else np.int64)
