"""Judge one ratio of a risk to a rate by the descriptions that fit it, and say what it does."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..fits import TOLERANCE, slope_weights
from ..means import MANY_TRIALS, Array, Estimate, student_t
from ..verdicts import BEYOND_A_PEAK, INCONCLUSIVE, Verdict, more_trials
from ..wording import CLEAR_OF_NOISE, plus_or_minus, rounded
from .approach import Approach
from .descriptions import SLOW_DECAY, Description

# A ratio has settled only once it is within this factor of its limit.
_IN_SIGHT = 2.0
_FADED = 1.1  # a longer grid is advised up to where the ratio is within this factor of it
_PEAK = 1.5  # the factor by which a peak or a dip stands out on both sides, beyond the noise
_FARTHEST = math.log(1e12)  # no grid is advised beyond this multiple of the current grid's end
_LEAST_SLOPE, _SHARE_BEFORE_THE_LAST = 0.01, 0.1
_DECADE = math.log(10)
_FURTHER = math.log(16)
_VERBS = {1: "grows", 0: "settles", -1: "falls"}


@dataclass(frozen=True)
class Ratio:
    """The ratio of a curve to one form of its rate."""

    approach: Approach
    rate_logs: Array
    breaking: int  # the direction in which the ratio breaks the bound
    name: str  # such as "risk/rate"

    @cached_property
    def logs(self) -> Array:
        return self.approach.logs - self.rate_logs

    @cached_property
    def descriptions(self) -> list[Description]:
        found = self.approach.descriptions(self.logs)
        # An exponential that pulls against the ratio's present course is no description of it.
        found = [
            each
            for each in found
            if each.kind != "exponential"
            or each is found[0]
            or each.direction * each.late_slope > 0
        ]
        return [self._within_the_axis(each) for each in found]

    def _within_the_axis(self, description: Description) -> Description:
        """Read a description by what it does on the grid, if the axis ends before its limit."""
        slope, room = description.late_slope, self.approach.room
        as_it_is = Estimate(slope, slope, slope)
        out_of_reach = _distance_to(description, _IN_SIGHT) > max(room - _DECADE, 0)
        if abs(slope) > TOLERANCE:
            trend = description._replace(kind="power", exponent=as_it_is)
            return trend if out_of_reach else description
        if out_of_reach or (description.direction and room < math.inf):
            level = Estimate(*(each + description.unfaded for each in description.level))
            return description._replace(kind="settles", exponent=as_it_is, level=level, unfaded=0)
        return description

    @cached_property
    def peak(self) -> str:
        """A sentence on the ratio's highest peak or deepest dip, if it has one."""
        approach = self.approach
        logs, covariance = approach.averaged(self.logs), approach.covariance
        noise = 0.0 if covariance is None else np.sqrt(np.diag(covariance))
        margins = noise * student_t(MANY_TRIALS, 0.01 / len(logs))
        found = []
        for sign, verb in ((1, "peaks"), (-1, "dips")):
            tops = sign * logs + margins
            sides = np.maximum(np.minimum.accumulate(tops), np.minimum.accumulate(tops[::-1])[::-1])
            heights = sign * logs - margins - sides
            found.append((heights.max(), verb, int(heights.argmax())))
        height, verb, index = max(found)
        if height < math.log(_PEAK):
            return ""
        x = math.exp(approach.sign * approach.averaged(approach.u)[index])
        factor = rounded(_exp(height), 2)
        return f"{self.name} {verb} at {approach.symbol} = {x:.4g}, by a factor of {factor} or more"

    @property
    def _trend_is_seen(self) -> bool:
        """Whether the points already move as the best description says that the ratio will.

        The last two points must have passed some earlier one, and the last step must not turn back.
        After a peak or a dip that step must not be slowing either, as the hump may be ending.
        """
        approach, best = self.approach, self.descriptions[0]
        if not _is_in_sight(best) and best.direction * best.late_slope < TOLERANCE:
            return False
        logs, covariance = best.direction * approach.averaged(self.logs), approach.covariance
        if covariance is None:
            covariance = np.eye(len(logs)) * (0 if self.peak else best.misfit**2)
        variances = np.diag(covariance) + covariance[-1, -1] - 2 * covariance[-1]
        errors = np.sqrt(np.maximum(variances, 0))
        before, last = np.diff(approach.averaged(approach.u))[-2:]
        least = (logs[-2] - logs[-3]) / before / 2 if self.peak else 0.0
        # One point alone makes no trend, so the one before it must have moved too.
        moved = logs[-1] - logs.min()
        has_moved = np.any(logs[-1] - logs > errors + _LEAST_SLOPE) and (
            logs[-2] - logs[:-2].min() > moved * _SHARE_BEFORE_THE_LAST
        )
        most = (logs[-1] - logs[-2] + CLEAR_OF_NOISE * errors[-2]) / last
        return bool(has_moved and most > max(least, _LEAST_SLOPE))

    @cached_property
    def word(self) -> str:
        directions = {each.direction * self.breaking for each in self.descriptions}
        best = self.descriptions[0]
        if directions in ({1}, {-1}):
            if not self._trend_is_seen:
                return "holds" if directions == {-1} and not self.peak else INCONCLUSIVE
            return "fails" if directions == {1} else "loose"
        if 1 in directions or self.peak:
            return INCONCLUSIVE
        if directions == {0} and _has_settled(best):
            return "tight"
        # A limit that is not yet reached is trusted only where the ratio moves to the safe side.
        return "holds" if best.late_slope * self.breaking < TOLERANCE else INCONCLUSIVE

    @property
    def is_logarithmic(self) -> bool:
        """Whether the ratio grows or falls as a logarithm, on every description of it."""
        return all(each.kind == "logarithm" for each in self.descriptions)

    def logarithm(self) -> str:
        """Write the logarithm that best describes the ratio, at the nearest simple power."""
        exponent = next(d.exponent for d in self.descriptions if d.kind == "logarithm")
        power, symbol = abs(exponent.value), self.approach.symbol
        simple = (max(round(power), 1), round(2 * power) / 2)
        power = next((p for p in simple if abs(p - power) <= max(exponent.margin, 0.1)), power)
        argument = f" {symbol}" if self.approach.toward == "large" else f"(1/{symbol})"
        forms = {0.5: "√log", 1: "log", 2: "log²", 3: "log³"}
        return forms.get(power, f"log^{power:.2g}") + argument

    def _manner(self, description: Description) -> str:
        value, low, high = description.exponent
        if description.kind == "logarithm":
            ends = sorted(description.direction * end for end in (low, high))
            inverse = "1/" if description.direction < 0 else ""
            return f"as {inverse}{self.logarithm()} (power {max(ends[0], 0):.2f} to {ends[1]:.2f})"
        if description.kind == "exponential":
            return "faster than any power"
        if description.exponent.margin >= abs(value):
            return f"roughly as {self.approach.symbol}^{self.approach.sign * value:.2f}"
        power = plus_or_minus(self.approach.sign * value, description.exponent.margin, digits=2)
        return f"as {self.approach.symbol}^" + (f"({power})" if " " in power else power)

    def _settling(self, description: Description) -> str:
        level = _exp(description.level.value)
        if not _is_in_sight(description):
            side = "above" if description.unfaded > 0 else "below"
            factor = rounded(_exp(abs(description.unfaded)), 2)
            return (
                f"may level off beyond the grid, but is still about {factor} times {side} its limit"
            )
        if not _has_settled(description):
            return "may level off beyond the grid, but too slowly to be sure that it does"
        value = plus_or_minus(level, level * description.level.margin)
        if abs(drift := self.approach.sign * description.exponent.value) >= 0.005:
            return f"ends at {value}, and changes only as {self.approach.symbol}^{drift:.2f}"
        return f"settles at {value}"

    @property
    def reason(self) -> str:
        """What the ratio does, in a sentence."""
        firsts = {(each.direction, each.kind): each for each in reversed(self.descriptions)}
        rivals = [each for each in self.descriptions if firsts[each.direction, each.kind] is each]
        best, directions = rivals[0], list(dict.fromkeys(each.direction for each in rivals))
        if self.peak and self.word == INCONCLUSIVE:
            return self.peak
        if len(directions) > 1:
            options = " or ".join(_VERBS[each] for each in directions)
            return f"{self.name} either {options}, and these points cannot tell which"
        if best.direction == 0:
            return f"{self.name} {self._settling(best)}"
        if self.word not in ("fails", "loose"):
            return f"{self.name} bends as if it {_VERBS[best.direction]} beyond the grid"
        falling = f" as {self.approach.symbol} falls" if self.approach.toward == "small" else ""
        said = f"{_VERBS[best.direction]} {', or '.join(map(self._manner, rivals))}"
        return f"{self.name} {said}{falling}" + (self.peak and f", and {self.peak}")

    @property
    def advice(self) -> str:
        """What would settle an open verdict.

        A longer grid keeps the present points, since far out a logarithm alone looks level.
        """
        approach, best = self.approach, self.descriptions[0]
        if self.word in ("tight", "loose", "fails"):
            return ""
        if self.peak:
            return BEYOND_A_PEAK
        distance = min(max(_FURTHER, _distance_to(best, _FADED)), approach.room)
        steps = []
        if approach.noise is None:
            steps.append("give replicates or standard errors")
        elif (margin := approach.noise.margin(slope_weights(approach.x))) > TOLERANCE / 4:
            # A slope that is well beyond the tolerance needs no more than that to be seen.
            steps.append(more_trials(margin, max(abs(best.late_slope) / 4, TOLERANCE / 2)))
            if approach.pairable:
                steps.append("add the option --paired")
        if approach.room >= _DECADE:
            far = (
                "by over 12 decades" if distance > _FARTHEST else f"to {approach.beyond(distance)}"
            )
            steps.insert(len(steps) if _is_in_sight(best) else 0, f"extend this grid {far}")
        return ", or ".join(steps)

    @property
    def verdict(self) -> Verdict:
        reason = self.reason
        if self.word == "fails" and self.is_logarithmic:
            reason = f"{reason}, so the bound fails by a logarithm"
        if self.word == "loose" and self.is_logarithmic:
            reason = f"{reason}, so the bound is tight up to {self.logarithm()}"
        return Verdict(self.word, reason, self.advice)


def _distance_to(description: Description, factor: float) -> float:
    """Return how far beyond the grid, in log x, the lower-order terms fade to this factor."""
    left = (_exp(abs(description.unfaded)) - 1) / (factor - 1)
    return math.log(left) / description.decay if left > 1 else 0.0


def _exp(logarithm: float) -> float:
    """Return the exponential, kept within the range of a float."""
    return math.exp(min(max(logarithm, -700), 700))


def _has_settled(description: Description) -> bool:
    """Tell whether a ratio is near its limit. A slow approach could be a log log, or worse."""
    is_slow = 0 < description.decay <= SLOW_DECAY or abs(description.exponent.value) > _LEAST_SLOPE
    return _is_in_sight(description) and not (is_slow and abs(description.late_slope) > TOLERANCE)


def _is_in_sight(description: Description) -> bool:
    return abs(description.unfaded) < math.log(_IN_SIGHT)
