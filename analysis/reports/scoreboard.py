"""A verification's checks: whether each came out as theory expects, and their scoreboard."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from ..curves import Section
from ..means import Estimate
from ..verdicts import INCONCLUSIVE
from ..wording import origins, paragraph, signed, table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AS_EXPECTED, CONTRADICTED = "as expected", "contradicted"
UNKNOWN = Estimate(math.nan, math.nan, math.nan)


@dataclass(frozen=True, kw_only=True)
class Check:
    """One measured quantity, with its prediction and the verdict that theory expects."""

    name: str
    algorithm: str = ""
    quantity: str
    predicted: float
    relation: str = ""  # "≤" or "≥" where `predicted` is a limit
    measured: Estimate
    verdict: str
    expected: str  # alternatives are joined by " or "
    note: str = ""
    reason: str = ""  # for a sweep, what was seen, in a sentence with no full stop
    qualified: bool = False  # whether the note must be read even if the verdict is as expected
    note_gives_reason: bool = False
    # These let a paper's table find the check, and are set only where one does.
    axis: str = ""
    at_fixed_horizon: bool = False
    metric: str = ""
    setting: str = ""

    @property
    def outcome(self) -> str:
        if self.verdict in self.expected.split(" or "):
            return AS_EXPECTED
        # A bound that holds may yet be tight or loose.
        undecided = self.verdict == "holds" and self.expected in ("tight", "loose")
        return INCONCLUSIVE if undecided or self.verdict == INCONCLUSIVE else CONTRADICTED

    @property
    def title(self) -> str:
        return f"{self.algorithm}'s {self.name}" if self.algorithm else self.name

    @property
    def remarks(self) -> str:
        """The reason, and then the note unless that repeats it."""
        if self.note_gives_reason:
            return self.note
        return "; ".join(filter(None, [self.reason, self.note]))

    def shown(self, number: float, digits: int = 3) -> str:
        if math.isnan(number):
            return "-"
        return signed(number, digits) if self.quantity == "slope" else f"{number + 0.0:.4g}"

    @property
    def prediction(self) -> str:
        return f"{self.relation} {self.shown(self.predicted, 2)}".strip()

    @property
    def interval(self) -> str:
        _, low, high = self.measured
        return f"[{self.shown(low)}, {self.shown(high)}]" if high > low else "-"


class Evidence(NamedTuple):
    """The checks of one claim, with the figure and the numbers behind them."""

    checks: Sequence[Check]
    figure: "Figure"
    numbers: pd.DataFrame
    meaning: str  # what the expected verdicts mean
    instances: Sequence[tuple[str, str]] = ()  # the name and provenance of each that was run
    sections: Sequence[Section] = ()  # what the figure shows, if it is that of a sweep


class Heading(NamedTuple):
    name: str
    source: str
    statement: str
    formula: str  # mathtext
    rate: str = ""  # in short, if it claims one

    def __str__(self) -> str:
        return f"{self.name} ({self.source}): {self.statement}"


class Row(NamedTuple):
    """One check on the scoreboard, for all its algorithms."""

    check: str
    predicted: str
    measured: str
    verdict: str
    outcome: str


def _worst(checks: Sequence[Check]) -> str:
    outcomes = {check.outcome for check in checks} or {INCONCLUSIVE}
    return next((each for each in (CONTRADICTED, INCONCLUSIVE) if each in outcomes), AS_EXPECTED)


def _by_algorithm(checks: Sequence[Check], texts: list[str], merge: bool = True) -> str:
    if merge and len(set(texts)) == 1:
        return texts[0]
    return ", ".join(f"{c.algorithm} {text}".strip() for c, text in zip(checks, texts, strict=True))


def _by_row(checks: Sequence[Check]) -> dict[str, list[Check]]:
    """Group the checks of one name, unless their algorithms' labels are too long to share a row."""
    apart = {check.name for check in checks if "," in check.algorithm}
    rows: dict[str, list[Check]] = {}
    for check in checks:
        if check.name in apart:
            rows[f"{check.name}: {check.algorithm}"] = [replace(check, algorithm="")]
        else:
            rows.setdefault(check.name, []).append(check)
    return rows


@dataclass(frozen=True)
class Chapter:
    """One claim's part of a verification report."""

    heading: Heading
    evidence: Evidence
    command: str  # the command that reproduces it

    @property
    def outcome(self) -> str:
        return _worst(self.evidence.checks)

    @property
    def origin(self) -> str:
        """A sentence for each instance, on where it comes from."""
        return origins(self.evidence.instances)

    @property
    def title(self) -> str:
        return f"{self.heading}. {self.origin}".strip()

    @property
    def meaning(self) -> str:
        if self.outcome == AS_EXPECTED:
            return self.evidence.meaning
        titles = [check.title for check in self.evidence.checks if check.outcome == self.outcome]
        which = titles[0] if titles else "anything"
        if len(titles) > 1:
            which += f", and {len(titles) - 1} more of the marked checks"
        if self.outcome == INCONCLUSIVE:
            return f"This run contradicts nothing, but could not decide {which}."
        return f"This run contradicts what was expected of {which}."

    @property
    def rows(self) -> Iterator[Row]:
        for name, checks in _by_row(self.evidence.checks).items():
            verdicts = [
                c.verdict + ("" if c.outcome == AS_EXPECTED else f" (expected {c.expected})")
                for c in checks
            ]
            yield Row(
                name,
                _by_algorithm(checks, [check.prediction for check in checks]),
                _by_algorithm(checks, [c.shown(c.measured.value) for c in checks], merge=False),
                _by_algorithm(checks, verdicts),
                _worst(checks),
            )


def verdicts_table(chapters: Sequence[Chapter]) -> pd.DataFrame:
    """Return a table with a row for every check of every chapter."""
    return pd.DataFrame(
        {
            "claim": chapter.heading.name,
            "source": chapter.heading.source,
            "statement": chapter.heading.statement,
            "check": check.name,
            **{key: getattr(check, key) for key in ("algorithm", "quantity", "predicted")},
            **dict(zip(("measured", "low", "high"), check.measured, strict=True)),
            **{key: getattr(check, key) for key in ("verdict", "expected", "outcome", "note")},
            "instance": chapter.origin,
            "reason": check.reason,
        }
        for chapter in chapters
        for check in chapter.evidence.checks
    )


def printed(chapters: Sequence[Chapter]) -> str:
    """Format the scoreboard for the terminal."""
    blocks = []
    for chapter in chapters:
        rows = [["", "check", "predicted", "measured", "verdict"]]
        rows += [["" if row.outcome == AS_EXPECTED else "!!", *row[:4]] for row in chapter.rows]
        notes = [
            paragraph(f"{check.name}, {check.algorithm}: {check.remarks}.", "  * ", "    ")
            for check in chapter.evidence.checks
            if check.reason or (check.note and (check.outcome != AS_EXPECTED or check.qualified))
        ]
        blocks.append("\n".join([paragraph(chapter.title), table(rows, ""), *notes]))
    return "\n\n".join(blocks)
