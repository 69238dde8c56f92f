"""Examples in two classes: scikit-learn's digits, or a user's table, LIBSVM or NPZ file."""

import hashlib
import io
import zipfile
import zlib
from collections import Counter
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError, errors_prefixed, match_name, normalise_name
from ...spreadsheets import (
    LARGEST_FILE,
    Sheet,
    decoded,
    file_content,
    has_own_format,
    is_missing,
    is_number,
    read_table,
)
from ...spreadsheets.cells import value_of
from ..core.definition import Vector
from .id_columns import NEARLY_ALL, is_identifier, is_named_id
from .libsvm import is_libsvm, read_libsvm

DIGITS = "digits"
GUESSED = "guess"
_LABEL_NAMES = ("label", "labels", "class", "target", "y")
_NO_FEATURES = (
    "it has labels and no features. Add a column of numbers, or give --set id=none if one was "
    "taken for an ID."
)


class DataFile(str):
    """A file's name, which carries its content to wherever a point is sent."""

    content: bytes
    digest: str

    @classmethod
    def read(cls, name: str) -> "DataFile":
        return _file_with(name, file_content(name))

    def __hash__(self) -> int:
        return str.__hash__(self)

    def __eq__(self, other: object) -> bool:
        same_content = not isinstance(other, DataFile) or self.digest == other.digest
        return same_content and str(self) == other


@lru_cache(maxsize=4)
def _file_with(name: str, content: bytes) -> DataFile:
    made = DataFile(name)
    made.content, made.digest = content, hashlib.sha256(content).hexdigest()
    return made


class Examples(NamedTuple):
    x: Vector
    y: Vector
    about: str  # which labels these are, and which columns were left out


def _labelled(x: Vector, labels: list[Any], name: str, locations: list[str]) -> Examples:
    """Build the examples, mapping the two classes in sorted order to −1 and +1."""
    classes = [label for label, _ in Counter(labels).most_common()]
    if len(classes) > 2:
        raise InputError(
            f"{locations[labels.index(classes[2])]}: {classes[2]!r} is a third class, beside "
            f"{classes[0]!r} and {classes[1]!r}. Keep two classes, or name other labels with "
            "--set label=NAME."
        )
    if len(classes) < 2:
        raise InputError(f"every label is {classes[0]!r}. Give examples of two classes.")
    low, high = sorted(classes)
    about = f"the labels are {name}, {low!r} against {high!r}"
    return Examples(x, np.array([1.0 if label == high else -1.0 for label in labels]), about)


def _tidy(number: float) -> float:
    return int(number) if float(number).is_integer() else float(number)


def _label_column(sheet: Sheet, label: str) -> int:
    if label != GUESSED:
        return sheet.find(label)
    names = [normalise_name(name) for name in sheet.names]
    two_valued = [
        index
        for index, cells in enumerate(sheet.columns)
        if len({cell.casefold() for cell in cells}) == 2
    ]
    named = [names.index(name) for name in _LABEL_NAMES if name in names]
    # `y` may as well be a coordinate.
    named = [index for index in named if names[index] != "y" or index in two_valued]
    if not named and len(two_valued) > 1:
        offered = ", ".join(sheet.names[index] for index in two_valued[-8:])
        raise InputError(f"any of {offered} could be the labels. Name one with --set label=NAME.")
    words = [index for index, cells in enumerate(sheet.columns) if not any(map(is_number, cells))]
    return (named or two_valued or words[-1:] or [len(names) - 1])[0]


def _id_columns(sheet: Sheet, target: int, typed: str) -> list[int]:
    if normalise_name(typed) == "none":
        return []
    if typed != GUESSED:
        with errors_prefixed("--set id"):
            found = list(map(sheet.find, [typed] if typed in sheet.names else typed.split("+")))
            if target in found:
                raise InputError(f"{sheet.column(target)} holds the labels. Name another column.")
        return found
    found = []
    for index, cells in enumerate(sheet.columns):
        name = sheet.header[index] if sheet.header else None
        if index == target:
            continue
        if is_named_id(name):
            found.append(index)
            continue
        values = sheet.numbers(index) if sheet.holds_numbers(index) else cells
        if is_identifier(name, values, index + 1):
            found.append(index)
    return found


def _without_ids(found: Examples, columns: list[str], typed: str) -> Examples:
    """Say which columns were left out, and how to keep those that were guessed."""
    if not columns:
        return found
    keep = " (--set id=none keeps every column)" if typed == GUESSED else ""
    return found._replace(about=f"{found.about}. Left out as an ID: {', '.join(columns)}{keep}")


def _from_libsvm(text: str, label: str, ids: str) -> Examples:
    if label != GUESSED:
        raise InputError("a LIBSVM file has its labels first. Leave out --set label.")
    x, cells, lines = read_libsvm(text)
    values = [value_of(cell, ".") for cell in cells]
    labels: list[Any] = [_tidy(value) for value in values if value is not None]
    if len(labels) < len(cells):
        labels = [cell.casefold() for cell in cells]
    return _of_matrix(x, labels, "each row's first entry", [f"row {line}" for line in lines], ids)


