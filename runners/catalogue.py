"""Find constructions and claims by the names that users type."""

from typing import NamedTuple

from ..constructions import BUILT_IN
from ..constructions.definition import Construction
from ..errors import match_name
from .cells import ALGORITHMS
from .claims import Claim
from .smooth_sco import CLAIMS, SGD_LEMMAS


class Entry(NamedTuple):
    name: str
    construction: Construction
    algorithms: tuple[str, ...]  # those that run unless the user chooses


def _entries() -> dict[str, Entry]:
    entries = [Entry(name, problem, ALGORITHMS) for name, problem in BUILT_IN.items()]
    entries += [Entry(name, BUILT_IN[of], ("sgd",)) for name, of in SGD_LEMMAS.items()]
    by_name = {entry.name: entry for entry in sorted(entries, key=lambda entry: entry.name)}
    return by_name | {alias_of(entry): entry for entry in by_name.values()}


def alias_of(entry: Entry) -> str:
    return entry.construction.alias + ("_sgd" if entry.name in SGD_LEMMAS else "")


ENTRIES = _entries()


def find(typed: str) -> Entry:
    return ENTRIES[match_name(typed, ENTRIES, "construction")]


def claims_on(construction: Construction) -> list[Claim]:
    return [claim for claim in CLAIMS if claim.construction == construction.name]
