"""A check that raises on integer powers such as `2**-k` (0 in Numba) or `2**64` (wraps)."""

import math
from typing import Any

from numba import types
from numba.extending import overload


def check_power(base: Any, exponent: Any) -> None:
    """Raise if an integer power would be wrong. Only kernels can call this, by its overload."""


@overload(check_power, strict=False)
def _check_by_type(base: Any, exponent: Any) -> Any:
    def of_whole_numbers(base: Any, exponent: Any) -> None:
        if abs(base) > 1 and (exponent < 0 or math.pow(abs(float(base)), exponent) >= 2.0**63):
            raise OverflowError("a power of whole numbers is not whole or too large: write 2.0**-k")

    whole = isinstance(base, types.Integer) and isinstance(exponent, types.Integer)
    return of_whole_numbers if whole else lambda base, exponent: None
