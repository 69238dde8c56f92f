"""Select the claims that a verification runs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...analysis.bounds import FEWEST_POINTS
from ...errors import InputError, is_file_name, match_name, normalise_name, shell_word
from ...extras import lacking
from .. import catalogue
from ..cells import pieces_of
from ..claims import CheckedClaim
from ..paper import Paper, Study, SummaryTable
from ..papers import CLAIMS, PAPERS, STUDIES
from ..planning.plan import Plan
from ..planning.planner import make_plan
from ..planning.request import request_from

_EVERY: tuple[CheckedClaim | Study, ...] = (*CLAIMS, *STUDIES)
_KINDS = "Lemma|Theorem|Corollary|Proposition|Example|Figure|Definition"


class Target(NamedTuple):
    """A target is one claim to verify, with its name and what to type to run it alone."""

    name: str
    typed: str
    stem: str  # the stem of its files' names
    vector: bool = False  # whether to save its figure as PDF too; a sweep does that for rates


@dataclass(frozen=True)
class Selection:
    seed: int
    full: bool
    targets: dict[CheckedClaim | Study, Target]
    plans: list[Plan]
    skipped: list[str]  # a sentence for each claim whose optional dependency is missing

    @property
    def papers(self) -> list[Paper]:
        names = {target.name.partition("/")[0] for target in self.targets.values()}
        return [paper for paper in PAPERS if paper.name in names]

    @property
    def table(self) -> SummaryTable | None:
        """A paper's table of results, if any of the table's claims is selected."""
        names = {target.name for target in self.targets.values()}
        return next((p.table for p in self.papers if p.table and p.table.claims & names), None)

    def command(self, target: Target) -> str:
        command = f"scolab verify {shell_word(target.typed)} --seed {self.seed}"
        return f"{command} --full" if self.full else command


def _name(item: CheckedClaim | Study) -> str:
    return item.name if isinstance(item, Study) else item.bound.name


def _stem(item: CheckedClaim | Study) -> str:
    """Return a claim's short name, prefixed by its paper's if an earlier claim has the same."""
    short = _name(item).partition("/")[2]
    first = next(other for other in _EVERY if _name(other).partition("/")[2] == short)
    return short if first is item else _name(item).replace("/", "-")


def _other_names(item: CheckedClaim | Study) -> list[str]:
    """Return a claim's aliases: its paper, short name, cited statements and construction."""
    source = item.source if isinstance(item, Study) else item.bound.source
    cited = re.findall(rf"({_KINDS})s? (\d+)(?: and (\d+))?", source)
    names = [f"{kind}{number}".lower() for kind, *numbers in cited for number in numbers if number]
    if isinstance(item, CheckedClaim):
        names += [item.construction, catalogue.ENTRIES[item.construction].alias]
    else:
        names += item.other_names
    return [*_name(item).split("/"), *names]


def _named(typed: str) -> list[CheckedClaim | Study]:
    if whole := [item for item in _EVERY if normalise_name(_name(item)) == normalise_name(typed)]:
        return whole
    paper, _, rest = typed.rpartition("/")
    among = [
        item
        for item in _EVERY
        if normalise_name(paper) in ("", normalise_name(_other_names(item)[0]))
    ]
    short = {name: None for item in among or _EVERY for name in _other_names(item)}
    try:
        name = normalise_name(match_name(rest if among else typed, short, "claim"))
    except InputError as error:
        raise InputError(
            f"{str(error).partition(' Choose from')[0]} `scolab list` shows them all."
        ) from None
    return [item for item in among if name in map(normalise_name, _other_names(item))]


def _users_plan(file: str, seed: int) -> Plan:
    request = request_from({"construction": file, "seed": seed})
    if request.own_claim is None:
        raise InputError(
            f'{file} claims no rate. Give it claim=scolab.ClaimedRate("1/n", bound="lower").'
        )
    plan = make_plan(request)
    if max(len(line.cells) for group in plan.groups for line in group.lines) < FEWEST_POINTS:
        raise InputError(
            f"{file}'s grid is too short to fit. Give it a list of {FEWEST_POINTS} values or more."
        )
    request.backend.prepare(pieces_of(plan.cells))
    return plan


def select(names: Sequence[str], seed: int = 0, full: bool = False) -> Selection:
    """Select the claims with these names. Raise InputError for anything that could not run."""
    for name in names:
        if len(catalogue.terms_of(name)) > 1:
            raise InputError(
                "a sum of your own has no claim to verify. Try: scolab sweep --construction "
                f"{shell_word(name)} --rate 1/n --bound lower"
            )
    names = list(map(catalogue.file_for, names))
    files = list(dict.fromkeys(filter(is_file_name, names)))
    wanted = {item for name in names if name not in files for item in _named(name)}
    wanted, skipped = wanted if names else set(_EVERY), []
    for study in STUDIES:
        if study in wanted and study.extra and (fix := lacking(study.extra)):
            wanted.remove(study)
            skipped.append(f"{study.name} {fix}")
    if not (wanted or files):
        raise InputError(skipped[0])
    targets = {
        item: Target(_name(item), _name(item), _stem(item), isinstance(item, Study))
        for item in _EVERY
        if item in wanted
    }
    claims = [claim for claim in CLAIMS if claim in wanted]
    plans = []
    for construction in dict.fromkeys(claim.construction for claim in claims):
        request = request_from({"construction": construction, "seed": seed})
        only = tuple(claim for claim in claims if claim.construction == construction)
        plans.append(make_plan(replace(request, only=only, full=full)))
    for file in files:
        plans.append(plan := _users_plan(file, seed))
        target = Target(f"user/{plan.request.entry.name}", file, f"user-{plan.request.entry.name}")
        if target.name.lower() in (other.name.lower() for other in targets.values()):
            raise InputError(
                f"two constructions are called {plan.request.entry.name}. Give one another name=."
            )
        assert plan.request.own_claim
        targets[plan.request.own_claim] = target
    return Selection(seed, full, targets, plans, skipped)
