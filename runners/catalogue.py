"""Find constructions and claims by the names that users type."""

import os
from pathlib import Path
from typing import NamedTuple

from ..constructions import BUILT_IN
from ..constructions.adoption import adopt
from ..constructions.interface import Construction
from ..constructions.loading import load
from ..constructions.problem import Problem
from ..errors import InputError, match_name, normalise_name
from .algorithms import NAMES
from .claims import Claim
from .smooth_sco import CLAIMS, SGD_LEMMAS


class Entry(NamedTuple):
    name: str
    problem: Problem
    algorithms: tuple[str, ...] = NAMES  # those that run unless the user chooses


def _entries() -> dict[str, Entry]:
    entries = [Entry(name, problem) for name, problem in BUILT_IN.items()]
    entries += [Entry(name, BUILT_IN[of], ("sgd",)) for name, of in SGD_LEMMAS.items()]
    by_name = {entry.name: entry for entry in sorted(entries, key=lambda entry: entry.name)}
    return by_name | {alias_of(entry): entry for entry in by_name.values()}


def alias_of(entry: Entry) -> str:
    assert entry.problem.built_in
    return entry.problem.built_in.alias + ("_sgd" if entry.name in SGD_LEMMAS else "")


ENTRIES = _entries()


def is_file_name(typed: str) -> bool:
    return typed.strip().lower().endswith(".py")


def _users(problem: Problem) -> Entry:
    """A table must never pass a user's construction off as a built-in."""
    if normalise_name(problem.name) in BUILT_IN:
        name = f"my_{problem.name}"
        problem = Problem(problem.construction, name, problem.parameters)
    return Entry(problem.name, problem)


def find(given: object) -> Entry:
    """A built-in by its name, or a user's construction by its file or as an object."""
    if isinstance(given, Construction):
        return _users(adopt(given))
    if not isinstance(given, str | os.PathLike):
        raise InputError(
            f"give a name, a file that ends in .py or a scolab.Construction, not {given!r}."
        )
    typed = str(os.fspath(given))
    if is_file_name(typed):
        return _users(load(Path(os.path.expanduser(typed.strip()))))
    if normalise_name(typed) not in ENTRIES and os.path.isfile(f"{typed}.py"):
        raise InputError(f"unknown construction {typed!r}. For your file, write {typed}.py.")
    return ENTRIES[match_name(typed, ENTRIES, "construction")]


def claims_on(problem: Problem) -> list[Claim]:
    return [claim for claim in CLAIMS if problem.built_in and claim.construction == problem.name]
