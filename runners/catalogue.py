"""Find constructions and claims by the names that users type."""

import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..constructions import BUILT_IN, PLAIN_FILES
from ..constructions.core.construction import Construction
from ..constructions.core.definition import Point
from ..constructions.core.family import STANDARD
from ..constructions.core.problem import Problem
from ..constructions.core.sums import direct_sum
from ..constructions.core.validation import adopt
from ..constructions.networks import RESNETS
from ..constructions.user_code.loading import load
from ..errors import InputError, is_file_name, match_name, normalise_name
from .core.rule import GRADIENT_METHODS
from .paper import Claim
from .papers import CLAIMS, PAPERS
from .verify.built_in import NamedInstance


class Entry(NamedTuple):
    """A construction together with the names and default algorithms that users see."""

    name: str
    problem: Problem
    algorithms: tuple[str, ...] = GRADIENT_METHODS  # those that run unless the user chooses
    alias: str = ""  # a built-in's descriptive name
    summary: str = ""


def _entry(problem: Problem) -> Entry:
    about = problem.about
    algorithms = about.algorithms or GRADIENT_METHODS
    return Entry(problem.name, problem, algorithms, about.alias, about.summary)


def _named(instance: NamedInstance) -> Entry:
    name, parts, algorithms, alias = instance
    if len(parts) == 1:
        summary = f"{parts[0]}, with {' and '.join(algorithms).upper()} as the default algorithm"
        return Entry(name, BUILT_IN[parts[0]], algorithms, alias, summary)
    problem = direct_sum([BUILT_IN[part] for part in parts], name)
    return Entry(name, problem, algorithms, alias, f"the direct sum {'+'.join(parts)}")


def _entries() -> list[Entry]:
    named = (_named(instance) for paper in PAPERS for instance in paper.instances)
    return sorted(
        [*map(_entry, BUILT_IN.values()), *named],
        key=lambda entry: (entry.problem.family is not STANDARD, entry.name.isalpha(), entry.name),
    )


LISTED = _entries()
ENTRIES = {entry.name: entry for entry in LISTED} | {entry.alias: entry for entry in LISTED}


def file_for(typed: str) -> str:
    """Return the path of the plain file in constructions/ with this name, or else the name."""
    files = {normalise_name(name): str(path) for name, path in PLAIN_FILES.items()}
    return typed if normalise_name(typed) in ENTRIES else files.get(normalise_name(typed), typed)


def terms_of(typed: str) -> list[str]:
    """Split a direct sum `a+b` into its terms, keeping any + that is part of a file's path."""
    terms, pending = [], ""
    pieces = typed.split("+")
    for number, piece in enumerate(pieces, start=1):
        pending += piece
        whole = is_file_name(pending) or normalise_name(pending) in ENTRIES
        if whole or number == len(pieces) or not any(map(is_file_name, pieces[number:])):
            terms.append(pending.strip())
            pending = ""
        else:
            pending += "+"
    return terms


def _user_entry(problem: Problem) -> Entry:
    """Make the entry of a user's construction, renamed if a table could take it for a built-in."""
    if normalise_name(problem.name) in ENTRIES:
        problem = replace(problem, name=f"my_{problem.name}")
    return Entry(problem.name, problem)


def _single(given: object) -> Entry:
    if isinstance(given, Construction):
        return _user_entry(adopt(given))
    if not isinstance(given, str | os.PathLike):
        raise InputError(
            f"give a name, a file that ends in .py or a scolab.Construction, not {given!r}."
        )
    typed = file_for(str(os.fspath(given)))
    if is_file_name(typed):
        return _user_entry(load(Path(os.path.expanduser(typed.strip()))))
    if normalise_name(typed) in RESNETS:
        raise InputError(f"only `scolab schedules` trains {typed}. See its --help.")
    if normalise_name(typed) not in ENTRIES and os.path.isfile(f"{typed}.py"):
        raise InputError(f"unknown construction {typed!r}. For your file, write {typed}.py.")
    return ENTRIES[match_name(typed, ENTRIES, "construction")]


def find(given: object) -> Entry:
    """Find a construction from a built-in's name, a file or an object. A list gives their sum."""
    if isinstance(given, str):
        given = terms_of(given)
    terms = [
        _single(each) for each in (given if isinstance(given, list | tuple) and given else [given])
    ]
    if len(terms) == 1:
        return terms[0]
    problem = direct_sum([term.problem for term in terms])
    algorithms = tuple(
        name for name in GRADIENT_METHODS if all(name in term.algorithms for term in terms)
    )
    return Entry(problem.name, problem, algorithms or GRADIENT_METHODS)


def claims_on(problem: Problem) -> list[Claim]:
    """Return the built-in claims whose sweeps are this problem's default ones."""
    named = {name for name, entry in ENTRIES.items() if entry.problem is problem}
    return [claim for claim in CLAIMS if claim.declared and claim.construction in named]


def provenance_of(name: str, p: Point) -> str:
    """Return the provenance for a results row, which has only the construction's name."""
    built_in = all(term in ENTRIES for term in name.split("+"))
    return find(name).problem.provenance(p) if built_in else "user"
