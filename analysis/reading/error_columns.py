"""Find the column that holds the standard errors of another."""

import re
from collections.abc import Collection

import numpy as np

from ...errors import InputError, errors_prefixed, normalise_name
from ...spreadsheets import Sheet
from ..wording import EXCESS
from .own_tables import column_names, is_own

_ERROR = re.compile(
    r"\b(?:std ?err(?:or)?|standard error(?: of the mean)?|s ?e ?m|s ?e)(?: ?\d)?\b"
)
_DEVIATION = re.compile(r"\b(?:std(?: ?dev)?|stdev|sd|standard deviation)\b")
_SUMMARY = re.compile(r"\b(?:count|size|trials|runs|seeds|min|max|median|var)\b")
_COUNT = re.compile(r"\b(?:(?:n|num|number of) )?(?:count|trials)\b")
_FILLERS = {"mean", "avg", "average", "of"}


def _words(name: str) -> str:
    split_at_capitals = re.sub(r"(?<=[a-z]{2})(?=S[ED])", " ", name)  # as in riskSE
    return " ".join(re.findall(r"[^\W_]+", split_at_capitals.lower()))


def _subject(words: str) -> set[str]:
    """Return the words that say what a column measures, without those of its statistic."""
    return set(_DEVIATION.sub("", _ERROR.sub("", words)).split()) - _FILLERS


def _is_deviation(words: str) -> bool:
    return bool(_DEVIATION.search(words)) and not _ERROR.search(words)


def _measured_before(names: list[str], index: int) -> int | None:
    """Return the nearest column on the left, passing over statistics such as a count."""
    others = (k for k in reversed(range(index)) if not _is_deviation(names[k]))
    return next((k for k in others if not _SUMMARY.fullmatch(names[k])), None)


def _is_measured(sheet: Sheet, index: int) -> bool:
    """Tell a measurement, which has fractions and seldom repeats, from a setting or a count."""
    cells = sheet.cells[index]
    if not sheet.holds_numbers(index) or 2 * len(cells.distinct) <= len(cells):
        return False
    return bool(np.any(np.nan_to_num(sheet.numbers(index, skip_words=True)) % 1))


def _guessed(sheet: Sheet, y: int, settings: Collection[int]) -> int | None:
    names = list(map(_words, sheet.names))
    free = [index for index in range(len(names)) if index != y and index not in settings]
    errors = [k for k in free if _ERROR.search(names[k]) and sheet.holds_numbers(k)]
    rivals = [
        index
        for index in free
        if index not in errors
        and not (_is_deviation(names[index]) or _SUMMARY.search(names[index]))
    ]
    subject = {index: _subject(name) for index, name in enumerate(names)}
    doubtful = [k for k in errors if subject[k] and subject[k] == subject[y]]
    if len(doubtful) == 1:
        return doubtful[0]
    # An error column that is named for another column is that column's.
    doubtful = doubtful or [
        index
        for index in errors
        if not subject[index]
        or (
            all(subject[index] != subject[other] for other in rivals)
            and (subject[index] < subject[y] or _measured_before(names, index) == y)
        )
    ]
    if not doubtful:
        return None
    follows = {index: _measured_before(names, index) for index in doubtful}
    beside = [k for k in doubtful if follows[k] == y and subject[k] <= subject[y]]
    if beside and all(before in (y, *rivals) for before in follows.values()):
        return beside[0]
    alone = len(doubtful) == 1 and subject[doubtful[0]] <= subject[y]
    if alone and not any(_is_measured(sheet, index) for index in rivals):
        return doubtful[0]
    offered = " or ".join(f"{index + 1} ({sheet.names[index]!r})" for index in doubtful)
    raise InputError(
        f"column {offered} may hold the standard errors of {sheet.names[y]!r}, or of another "
        "column. Give --stderr with its number, or --stderr none."
    )


def error_column(sheet: Sheet, y: int, typed: str | None, settings: Collection[int]) -> int | None:
    """Return the column of y's standard errors. The `settings` are known to be no measurements."""
    if typed is not None:
        with errors_prefixed("--stderr"):
            return None if normalise_name(typed) == "none" else sheet.find(typed)
    names = column_names(sheet)
    if is_own(sheet) or (names[y] == EXCESS and "gap_stderr" in names):
        offered = [f"{names[y]}_stderr", *(["stderr"] if names[y] == EXCESS else [])]
        return next((names.index(name) for name in offered if name in names), None)
    return _guessed(sheet, y, settings)


def count_column(sheet: Sheet, y: int, used: Collection[int]) -> int | None:
    """Return the column that counts the trials behind y's standard errors, if there is one.

    It is called `count` or `trials`, perhaps with y's name, as pandas' `agg` writes it.
    """
    names = list(map(_words, sheet.names))
    found = [
        index
        for index, name in enumerate(names)
        if index != y
        and index not in used
        and _COUNT.search(name)
        and _subject(_COUNT.sub("", name)) <= _subject(names[y])
        and sheet.holds_numbers(index)
    ]
    # Of several, y's own is the first after it.
    count = min(found, key=lambda index: (index < y, abs(index - y)), default=None)
    if count is not None:
        numbers = sheet.numbers(count, skip_words=True)
        if (wrong := (numbers < 0) | (numbers % 1 > 0)).any():
            cause = "a count of trials must be a whole number. Fix it, or rename the column."
            raise sheet.fault(int(np.argmax(wrong)), count, cause)
    return count


def deviation_remark(sheet: Sheet, y: int, error: int | None) -> str:
    """Warn of a column of standard deviations, which are √trials times the standard errors."""
    names = list(map(_words, sheet.names))
    if error is not None:
        if not _is_deviation(names[error]):
            return ""
        return (
            f"If {sheet.column(error)} holds standard deviations, the intervals are too wide: "
            "divide it by the square root of the number of trials."
        )
    for index, name in enumerate(names):
        if index != y and _is_deviation(name) and _subject(name) <= _subject(names[y]):
            return (
                f"The {sheet.column(index)} is not used, as a standard deviation is no standard "
                "error. If it does hold standard errors, give it with --stderr."
            )
    return ""