def _of_matrix(x: Vector, labels: list[Any], name: str, locations: list[str], ids: str) -> Examples:
    """Label the rows of an array whose columns have no names, and leave out its IDs."""
    numbers = range(1, x.shape[1] + 1)
    if ids == GUESSED:
        whole = np.flatnonzero(
            ~(x % 1).any(axis=0) & (np.ptp(x, axis=0) >= NEARLY_ALL * len(x) - 1)
        )
        dropped = [int(k) + 1 for k in whole if is_identifier(None, x[:, k], int(k) + 1)]
    else:
        typed = [] if normalise_name(ids) == "none" else ids.split("+")
        if not all(each.strip().isdecimal() and int(each) in numbers for each in typed):
            raise InputError(f"--set id takes none, or a column's number from 1 to {len(numbers)}.")
        dropped = sorted(set(map(int, typed)))
    if len(dropped) == len(numbers):
        raise InputError(_NO_FEATURES)
    features = np.delete(x, [number - 1 for number in dropped], axis=1) if dropped else x
    found = _labelled(features, labels, name, locations)
    return _without_ids(found, [f"column {number}" for number in dropped], ids)


def _from_table(sheet: Sheet, label: str, ids: str) -> Examples:
    target = _label_column(sheet, label)
    dropped = _id_columns(sheet, target, ids)
    features = [index for index in range(len(sheet.columns)) if index not in (target, *dropped)]
    if not features:
        raise InputError(_NO_FEATURES)
    x = np.column_stack([sheet.numbers(index) for index in features])
    cells = sheet.columns[target]
    absent = np.column_stack([~np.isfinite(x), [is_missing(c) and c != "-" for c in cells]])
    if absent.any():
        row, position = np.argwhere(absent)[0]
        cause = "the value is missing or not finite. Fill it in, or drop that row."
        raise sheet.fault(row, [*features, target][position], cause)
    labels: list[Any] = [cell.casefold() for cell in cells]
    if all(map(is_number, set(cells))):
        labels = list(map(_tidy, sheet.numbers(target)))
    column = sheet.column(target)
    found = _labelled(x, labels, column, [f"row {line}, {column}" for line in sheet.lines])
    return _without_ids(found, list(map(sheet.column, dropped)), ids)


def npz_arrays(content: bytes) -> dict[str, NDArray[Any]]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > 4 * LARGEST_FILE:
                raise InputError("it is too large once unpacked. Keep fewer rows.")
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            return {name: np.asarray(arrays[name]) for name in arrays}
    except InputError:
        raise
    except (ValueError, OSError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(
            "it is damaged, or is not an NPZ file of plain arrays. Save it with np.savez(file, "
            "x=x, y=y), and text labels as y.astype(str)."
        ) from None


def _from_arrays(content: bytes, label: str, ids: str) -> Examples:
    arrays = npz_arrays(content)
    lists = [name for name, a in arrays.items() if a.ndim and a.size == len(a)]
    targets = [name for name in lists if name.lower() in _LABEL_NAMES] or lists
    if label != GUESSED:
        targets = [match_name(label, lists, "array of labels")]
    others = [name for name, a in arrays.items() if name not in targets and a.ndim]
    tables = [name for name in others if name.lower() in ("x", "data", "features")] or others
    if len(targets) != 1 or len(tables) != 1:
        raise InputError(
            f"it holds {', '.join(arrays) or 'nothing'}, and needs one array of examples and one "
            "of labels. Save it with np.savez(file, x=x, y=y)."
        )
    x, y = arrays[tables[0]], arrays[targets[0]].ravel()
    if x.dtype.kind not in "biuf" or len(x) != len(y) or not x.size:
        raise InputError(
            f"{tables[0]} must hold numbers, in a row for each of the {len(y)} labels. It has "
            f"shape {x.shape} and type {x.dtype}."
        )
    x = x.reshape(len(x), -1).astype(np.float64)
    absent = ~np.isfinite(x).all(axis=1) | (np.isnan(y) if y.dtype.kind == "f" else False)
    if absent.any():
        raise InputError(
            f"row {np.argmax(absent)}, counted from 0, has a value that is missing or not finite. "
            "Fill it in, or drop that row."
        )
    locations = [f"row {row}, counted from 0" for row in range(len(y))]
    return _of_matrix(x, y.tolist(), f"the array {targets[0]}", locations, ids)


def _from_file(data: DataFile, label: str, ids: str, separator: str) -> Examples:
    if data.lower().endswith(".npz"):
        return _from_arrays(data.content, label, ids)
    if (
        separator == GUESSED
        and not has_own_format(data)
        and is_libsvm(text := decoded(data.content))
    ):
        return _from_libsvm(text, label, ids)
    given, wanted = None if separator == GUESSED else separator, (label, ids, *_LABEL_NAMES)
    return _from_table(
        read_table(data, data.content, given, wanted, "--set separator="), label, ids
    )


def _on_the_sphere(x: Vector) -> Vector:
    x = x - x.mean(axis=0)
    norms = np.linalg.norm(x, axis=1, keepdims=True)
    return np.asarray(x / np.where(norms > 0, norms, 1))


@lru_cache(maxsize=4)
def examples(data: str, label: str, ids: str = GUESSED, separator: str = GUESSED) -> Examples:
    """Load a dataset as centred features of unit norm, with labels ±1."""
    if not isinstance(data, DataFile):
        from sklearn.datasets import load_digits

        pixels, digits = load_digits(return_X_y=True)
        signs = np.where(digits >= 5, 1.0, -1.0)
        return Examples(_on_the_sphere(pixels), signs, "the labels are 0 to 4 against 5 to 9")
    with errors_prefixed(data):
        x, y, about = _from_file(data, label, ids, separator)
    # Unlike pixels, a table's columns have units of their own.
    x = x / np.maximum(np.abs(x).max(axis=0), 1e-300)
    spread = x.std(axis=0)
    return Examples(_on_the_sphere(x / np.where(spread > 1e-14, spread, np.inf)), y, about)
