"""Select the claims that a verification runs."""

import os
import re
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from ...constructions.core.construction import Construction
from ...constructions.core.validation import checked_name
from ...constructions.user_code.loading import run_file
from ...constructions.user_code.ownership import is_users
from ...constructions.user_code.tracebacks import quoted
from ...errors import (
    InputError,
    errors_prefixed,
    is_file_name,
    match_name,
    normalise_name,
    shell_word,
)
from ...extras import lacking
from .. import catalogue
from ..claims import ScopedBound
from ..paper import Claim, Paper
from ..papers import CLAIMS, PAPER_FILES, PAPERS, STUDIES
from .built_in import Study, SummaryTable
from .planning import Run, run_of_construction, runs_of

_STATEMENTS: tuple[Claim | Study, ...] = (*CLAIMS, *STUDIES)
_KINDS = "Lemma|Theorem|Corollary|Proposition|Example|Figure|Definition"
_TOPICS = dict.fromkeys(paper.topic for paper in PAPERS if paper.topic)
_LISTED_FILES = {normalise_name(name): str(path) for name, path in PAPER_FILES.items()}


class Target(NamedTuple):
    """A target is one claim to verify, with its name and what to type to run it alone."""

    name: str
    typed: str  # empty for a paper that was given from Python
    stem: str  # the stem of its files' names
    runs: Sequence[Run] = ()  # none for a study

    @property
    def shared_figure(self) -> str:
        """A name for the figure that it shares with other claims of its paper, if it does."""
        figure = self.runs[0].claim.figure if self.runs else ""
        return figure and f"{self.name.partition('/')[0]}/{figure}"

    @property
    def vector(self) -> bool:
        """Whether to save its figure as PDF too. A sweep does that for rates."""
        return not self.runs


@dataclass(frozen=True)
class Selection:
    seed: int
    full: bool
    targets: dict[ScopedBound | Study, Target]
    papers: list[Paper]  # those that the targets belong to
    whole: bool  # whether only whole papers were named
    skipped: list[str]  # a sentence for each claim whose optional dependency is missing

    @property
    def runs(self) -> list[Run]:
        return [run for target in self.targets.values() for run in target.runs]

    @property
    def table(self) -> SummaryTable | None:
        """A paper's table of results, if any of the table's claims is selected."""
        names = {target.name for target in self.targets.values()}
        tables = (paper.table for paper in PAPERS if paper.table)
        return next((table for table in tables if table.claims & names), None)

    def command(self, target: Target) -> str:
        if not target.typed:
            return f"scolab.verify(paper, seed={self.seed}{', full=True' if self.full else ''})"
        command = f"scolab verify {shell_word(target.typed)} --seed {self.seed}"
        return f"{command} --full" if self.full else command


def _name(item: Claim | Study) -> str:
    return item.name if isinstance(item, Study) else item.bound.name


def _stem(item: Claim | Study) -> str:
    """Return a claim's short name, prefixed by its paper's if an earlier claim has the same."""
    short = _name(item).partition("/")[2]
    first = next(other for other in _STATEMENTS if _name(other).partition("/")[2] == short)
    return short if first is item else _name(item).replace("/", "-")


def _other_names(item: Claim | Study) -> list[str]:
    """Return a claim's aliases: its paper, short name, cited statements and construction."""
    source = item.source if isinstance(item, Study) else item.bound.source
    cited = re.findall(rf"({_KINDS})s? (\d+(?:\.\d+)?)(?: and (\d+))?", source)
    names = [f"{kind}{number}".lower() for kind, *numbers in cited for number in numbers if number]
    if isinstance(item, Study):
        names += item.other_names
    elif isinstance(item.construction, str) and item.construction in catalogue.ENTRIES:
        names += [item.construction, catalogue.ENTRIES[item.construction].alias]
    return [*_name(item).split("/"), *names]


