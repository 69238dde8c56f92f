"""Run a selection of claims, and write its tables, figures and report."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib import import_module

import pandas as pd
from matplotlib.figure import Figure

from ...analysis.figures.canvas import file_of
from ...analysis.figures.drawings import Drawing
from ...analysis.figures.rates import rates_figure
from ...analysis.fits import TOLERANCE
from ...analysis.reading.saved_claims import SavedClaim, as_drawn, text_of
from ...analysis.reports import exports
from ...analysis.reports.citations import Citation
from ...analysis.reports.findings import (
    HOLDS,
    LOOSE,
    TIGHT,
    conclusion,
    printed_findings,
    verdict_of,
)
from ...analysis.reports.report import report
from ...analysis.reports.scoreboard import (
    AS_EXPECTED,
    Chapter,
    Heading,
    Row,
    printed,
    verdicts_table,
)
from ...analysis.verdicts import MEANINGS
from ...analysis.wording import listed, paragraph, table
from .. import catalogue
from ..engine import output
from ..lab import Lab
from ..paper import Paper
from ..papers import PAPERS
from ..result import Result
from . import rates
from .bench import Bench
from .built_in import Study
from .listings import listings_of
from .selection import Selection, Target

_DPI = 150
_MOST_UNFOLDED = 3
_MEANINGS = MEANINGS | {
    "agrees": f"it is within {TOLERANCE} of the predicted value, or the tolerance in its note",
    "holds": "the measurement is clearly on the side that is claimed",
    "differs": "it is farther from the predicted value than that",
    "matches": "the measurement is within its noise of the exact value",
    "vacuous": "the bound exceeds the largest loss, and so says nothing",
    "unmet": "the instance does not meet this premise",
}


def _chapters(selection: Selection, lab: Lab) -> Iterator[tuple[Target, Chapter]]:
    bench = Bench(lab, selection.seed, selection.full)
    for target in selection.targets.values():
        if target.runs:
            heading, evidence = (
                rates.heading(target.name, target.runs),
                rates.evidence(target.runs, lab),
            )
            yield target, Chapter(heading, evidence, selection.command(target))
    for study, target in selection.targets.items():
        if isinstance(study, Study):
            evidence = import_module(study.module).run(bench)
            yield target, Chapter(Heading(*study[:4]), evidence, selection.command(target))


def _instances(selection: Selection) -> dict[str, Mapping[str, str]]:
    studies = [item for item in selection.targets if isinstance(item, Study)]
    # A study that names no construction runs none that belongs to the papers of a topic.
    smooth = {entry.name for entry in catalogue.LISTED if entry.problem.is_smooth_and_convex}
    smooth -= {claim.construction for paper in PAPERS if paper.topic for claim in paper.claims}
    names = {name for study in studies for name in study.constructions or smooth}
    families = [run.plan.request.entry.problem for run in selection.runs]
    families += [entry.problem for entry in catalogue.LISTED if entry.name in names]
    sums: dict[str, Mapping[str, str]] = {}
    for family in families:
        if len(family.parts) > 1:
            terms = listed([part.name for part in family.parts])
            sums[family.name] = {"direct sum": f"{terms}, on separate coordinates; their risks add"}
    parts = (part for family in families for part in family.parts)
    return sums | {part.name: part.about.formulas for part in parts if part.built_in}


def _citations(papers: list[Paper], text: str) -> list[Citation]:
    """Return the papers' own citations, and those of the others that this text relies on."""
    built_in = [work for paper in PAPERS for work in (paper.reference, *paper.other_references)]
    citations = [paper.reference for paper in papers]
    for paper in papers:
        # A built-in study may cite what another built-in paper does.
        known = built_in if paper in PAPERS else paper.other_references
        citations += (work for work in known if work.cited_as in text)
        # A work that no claim names belongs to the paper as a whole.
        sources = " ".join(claim.bound.source for claim in paper.claims)
        citations += (work for work in paper.other_references if work.cited_as not in sources)
    return list(dict.fromkeys(citations))


