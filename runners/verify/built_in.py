"""What a built-in paper may have beyond a user's: studies, named instances and a table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ...constructions.core.definition import Value
from ...constructions.core.problem import Problem
from ..paper import Paper


class Study(NamedTuple):
    """A statement that no plain sweep tests, with the module that gathers its evidence.

    The module is imported only when the study runs, so that --help starts at once.
    """

    name: str  # PAPER/NAME
    source: str
    statement: str
    formula: str  # mathtext
    module: str  # It defines run(bench), which returns the Evidence.
    constructions: tuple[str, ...] = ()  # those that it runs; empty means any smooth convex one
    other_names: tuple[str, ...] = ()  # aliases for `scolab verify`
    extra: str = ""  # the optional dependencies that it needs, with spaces between
    only_in_full: bool = False  # as it takes minutes


def module_of(package: str, study: str) -> str:
    """Return the module of a paper's package that runs the study with this short name."""
    return f"{package}.{study.replace('-', '_')}"


class NamedInstance(NamedTuple):
    """The paper's name for a construction, or for the direct sum of several."""

    name: str
    parts: tuple[str, ...]
    algorithms: tuple[str, ...]  # those that run unless the user chooses
    alias: str


class SummaryTable(NamedTuple):
    """A paper's table of results, filled in whenever one of the table's claims is verified."""

    claims: frozenset[str]
    module: str  # It defines table1(chapters), which returns the Table.


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BuiltInPaper(Paper):
    """A paper that ships with scolab. It may have studies instead of claims, or beside them."""

    topic: str = ""  # a name under which `scolab verify` runs it with the others on that topic
    studies: tuple[Study, ...] = ()
    instances: tuple[NamedInstance, ...] = ()
    table: SummaryTable | None = None
    # The instances whose risks `scolab ceiling` also measures: a label, a name and parameters.
    beside_ceiling: tuple[tuple[str, str, Mapping[str, Value]], ...] = ()

    _may_have_no_claims = True

    def runs(self, part: Problem) -> bool:
        """Return whether one of the paper's claims or studies may run this construction."""
        return any(claim.construction == part.name for claim in self.claims) or any(
            part.name in study.constructions if study.constructions else part.is_smooth_and_convex
            for study in self.studies
        )
