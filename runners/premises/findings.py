"""The types that report the test of one premise."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...constructions.core.definition import Vector

HOLDS, FAILS, UNCLAIMED, UNTESTED = "holds", "fails", "not claimed", "not tested"


class Probe(NamedTuple):
    """A point w and a sample z at which a premise is tested, with their origin in words."""

    w: Vector
    z: Any
    origin: str


@dataclass(frozen=True)
class Finding:
    """The verdict on one premise, with what was claimed and what was measured."""

    premise: str
    verdict: str
    found: str  # in words
    claimed: float | bool | None = None
    measured: float | bool = math.nan
    probe: Probe | None = None
    other_w: Vector | None = None  # the second point of a counterexample that needs two


def upheld(premise: str, found: str) -> Finding:
    """Report that a premise which is always claimed passed its test."""
    return Finding(premise, HOLDS, found, True, True)


def refuted(premise: str, found: str, probe: Probe, other_w: Vector | None = None) -> Finding:
    """Report a counterexample to a premise which is always claimed."""
    return Finding(premise, FAILS, found, True, False, probe, other_w)


def judged(claimed: object, violated: bool) -> str:
    """Return the verdict on a claim, which is None if the construction does not make it."""
    return UNCLAIMED if claimed is None else FAILS if violated else HOLDS


def judged_property(claimed: bool | None, counterexample: bool) -> str:
    """Judge a yes-or-no claim. Finding no counterexample cannot refute a claim that one exists."""
    if claimed is None or claimed:
        return judged(claimed, counterexample)
    return HOLDS if counterexample else UNTESTED
