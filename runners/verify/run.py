"""Run a selection of claims, and write its tables, figures and report."""

from collections.abc import Iterator, Mapping

from ...analysis.figures.canvas import file_of
from ...analysis.fits import TOLERANCE
from ...analysis.reports import exports
from ...analysis.reports.report import report
from ...analysis.reports.scoreboard import (
    AS_EXPECTED,
    Chapter,
    Heading,
    conclusion,
    printed,
    verdicts_table,
)
from ...analysis.verdicts import MEANINGS
from ...analysis.wording import listed, paragraph, table
from .. import catalogue
from ..engine import output
from ..lab import Lab
from ..paper import Study
from ..papers import PAPERS
from ..result import Result
from . import rates
from .bench import Bench
from .selection import Selection, Target

_DPI = 150
_MEANINGS = MEANINGS | {
    "agrees": f"it is within {TOLERANCE} of the predicted value, or the tolerance in its note",
    "holds": "the whole interval is on the side that is claimed",
    "differs": "it is farther from the predicted value than that",
    "matches": "the measurement is within its noise of the exact value",
    "vacuous": "the bound exceeds the largest loss, and so says nothing",
    "unmet": "the instance does not meet this premise",
}


def _chapters(selection: Selection, lab: Lab) -> Iterator[tuple[Target, Chapter]]:
    bench = Bench(lab, selection.seed, selection.full)
    for plan in selection.plans:
        for claim, evidence in rates.evidence_by_claim(plan, lab):
            target = selection.targets[claim]
            yield (
                target,
                Chapter(rates.heading(claim, target.name), evidence, selection.command(target)),
            )
    for study, target in selection.targets.items():
        if isinstance(study, Study):
            yield (
                target,
                Chapter(Heading(*study[:4]), study.run(bench), selection.command(target)),
            )


def _instances(selection: Selection) -> dict[str, Mapping[str, str]]:
    studies = [item for item in selection.targets if isinstance(item, Study)]
    convex = [entry.name for entry in catalogue.LISTED if not entry.problem.sphere]
    names = {name for study in studies for name in study.constructions or convex}
    families = [plan.request.entry.problem for plan in selection.plans]
    families += [entry.problem for entry in catalogue.LISTED if entry.name in names]
    found: dict[str, Mapping[str, str]] = {}
    for family in families:
        if len(family.parts) > 1:
            terms = listed([part.name for part in family.parts])
            found[family.name] = {
                "direct sum": f"{terms}, on separate coordinates; their risks add"
            }
    parts = (part for family in families for part in family.parts)
    return found | {part.name: part.about.formulas for part in parts if part.built_in}


class VerificationResult(Result):
    def __init__(self, selection: Selection, lab: Lab, record: Mapping[str, object]) -> None:
        self._of_claims: dict[str, output.Content] = {}
        self._pictures: dict[str, bytes] = {}
        self.chapters: list[Chapter] = []
        for target, chapter in _chapters(selection, lab.quiet()):
            self.chapters.append(chapter)
            figure = chapter.evidence.figure
            self._pictures[target.name] = file_of(figure, "png", _DPI)
            self._of_claims[f"{target.stem}.png"] = self._pictures[target.name]
            if target.vector:
                self._of_claims[f"{target.stem}.pdf"] = file_of(figure, "pdf")
            self._of_claims[f"{target.stem}.csv"] = output.as_csv(chapter.evidence.numbers)
            lab.progress.update(1 / len(selection.targets))
        self._instances = _instances(selection)
        self._table1 = selection.table.fill(self.chapters) if selection.table else None
        verdicts = {check.verdict for chapter in self.chapters for check in chapter.evidence.checks}
        self._key = {word: meaning for word, meaning in _MEANINGS.items() if word in verdicts}
        self._papers = selection.papers
        several = len({name.partition("/")[0] for name in self._pictures}) > 1
        caveats = [
            f"Of {paper.name}: {paper.caveat}" if several else paper.caveat
            for paper in self._papers
            if paper.caveat
        ]
        self._caveat = " ".join([*caveats, *(f"Not run: {each}." for each in selection.skipped)])
        key = (
            table([[f"{word}:", meaning] for word, meaning in self._key.items()])
            if self._key
            else ""
        )
        blocks = (
            printed(self.chapters),
            key,
            paragraph(self._caveat),
            paragraph(conclusion(self.chapters)),
        )
        super().__init__("\n\n".join(filter(None, blocks)), record)

    @property
    def as_expected(self) -> bool:
        return all(chapter.outcome == AS_EXPECTED for chapter in self.chapters)

    def _files(self) -> dict[str, output.Content]:
        chapters, first_table = self.chapters, self._table1
        cited = " ".join([*(chapter.heading.source for chapter in chapters), str(first_table)])
        cited += "".join(f" {paper.source.cited_as}" for paper in self._papers)
        known = [paper.source for paper in PAPERS] + [s for paper in PAPERS for s in paper.cited]
        sources = [source for source in dict.fromkeys(known) if source.cited_as in cited]
        about = {
            "key": self._key,
            "caveat": self._caveat,
            "sources": sources,
            "instances": self._instances,
            "versions": output.versions(),
        }
        texts = {
            "report.html": report(chapters, self._pictures, first_table, {**about, **self._record}),
            "sources.bib": "\n".join(source.bibtex for source in sources),
        }
        caption = f"{conclusion(chapters)} {self._caveat}"
        tables = {"scoreboard": exports.scoreboard_table(chapters, caption), "table1": first_table}
        for name, each in tables.items():
            if each:
                texts |= {f"{name}.md": exports.markdown(each), f"{name}.tex": exports.latex(each)}
        files = {name: text.encode(errors="replace") for name, text in texts.items()}
        verdicts = {"verdicts.csv": output.as_csv(verdicts_table(chapters))}
        return {**verdicts, **files, **self._of_claims}
