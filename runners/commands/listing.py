"""The `scolab list` command."""

import argparse
from collections.abc import Callable, Iterator
from typing import Any

from ...analysis.wording import labelled, listed, paragraph, table
from ...constructions import PLAIN_FILES
from ...constructions.core.problem import Problem
from ...constructions.networks import RESNETS
from ...errors import InputError, is_file_name, normalise_name, shell_word
from .. import catalogue
from ..catalogue import Entry
from ..claims import REGIMES
from ..core import measures, rule
from ..core.plug_ins import Folder
from ..options import DEFAULT_GRID
from ..paper import Claim
from ..papers import CLAIMS, PAPER_FILES, PAPERS, STUDIES
from ..planning.declared import declared_backend
from ..verify.built_in import BuiltInPaper

SUMMARY = "show the papers and their constructions, or one of them in full"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name",
        nargs="?",
        metavar="NAME",
        help="A construction or a paper to show, such as lemma14.",
    )
    about = "Describe every construction, algorithm, metric and claim."
    parser.add_argument("--verbose", action="store_true", help=about)


def _hyperparameters(name: str) -> str:
    names = ", ".join(each.name for each in rule.find_rule(name).parameters)
    return f" Hyperparameters: {names}" if names else ""


def _plug_ins(title: str, folder: Folder[Any], more: Callable[[str], str] = lambda name: "") -> str:
    lines = [title]
    for name in folder.names:
        summary = (folder.module(name).__doc__ or "").partition("\n")[0]
        lines.append(labelled(name, summary + more(name), 21))
    return "\n".join(lines)


def _stated(claim: Claim) -> str:
    options = claim.cases[0].options
    how = (str(options[key]) for key in ("algorithm", "sampling") if key in options)
    under = ", ".join(each if "_" in each or len(each) > 6 else each.upper() for each in how)
    return claim.bound.statement + (under and f", under {under}")


def _by_paper() -> Iterator[list[str]]:
    """Yield each paper's row. A construction stands beside the first paper that runs it."""
    left = {entry.name: entry for entry in catalogue.LISTED}
    for paper in PAPERS:
        named = [claim.construction for claim in paper.claims]
        named += (each.name for each in paper.instances)
        named += (name for study in paper.studies for name in study.constructions)
        claimed = {claim.construction for other in PAPERS for claim in other.claims}
        names = [
            name
            for name in left
            if name in named and (name not in claimed or name in named[: len(paper.claims)])
        ]
        for name in names:
            del left[name]
        yield [paper.name, f"{len(paper.claims) + len(paper.studies):>2}", ", ".join(names) or "-"]
    yield from ([name, "", "see its file, in runners/papers"] for name in PAPER_FILES)
    if left or PLAIN_FILES:
        yield ["(none)", "", ", ".join([*left, *PLAIN_FILES])]


def _overview() -> Iterator[str]:
    rows = [["Paper", "Claims", "Constructions"], *_by_paper()]
    yield "\n".join(
        paragraph(names, f"{paper:<16}{count:<8}", " " * 24) for paper, count, names in rows
    )
    others = {
        "For schedules": RESNETS,
        "Algorithms": rule.FOLDER.names,
        "Metrics": measures.FOLDER.names,
        "Regimes": [f"{regime.name} ({regime.condition})" for regime in REGIMES.values()],
    }
    yield "\n".join(paragraph(", ".join(v), f"{k:<16}", " " * 16) for k, v in others.items())
    topics = listed([*dict.fromkeys(paper.topic for paper in PAPERS if paper.topic)])
    yield paragraph(
        "`scolab list NAME` shows a construction's loss and sweeps, or a paper's claims, and "
        f"--verbose describes everything. `scolab verify NAME` runs a paper, or the topic {topics}."
    )


def _of_paper(paper: BuiltInPaper) -> Iterator[str]:
    yield paragraph(f"{paper.name}: {paper.reference}")
    lines = [labelled(claim.bound.name, _stated(claim), 34) for claim in paper.claims]
    yield "\n".join([*lines, *(labelled(s.name, s.statement, 34) for s in paper.studies)])
    if paper.caveat:
        yield paragraph(paper.caveat)


