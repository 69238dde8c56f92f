"""The column of a results table that a curve follows."""

import math
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, normalise_name
from .wording import CLEAR_OF_NOISE, EXCESS, SKEWNESS, is_optimum

_OF_THE_MEAN = ("ok", "zero", "roundoff", "noise", "negative")  # the statuses that judge one metric
# A metric below the first is taken for round-off, or below the second where the excess risk is.
_ROUNDOFF, _BESIDE_ROUNDOFF = 1e-28, 1e-8


def statuses(mean: "pd.Series[float]", stderr: "pd.Series[float]") -> "pd.Series[str]":
    """Return a status for each mean: "ok" if a logarithmic axis can show it, or else the reason."""
    found: dict[str, Any] = {
        "undefined": mean.isna(),
        "diverged": mean == np.inf,
        "zero": mean == 0,
        "noise": mean.abs() < CLEAR_OF_NOISE * stderr,
        "negative": mean < 0,
    }
    return pd.Series(
        np.select(list(found.values()), np.array(list(found)), np.array("ok")), index=mean.index
    )


def metric_named(typed: str) -> str:
    """Return the column of a metric. The excess risk is also called just the risk."""
    name = normalise_name(typed)
    return EXCESS if name == "risk" else name


def measuring(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Return the table with this metric as `y`, `y_stderr` and so on, and with its `status`.

    For a column that is stored as a logarithm, `y` is the geometric mean.
    """
    stored = f"log10_{metric}" if f"log10_{metric}_stderr" in table else metric
    table = table.assign(y_skewness=table.get(f"{stored}_{SKEWNESS}", math.nan))
    if metric == EXCESS:
        return table.assign(y=table[EXCESS], y_stderr=table["stderr"], y_exact=table["exact"])
    if stored != metric:
        with np.errstate(over="ignore"):
            mean = 10 ** table[f"log10_{metric}"]
        stderr = mean * math.log(10) * table[f"log10_{metric}_stderr"]
    elif f"{metric}_stderr" in table:
        mean, stderr = table[metric], table[f"{metric}_stderr"]
    else:
        names = [name.removesuffix("_stderr") for name in table.columns if name.endswith("_stderr")]
        offered = ", ".join([EXCESS, *(name.removeprefix("log10_") for name in names)])
        raise InputError(f"the table has no metric {metric!r}. Choose from: {offered}.")
    low, high = (table.get(f"{metric}_{end}", mean * math.nan) for end in ("low", "high"))
    # A quantile's own interval may be clear of 0 although its upper side is long.
    # A setting that was found is no estimate of a mean.
    status = statuses(mean, stderr.mask((low > 0) | is_optimum(metric), 0)).replace(
        "diverged", "undefined"
    )
    if f"log10_{metric}" in table:
        status = status.mask(table[f"log10_{metric}"].abs().between(300, 1e300), "out_of_range")
    else:
        floor = np.where(table["status"] == "roundoff", _BESIDE_ROUNDOFF, _ROUNDOFF)
        status = status.mask((mean != 0) & (mean.abs() < floor), "roundoff")
    status = status.where(table["status"].isin(_OF_THE_MEAN), table["status"])
    exact = table.get(f"{metric}_exact", math.nan)
    return table.assign(
        y=mean, y_stderr=stderr, y_exact=exact, y_low=low, y_high=high, status=status
    )