class VerificationResult(Result):
    """The outcome of a verification. Printing it shows the findings, and a line for each claim."""

    def __init__(
        self, selection: Selection, lab: Lab, record: Mapping[str, object], verbose: bool
    ) -> None:
        self._targets: list[Target] = []
        self._pictures: dict[str, bytes] = {}
        self._chapters: list[Chapter] = []
        for target, chapter in _chapters(selection, lab.quiet()):
            self._targets.append(target)
            self._chapters.append(chapter)
            lab.progress.update(1 / len(selection.targets))
        self._saved = {
            target.stem: SavedClaim(chapter.evidence.sections, target.shared_figure)
            for target, chapter in zip(self._targets, self._chapters, strict=True)
            if chapter.evidence.sections
        }
        drawn, shared = as_drawn(self._saved), dict[str, tuple[Figure, bytes]]()
        for index, (target, chapter) in enumerate(zip(self._targets, self._chapters, strict=True)):
            if not (name := target.shared_figure):
                self._pictures[target.name] = file_of(chapter.evidence.figure, "png", _DPI)
                continue
            sections = drawn[target.stem]
            if name not in shared:
                figure = rates_figure(sections)
                shared[name] = figure, file_of(figure, "png", _DPI)
            figure, self._pictures[target.name] = shared[name]
            evidence = chapter.evidence._replace(figure=figure, sections=sections)
            self._chapters[index] = replace(chapter, evidence=evidence)
        self._instances, self._listings = _instances(selection), listings_of(selection.runs)
        self._table1: exports.Table | None = None
        if selection.table:
            self._table1 = import_module(selection.table.module).table1(self._chapters)
        verdicts = {
            check.verdict for chapter in self._chapters for check in chapter.evidence.checks
        }
        self._key = {word: meaning for word, meaning in _MEANINGS.items() if word in verdicts}
        self._papers = selection.papers
        several = len({name.partition("/")[0] for name in self._pictures}) > 1
        caveats = [
            f"A caveat on {paper.name}: {paper.caveat}" if several else paper.caveat
            for paper in self._papers
            if paper.caveat
        ]
        caveats += (f"Not run: {each}." for each in selection.skipped)
        unchanged = [r.claim.bound.name for r in selection.runs if not (r.sweep and r.sweep.full)]
        if selection.full and unchanged:
            caveats.append(
                f"Some sweeps of {listed([*dict.fromkeys(unchanged)])} have no wider grid."
            )
        self._caveat = " ".join(caveats)
        super().__init__("\n\n".join(filter(None, self._blocks(verbose))), record)

    def _blocks(self, verbose: bool) -> Iterator[str]:
        chapters = self._chapters
        yield paragraph(f"{conclusion(chapters)} {self._caveat}")
        yield from printed_findings(chapters, {each.name: each.stem for each in self._targets})
        whole = verbose or len(chapters) == 1
        yield printed([each for each in chapters if whole or each.outcome != AS_EXPECTED])
        if whole and self._key:
            yield table([[f"{word}:", meaning] for word, meaning in self._key.items()])
        if self.as_expected:
            yield paragraph(
                "No verdict differs from the one that was predicted for its instance."
                + ("" if whole else " The report has every check, and --verbose prints them.")
            )

    def _repr_html_(self) -> str:
        from ...analysis.reports import notebook

        parts = [notebook.words(f"{conclusion(self._chapters)} {self._caveat}")]
        for chapter in self._chapters:
            rows = pd.DataFrame([row[:4] for row in chapter.rows], columns=Row._fields[:4])
            content = notebook.words(f"{chapter.title}\n\n{chapter.meaning}")
            content += notebook.picture(chapter.evidence.figure, chapter.heading.name)
            title, verdict = chapter.heading.name, verdict_of(chapter)
            unfolded = len(self._chapters) <= _MOST_UNFOLDED or verdict not in (LOOSE, TIGHT, HOLDS)
            parts.append(
                notebook.folded(f"{title}: {verdict}", content + notebook.grid(rows), unfolded)
            )
        return notebook.page(*parts, summary=self.summary)

    @property
    def verdicts(self) -> pd.DataFrame:
        """The table of verdicts.csv, with a row for each check."""
        return verdicts_table(self._chapters)

    @property
    def as_expected(self) -> bool:
        """Whether every verdict is the one that theory expects."""
        return all(chapter.outcome == AS_EXPECTED for chapter in self._chapters)

    def _drawings(self) -> dict[str, Drawing]:
        evidence = (chapter.evidence for chapter in self._chapters)
        return {
            t.stem: e.sections or e.figure for t, e in zip(self._targets, evidence, strict=True)
        }

    def _usual_figures(self) -> dict[str, output.Content]:
        files: dict[str, output.Content] = {}
        for target, chapter in zip(self._targets, self._chapters, strict=True):
            files[f"{target.stem}.png"] = self._pictures[target.name]
            if target.vector:
                files[f"{target.stem}.pdf"] = file_of(chapter.evidence.figure, "pdf")
        return files

    def _tables(self) -> dict[str, output.Content]:
        chapters, first_table = self._chapters, self._table1
        cited = " ".join([*(chapter.heading.source for chapter in chapters), str(first_table)])
        sources = _citations(self._papers, cited)
        about = {
            "key": self._key,
            "caveat": self._caveat,
            "sources": sources,
            "instances": self._instances,
            "listings": self._listings,
            "versions": output.versions(),
        }
        texts = {
            "report.html": report(chapters, self._pictures, first_table, {**about, **self._record}),
            "sources.bib": exports.bibtex(sources),
            output.CLAIMS: text_of(self._saved),
        }
        caption = f"{conclusion(chapters)} {self._caveat}"
        tables = {"scoreboard": exports.scoreboard_table(chapters, caption), "table1": first_table}
        for name, each in tables.items():
            if each:
                texts |= {f"{name}.md": exports.markdown(each), f"{name}.tex": exports.latex(each)}
        files = {name: text.encode(errors="replace") for name, text in texts.items()}
        verdicts = {"verdicts.csv": output.as_csv(self.verdicts)}
        pairs = zip(self._targets, chapters, strict=True)
        numbers = {f"{t.stem}.csv": output.as_csv(c.evidence.numbers) for t, c in pairs}
        return {**verdicts, **files, **numbers}