def _everything() -> Iterator[str]:
    lines = ["Constructions"]
    for entry in catalogue.LISTED:
        names = ", ".join(parameter.name for parameter in entry.problem.parameters)
        text = entry.summary + (f". Parameters: {names}" if names else "")
        lines.append(labelled(f"{entry.name:<10}  {entry.alias}", text, 36))
    lines += (labelled(name, f"constructions/{name}.py", 36) for name in PLAIN_FILES)
    yield "\n".join(lines)
    yield _plug_ins("Algorithms", rule.FOLDER, _hyperparameters)
    yield _plug_ins("Metrics", measures.FOLDER)
    yield "Regimes\n" + table([[regime.name, regime.condition] for regime in REGIMES.values()])
    rows = [[c.bound.name, c.bound.text, c.bound.conditions] for c in CLAIMS if c.declared]
    yield "Claims, on the average iterate's excess risk\n" + table(rows)
    yield "\n".join(
        [
            "Other claims, for `scolab verify`",
            *(labelled(c.bound.name, _stated(c), 30) for c in CLAIMS if not c.declared),
            *(labelled(s.name, s.statement, 30) for s in STUDIES),
            *(
                labelled(name, f"the claims in runners/papers/{name}.py", 30)
                for name in PAPER_FILES
            ),
        ]
    )
    for topic in dict.fromkeys(paper.topic for paper in PAPERS if paper.topic):
        names = listed([paper.name for paper in PAPERS if paper.topic == topic])
        yield paragraph(f"`scolab verify {topic}` runs {names}.")
    yield "`scolab list NAME` shows a construction's loss, start, constants and sweeps."
    yield from (paragraph(f"Of {paper.name}: {paper.caveat}") for paper in PAPERS if paper.caveat)


def _as_typed(formula: str) -> str:
    return shell_word(formula.replace("^", "**"))  # cmd.exe drops a bare ^


def _claim(claim: Claim) -> str:
    bound = claim.bound
    rows = [["sweep", "regime", "grid", "tested toward"]]
    for sweep in claim.sweeps:
        grid = " ".join(f"--{name} {_as_typed(text)}" for name, text in sweep.settings.items())
        assert sweep.regime
        rows.append([sweep.name, sweep.regime.name, grid, f"{sweep.toward} {sweep.axis}"])
    return (
        paragraph(f"Claim {bound.name} ({bound.source}): {bound.statement}.") + "\n" + table(rows)
    )


def _caveat(part: Problem) -> str:
    """Return the caveat of the paper with claims on a construction, or of the first to run it."""
    claiming = (p for p in PAPERS if any(claim.construction == part.name for claim in p.claims))
    return next((p.caveat for p in (*claiming, *(p for p in PAPERS if p.runs(part)))), "")


def _details(entry: Entry) -> Iterator[str]:
    problem = entry.problem
    yield paragraph(f"{entry.name} ({entry.alias}): {entry.summary}.")
    if problem.family.listed_with_its_grid:
        yield labelled("horizon", "τ = ηT; each η, T and n may give a problem of its own", 15)
    for part in problem.parts:
        formulas = part.about.formulas
        title = [part.name] if part is not problem else []
        yield "\n".join([*title, *(labelled(label, text, 15) for label, text in formulas.items())])
    if problem.parameters:
        lines = ["Parameters, for --set"]
        for each in problem.parameters:
            text = f"{each.summary}: {each.range_text}. Default: {each.default_text}"
            lines.append(labelled(each.name, text, 15))
        yield "\n".join(lines)
    yield from map(_claim, catalogue.claims_on(problem))
    if others := [c for c in CLAIMS if not c.declared and c.construction == entry.name]:
        claims = (labelled(claim.bound.name, _stated(claim), 30) for claim in others)
        yield "\n".join([f"Claims, for `scolab verify {entry.name}`", *claims])
    grid = " ".join(f"--{k} {_as_typed(str(v))}" for k, v in problem.construction.grid.items())
    if backend := declared_backend(problem):
        yield paragraph(
            f"These sweeps need --backend {backend}, which a sweep of plain GD takes unless it "
            f"sets its own grid or parameters. On any other back end the default grid is {grid}."
        )
    elif grid and problem.family.listed_with_its_grid:
        yield paragraph(f"The default grid is {grid}.")
    elif problem.family.listed_with_its_grid:
        yield f"A sweep's η is {DEFAULT_GRID['eta']} unless given."
    yield from map(paragraph, filter(None, dict.fromkeys(map(_caveat, problem.parts))))


def run(args: argparse.Namespace) -> int:
    typed = args.name or ""
    if is_file_name(catalogue.file_for(typed)) or "+" in typed:
        raise InputError(f"`list` shows the built-in constructions. Try: scolab check {args.name}")
    papers = [
        p for p in PAPERS if normalise_name(typed) in {normalise_name(p.name), p.topic} - {""}
    ]
    if args.name is None:
        blocks = [*(_everything() if args.verbose else _overview())]
    elif papers and normalise_name(typed) not in catalogue.ENTRIES:
        blocks = [block for paper in papers for block in _of_paper(paper)]
    else:
        blocks = [*_details(catalogue.find(args.name))]
        blocks += (
            paragraph(f"`scolab verify {p.name}` runs the claims of {p.reference}") for p in papers
        )
    print(*blocks, sep="\n\n")
    return 0
