"""Weigh the cells that a logarithmic axis cannot show: those that diverged, or came to 0."""

import numpy as np
import pandas as pd

from ..bounds import Bound
from ..means import MANY_TRIALS
from ..verdicts import BEYOND_A_PEAK, INCONCLUSIVE, Verdict
from .floors import DOUBLE_PRECISION, last_digit

# A round-off cell counts only if it lies this far below where the other cells would put it.
_FAR_BELOW = 100
_WHAT_HAPPENED = {
    "diverged": "diverged",
    "undefined": "had no finite value",
    "unconverged": "did not converge",
    "zero": "came to 0",
    "roundoff": "fell to round-off",
    "negative": "fell below 0",
    "out_of_range": "left the range of float64",
}


def _directions(cells: pd.DataFrame) -> "pd.Series[int]":
    """Return 1 for each cell that is off the top of the axis, −1 if off its foot, and else 0."""
    status, y = cells["status"], cells["y"]
    above = (status == "diverged") | (y == np.inf) | ((status == "out_of_range") & (y > 1))
    # A cell of 0 is evidence only if the earlier cells predict a value large enough to measure.
    expected = cells["rate"] * (y / cells["rate"]).where(status == "ok").ffill().fillna(1)
    shown = y[status == "ok"].to_numpy(np.float64)
    least = max(DOUBLE_PRECISION * shown.max(initial=1), last_digit(shown))
    shows = expected > np.maximum(least, _FAR_BELOW * y.abs())
    below = (status.isin(["zero", "roundoff", "out_of_range"]) & shows) | (status == "negative")
    return pd.Series(np.select([above, below], [1, -1], 0), cells.index)


def _sentence(cells: pd.DataFrame, symbol: str, last: bool = False) -> str:
    what = " or ".join(dict.fromkeys(_WHAT_HAPPENED[status] for status in cells["status"]))
    first = f"{symbol} = {cells['x'].iloc[0]:.6g}"
    if len(cells) == 1:
        return f"the last cell, at {first}, {what}" if last else f"the cell at {first} {what}"
    return f"{'the last ' if last else ''}{len(cells)} cells {what}, from {first} on"


def with_lost_cells(verdict: Verdict, cells: pd.DataFrame, bound: Bound, symbol: str) -> Verdict:
    """Revise the verdict of the usable points by the other cells.

    `cells` are all those that the claim covers, in order toward the limit, with the rate's value in
    the column `rate`. Those before the first usable one say nothing about the limit.
    """
    lost, usable = cells["status"].isin(_WHAT_HAPPENED), cells["status"] == "ok"
    directions = _directions(cells) * bound.breaking
    at_the_end = lost & ~usable[::-1].cummax()[::-1]
    if not at_the_end.any():
        between = cells[lost & usable.cummax() & (directions != 0)]
        if between.empty:
            return verdict
        said = _sentence(between, symbol)
        if verdict.word in ("fails", INCONCLUSIVE) or (directions[between.index] < 0).all():
            word = "holds" if verdict.word == "tight" else verdict.word
            return Verdict(word, f"{verdict.reason}, but {said}", verdict.advice)
        return Verdict(INCONCLUSIVE, said, BEYOND_A_PEAK)
    ends, direction = cells[at_the_end], directions[at_the_end].iloc[-1]
    said, last = _sentence(ends, symbol, last=True), ends.iloc[-1]
    before = f"{said}; before that, {verdict.reason}" if usable.any() else said
    if direction == 0:
        # Round-off that the rate predicts changes nothing, but a missing value could be anything.
        hides = last["status"] in ("undefined", "unconverged") and verdict.word != "fails"
        return Verdict(INCONCLUSIVE if hides else verdict.word, before, verdict.advice)
    if direction > 0:
        if (
            last["status"] == "zero"
            and 1 < last["trials"] < MANY_TRIALS
            and verdict.word != "fails"
        ):
            reason = f"{said}, but these trials may have missed rare samples"
            return Verdict(INCONCLUSIVE, reason, "raise --trials")
        return Verdict("fails", said)
    if verdict.word == "fails":
        return Verdict(INCONCLUSIVE, before)
    # An infinite risk obeys a lower bound, but is no measure of its slack.
    return Verdict(
        "loose" if verdict.word == "loose" and bound.side == "upper" else "holds", before
    )


def with_no_direction(verdict: Verdict, cells: pd.DataFrame, symbol: str) -> Verdict:
    """Revise a verdict on the whole curve, which any cell off the axis puts in doubt."""
    lost = cells[cells["status"].isin(_WHAT_HAPPENED) & (_directions(cells) != 0)]
    if lost.empty:
        return verdict
    word = INCONCLUSIVE if verdict.word in ("agrees", "bounded") else verdict.word
    return Verdict(word, f"{verdict.reason}, but {_sentence(lost, symbol)}", verdict.advice)
