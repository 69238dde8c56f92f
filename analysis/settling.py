"""Whether a curve has settled at the end of its axis toward which a bound is tested.

A bound is about a limit, and the fitted slope is an average over the grid. Where the two can
disagree, the verdict of the slope is withdrawn. docs/method.md gives the rules.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .bounds import Toward
from .fits import TOLERANCE, Array, Estimate, Fit, slope_weights
from .verdicts import Verdict
from .wording import signed

# A deviation that shrinks more slowly than x to this power, a fifth in each decade, is steady.
_SLOWEST_DECAY = 0.1
_FARTHEST = 1e12  # no grid is suggested beyond this multiple of the current grid's end
_FALSE_ALARM_RATE = 0.002  # how often noise alone may withdraw a verdict in the bound's favour


class Approach(NamedTuple):
    """How the slope at a curve's end is nearing the claimed one."""

    deviation: float  # how far the slope still is from the claimed one
    decay: float  # the power of x with which the deviation shrinks

    @property
    def remaining(self) -> float:
        """The distance in log x after which the deviation is within the tolerance.

        A term that is smaller than the rate by the power q gives a deviation d with
        d′ = −d·(q − d), so q is the deviation plus its decay.
        """
        if self.deviation <= TOLERANCE:
            return 0.0
        power = self.deviation + self.decay
        return math.log(self.deviation * (power - TOLERANCE) / (self.decay * TOLERANCE)) / power


@dataclass(frozen=True)
class Tail:
    """A curve, seen from the end at which its bound is tested."""

    fit: Fit
    claimed: Array  # the rate at the fitted points
    side: str
    toward: Toward
    symbol: str
    extensible: bool  # whether the axis goes on beyond the grid

    @property
    def _last(self) -> int:
        return len(self.fit.x) - 1

    @property
    def _lengths(self) -> list[int]:
        """The lengths, in grid intervals, of the stretches compared. Longer are less noisy."""
        half = self._last // 2
        return sorted({half, *(2**power for power in range(half.bit_length()))})

    def _stretch(self, length: int, skipped: int) -> slice:
        first = self._last - skipped - length if self.toward == "large" else skipped
        return slice(first, first + length + 1)

    def _weights(self, length: int, skipped: int = 0) -> Array:
        """Return the slope's weights for a stretch that stops `skipped` intervals from the end."""
        weights, indices = np.zeros(len(self.fit.x)), self._stretch(length, skipped)
        weights[indices] = slope_weights(self.fit.x[indices])
        return weights

    def _violation(self, weights: Array, miss: float = 0.05) -> Estimate:
        """Estimate the slope minus the claimed one, signed so that positive breaks the bound."""
        sign = 1 if (self.side == "upper") == (self.toward == "large") else -1
        return self.fit.noise.estimate(sign * weights, self.fit.logs - np.log(self.claimed), miss)

    def _approach(self, sign: int) -> Approach | None:
        """Return how a violation (sign 1) or a slack (sign −1) is shrinking, or None if it is not.

        The answer comes from the shortest stretch whose noise is low enough to give one.
        """
        found = None
        for length in self._lengths:
            # The longest stretch is compared with all the rest, and gets the benefit of the doubt.
            longest = length == self._lengths[-1]
            spans = (length, 0), (self._last - length if longest else length, length)
            last, before = (sign * self._weights(*span) for span in spans)
            left, earlier = self._violation(last), self._violation(before).value
            fall = self._violation(before - last, 0.1 if longest else 0.02)
            centres = [np.log(self.fit.x[self._stretch(*span)]).mean() for span in spans]
            distance = abs(centres[0] - centres[1])
            if left.high <= TOLERANCE:
                return Approach(left.value, math.inf)
            if fall.high < earlier * -math.expm1(-_SLOWEST_DECAY * distance):
                return None
            shrunk = max(left.value, TOLERANCE / 2) / max(earlier, TOLERANCE / 2)
            found = Approach(left.value, -math.log(shrunk) / distance)
            if found.decay < _SLOWEST_DECAY:
                found = None
            elif fall.low > 0 or (shrunk < 1 / 2 and not self.fit.straight):
                return found
        # Noise hides the answer. An approach then counts only if the end alone decides nothing.
        return found if left.low <= TOLERANCE else None

    def _mostly_closed(self, approach: Approach) -> bool:
        first = self._violation(self._weights(1, self._last - 1)).value
        return approach.deviation < abs(first) / 2

    def _breaking_slope(self, miss: float) -> float | None:
        """Return the slope at the curve's end if its interval breaks the bound, or else None."""
        for weights in map(self._weights, self._lengths):
            if self._violation(weights, miss).low > TOLERANCE:
                return float(weights @ self.fit.logs)
        return None

    def _grid_from(self, start: float) -> str:
        """Describe a grid from `start` that is as wide as this one, and at least sixteenfold."""
        span = max(16.0, self.fit.x[-1] / self.fit.x[0])
        ends = sorted([start, start * span if self.toward == "large" else start / span])
        return f"{self.symbol} from {_rounded(ends[0])} to {_rounded(ends[1])}"

    @property
    def _end(self) -> float:
        return float(self.fit.x[-1 if self.toward == "large" else 0])

    def _advice(self, approach: Approach) -> str:
        if approach.deviation <= TOLERANCE:
            said = (
                "the curve has not settled: its local slopes reach the claimed one only at its end"
            )
        else:
            said = "the curve has not settled: its local slopes are moving toward the claimed one"
        if approach.remaining > math.log(_FARTHEST):
            return f"{said}, so slowly that the grid must go over 12 decades further"
        direction = 1 if self.toward == "large" else -1
        start = self._end * math.exp(direction * approach.remaining)
        return f"{said}; a grid of {self._grid_from(start)} should settle it"

    def reviewed(self, verdict: Verdict) -> Verdict:
        """Return the fitted slope's verdict, revised if the curve's end does not support it."""
        overall = self._violation(slope_weights(self.fit.x)).value
        # An interval that is wide because the curve bends is not narrowed by more trials.
        judged = verdict.word != "inconclusive" or not self.fit.straight
        if verdict.word in ("fails", "inconclusive") and judged and overall > 0:
            approach = self._approach(1)
            if approach and (self.extensible or self._mostly_closed(approach)):
                return Verdict("inconclusive", self._advice(approach))
        if verdict.word == "fails" or self.fit.straight:
            return verdict
        # A slope that is tight may have a noisy end, but one that has slack must keep it.
        slope = self._breaking_slope(
            _FALSE_ALARM_RATE if verdict.word == "tight" or overall > 0 else 0.5
        )
        # Single values that bend away from the bound have a wide interval, but leave no doubt.
        only_bent = self.fit.noise.pooled and self._last >= 4 and verdict.word == "inconclusive"
        if slope is not None and only_bent and overall > TOLERANCE:
            return Verdict("fails")
        if slope is not None and self.extensible:
            return Verdict(
                "inconclusive",
                f"the curve has not settled: at its end the slope is {signed(slope, 2)}, which "
                f"breaks the bound; a grid of {self._grid_from(self._end)} should settle it",
            )
        approach = self._approach(-1) if overall < -TOLERANCE else None
        if approach and self._mostly_closed(approach) and verdict.word != "inconclusive":
            return Verdict("holds", self._advice(approach))
        return verdict


def _rounded(value: float) -> str:
    rounded = float(f"{value:.2g}")
    return f"{rounded:.0f}" if 100 <= rounded < 1e6 else f"{rounded:.2g}".replace("e+0", "e")