def _named(typed: str) -> list[Claim | Study]:
    if whole := [
        item for item in _STATEMENTS if normalise_name(_name(item)) == normalise_name(typed)
    ]:
        return whole
    if on_topic := [paper for paper in PAPERS if paper.topic == normalise_name(typed) != ""]:
        return [
            item for item in _STATEMENTS if any(item in (*p.claims, *p.studies) for p in on_topic)
        ]
    paper, _, rest = typed.rpartition("/")
    among = [
        item
        for item in _STATEMENTS
        if normalise_name(paper) in ("", normalise_name(_other_names(item)[0]))
    ]
    short = {name: None for item in among or _STATEMENTS for name in _other_names(item)}
    short |= dict.fromkeys(() if paper else (*PAPER_FILES, *_TOPICS))
    advice = "`scolab list` shows them all."
    name = normalise_name(match_name(rest if among else typed, short, "claim", advice))
    return [item for item in among if name in map(normalise_name, _other_names(item))]


def _names_in(path: Path) -> dict[str, Any]:
    """Run a file, and return what it defines. An invalid claim shows the line that made it."""
    try:
        return run_file(path)[0]
    except InputError as error:
        if not isinstance(cause := error.__cause__, InputError):
            raise
        frames = [f for f in traceback.extract_tb(cause.__traceback__) if is_users(f.filename)]
        # The __init__ of a dataclass passes for a user's code, but is in no file.
        frames = [frame for frame in frames if os.path.isfile(frame.filename)]
        line = quoted(frames[-1].filename, frames[-1].lineno or 0) if frames else ""
        raise InputError(f"{path}: {cause}{line}") from cause


def _paper_in(path: Path) -> Paper | None:
    """Run a file, and return its paper. Return None if it has a construction instead."""
    how = f"`scolab new {'FILE.py' if os.path.lexists(path) else path} --kind paper` writes"
    if not os.path.lexists(path):
        raise InputError(f"there is no file {path}. {how} one.")
    names = _names_in(path)
    papers = {name: value for name, value in names.items() if isinstance(value, Paper)}
    if len(set(papers.values())) > 1 and "paper" not in papers:
        raise InputError(
            f"{path} defines several papers ({', '.join(papers)}). Call the one to verify `paper`."
        )
    if not (papers or any(isinstance(value, Construction) for value in names.values())):
        raise InputError(
            f"{path} defines no paper and no construction. End it with paper = scolab.Paper(...); "
            f"{how} an example."
        )
    return papers.get("paper") or next(iter(papers.values()), None)


def _with_final_name(paper: Paper, file: str) -> Paper:
    """Name the paper of a file or from Python, so that it cannot pass for a built-in."""
    listed = file in _LISTED_FILES.values()  # and so is known by its file's name
    name = checked_name("paper", "" if listed else paper.name, Path(file).stem)
    taken = [*(normalise_name(each.name) for each in PAPERS), *(() if listed else _LISTED_FILES)]
    return replace(paper, name=f"my_{name}" if normalise_name(name) in taken else name)


def _targets_in(
    paper: Paper, file: str, wanted: Sequence[str], seed: int, full: bool
) -> dict[ScopedBound | Study, Target]:
    """Plan the claims with these names, where an empty name stands for all."""
    claims = {claim.name: claim for claim in paper.claims}
    chosen = {match_name(name, claims, "claim") if name else "" for name in wanted}
    path = Path(os.path.expanduser(file)) if file else None
    typed = Path(file).stem if file in _LISTED_FILES.values() else file
    targets: dict[ScopedBound | Study, Target] = {}
    for name, claim in claims.items():
        if chosen & {name, ""}:
            with errors_prefixed(f"claim {name}"):
                runs = runs_of(claim, seed, full, path and path.parent)
            command = typed and f"{typed}/{name}"
            targets[claim] = Target(claim.bound.name, command, f"{paper.name}-{name}", runs)
    return targets


def _source_of(given: object) -> tuple[Paper | str, str] | None:
    """Return the paper or file that is meant, and which claim of it. A built-in's name has none."""
    if isinstance(given, Paper):
        return given, ""
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"give a name, a file that ends in .py or a scolab.Paper, not {given!r}.")
    typed = str(os.fspath(given)).strip()
    whole, _, claim = typed.rpartition("/")
    if is_file_name(whole) and not os.path.isdir(whole):
        return whole, claim
    if normalise_name(whole or claim) in _LISTED_FILES:
        return _LISTED_FILES[normalise_name(whole or claim)], claim if whole else ""
    if len(catalogue.terms_of(typed)) > 1:
        raise InputError(
            "a sum of your own has no claim to verify. Try: scolab sweep --construction "
            f"{shell_word(typed)} --rate 1/n --bound lower"
        )
    return (file, "") if is_file_name(file := catalogue.file_for(typed)) else None


def _built_in(typed: str) -> list[Claim | Study]:
    try:
        return _named(typed)
    except InputError:
        if os.path.isfile(f"{typed}.py"):
            raise InputError(f"unknown claim {typed!r}. For your file, write {typed}.py.") from None
        raise


def _require_distinct(targets: Sequence[Target]) -> None:
    for index, target in enumerate(targets):
        if target.stem.lower() in (other.stem.lower() for other in targets[:index]):
            paper, _, name = target.name.partition("/")
            if target.runs[0].sweep is None:
                raise InputError(f"two constructions are called {name}. Give one another name=.")
            raise InputError(
                f"two claims would write {target.stem}.png. Give {paper} another name=."
            )


def _reason_to_skip(study: Study, full: bool) -> str:
    if study.only_in_full and not full:
        return "takes minutes, and runs only with --full"
    return next(filter(None, map(lacking, study.extra.split())), "")


def select(names: Sequence[object], seed: int = 0, full: bool = False) -> Selection:
    """Select the claims of these names, files and papers. Raise InputError if one could not run."""
    sources: dict[Paper | str, list[str]] = {}
    wanted, skipped = set(() if names else _STATEMENTS), []
    whole = True
    for given in names or PAPER_FILES:
        if located := _source_of(given):
            source, claim = located
            sources.setdefault(source, []).append(claim)
            whole &= not claim
        else:
            wanted.update(_built_in(str(given)))
            whole &= any(given in (paper.name, paper.topic) for paper in PAPERS)
    for study in (study for study in STUDIES if study in wanted):
        if reason := _reason_to_skip(study, full):
            wanted.remove(study)
            skipped.append(f"{study.name} {reason}")
    if not (wanted or sources):
        raise InputError(skipped[0])
    papers: list[Paper] = [paper for paper in PAPERS if wanted & {*paper.claims, *paper.studies}]
    own: dict[ScopedBound | Study, Target] = {}
    for source, claims in sources.items():
        file = source if isinstance(source, str) else ""
        paper = source if isinstance(source, Paper) else _paper_in(Path(os.path.expanduser(file)))
        if paper:
            with errors_prefixed(file or "the paper"):
                papers.append(_with_final_name(paper, file))
                own |= _targets_in(papers[-1], file, claims, seed, full)
            continue
        if any(claims):
            raise InputError(f"{file} has a construction and no paper. Leave out /{max(claims)}.")
        run, whole = run_of_construction(file, seed), False
        name = run.plan.request.entry.name
        own[run.claim] = Target(f"user/{name}", file, f"user-{name}", [run])
    targets: dict[ScopedBound | Study, Target] = {
        item: Target(
            _name(item),
            _name(item),
            _stem(item),
            () if isinstance(item, Study) else runs_of(item, seed, full),
        )
        for item in _STATEMENTS
        if item in wanted
    }
    _require_distinct([*(targets | own).values()])
    return Selection(seed, full, targets | own, papers, whole, skipped)
