"""What a referee wants first from a verification: what fails, what is loose and what is tight."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..verdicts import INCONCLUSIVE
from ..wording import PROVENANCE, listed, paragraph, sentences_of, table
from .scoreboard import AS_EXPECTED, CONTRADICTED, Chapter, Check

FAILS, LOOSE, TIGHT, HOLDS = "fails", "loose", "tight", "holds"
# A claim has the first of these verdicts that any of its checks has.
_WORDS = {
    FAILS: (FAILS, "unbounded", "differs", "does not reproduce"),
    LOOSE: (LOOSE, "vacuous"),
    TIGHT: (TIGHT,),
}
_TITLES = {
    CONTRADICTED: "Contradicted: a measurement clearly differs from what theory expects",
    INCONCLUSIVE: "Inconclusive: this run could not decide, and contradicts nothing",
    FAILS: "Fails: the instance, as implemented, does not obey the claim",
    LOOSE: "Loose: the bound holds with slack on this instance, and may be tight on another",
    TIGHT: "Tight: on every sweep, the risk over the claimed rate settles at a constant",
}
# The verb for one claim, and for several.
_VERBS = {
    CONTRADICTED: ("is contradicted", "are contradicted"),
    INCONCLUSIVE: ("is inconclusive", "are inconclusive"),
    FAILS: ("fails", "fail"),
    LOOSE: ("is loose", "are loose"),
    TIGHT: ("is tight", "are tight"),
    HOLDS: ("holds", "hold"),
}


class Finding(NamedTuple):
    chapters: Sequence[Chapter]  # those that it is about
    shown: Chapter  # the one whose measurement it quotes
    check: Check
    text: str  # it follows the chapters' names


def verdict_of(chapter: Chapter) -> str:
    if chapter.outcome != AS_EXPECTED:
        return chapter.outcome
    found = {check.verdict for check in chapter.evidence.checks}
    if any(check.axis and check.verdict == HOLDS for check in chapter.evidence.checks):
        found.discard(TIGHT)  # which is said only of a claim that is tight on every sweep
    return next((word for word, words in _WORDS.items() if found.intersection(words)), HOLDS)


def tally(chapter: Chapter) -> str:
    counts = Counter(check.verdict for check in chapter.evidence.checks)
    return ", ".join(f"{count} {word}" for word, count in counts.most_common())


def _up_to(chapter: Chapter) -> str:
    """Return the words that qualify a verdict on a claim which leaves a factor open."""
    bounds = (section.bound for section in chapter.evidence.sections if section.bound)
    return next((bound.allowance for bound in bounds if bound.up_to), "")


def conclusion(chapters: Sequence[Chapter]) -> str:
    """Count the claims by their verdicts, in a sentence."""
    counts = Counter(map(verdict_of, chapters))
    if len(chapters) == 1:
        name, verb = chapters[0].heading.name, _VERBS[verdict_of(chapters[0])][0]
        up_to = _up_to(chapters[0])
        if up_to and verdict_of(chapters[0]) != HOLDS:
            up_to = f" (it is claimed{up_to})"
        return f"{name} {verb}{up_to}, as implemented here."
    parts = [f"{counts[word]} {_VERBS[word][counts[word] > 1]}" for word in _VERBS if counts[word]]
    rule = "as implemented here and each judged by its worst check"
    return f"Of {len(chapters)} claims, {rule}, {listed(parts)}."


def _behind(chapter: Chapter, verdict: str) -> list[Check]:
    """Return the checks that give a claim its verdict."""
    words = _WORDS.get(verdict, ())
    return [c for c in chapter.evidence.checks if c.outcome == verdict or c.verdict in words]


def _departure(check: Check) -> float:
    distance = abs(check.measured.value - check.predicted)
    return (
        -math.inf if math.isnan(distance) else float(f"{distance:.2g}")
    )  # a near tie goes to the first


def _quoted(check: Check) -> str:
    measured = check.shown(check.measured.value, 2)
    said = "no value" if measured == "-" else f"{measured} against {check.prediction}"
    where = ", ".join(filter(None, [check.name, check.algorithm]))
    expected = "" if check.outcome == AS_EXPECTED else f", where {check.expected} was expected"
    return f"{said} ({where}){expected}"


def _explained(check: Check) -> str:
    """Say in a sentence or two which check came out as it did, and why."""
    if not check.reason:
        note = f": {check.note}" if check.note and check.outcome != AS_EXPECTED else ""
        return f"The worst is {_quoted(check)}{note}."
    said = check.reason if check.outcome == AS_EXPECTED else check.remarks
    if check.quantity == "slope" and not math.isnan(check.measured.value):
        return f"The worst is {_quoted(check)}: {said}."
    expected = (
        "" if check.outcome == AS_EXPECTED else f" The expected verdict was {check.expected}."
    )
    return f"For {check.title}, {said}.{expected}"


def _why(chapter: Chapter) -> str:
    """Say what a claim's numbers mean: for a sweep in one sentence, and what follows from that."""
    if not chapter.evidence.sections:
        return chapter.meaning
    first = sentences_of(chapter.meaning)[0]
    remarks = (section.remark for section in chapter.evidence.sections)
    return " ".join(dict.fromkeys(filter(None, [first, *remarks])))


def _caveat(chapters: Sequence[Chapter]) -> str:
    kinds = dict.fromkeys(kind for each in chapters for _, kind in each.evidence.instances)
    phrases = (f"{PROVENANCE[kind].replace('; ', ', and ')}" for kind in kinds)
    return f" Instance{'s' * (len(kinds) > 1)}: {'; '.join(phrases)}." if kinds else ""


def _of_one(chapter: Chapter, verdict: str) -> Iterator[Finding]:
    if checks := _behind(chapter, verdict):
        check, (_, source, statement, _, rate) = max(checks, key=_departure), chapter.heading
        share = f"{len(checks)} of {len(chapter.evidence.checks)} checks"
        text = f"({source}) claims {rate or f'that {statement}'}, and "
        text += f"{_VERBS[verdict][0]} on {share}. {_explained(check)}"
        why = f" {_why(chapter)}" if verdict == FAILS else ""
        yield Finding([chapter], chapter, check, text + why + _caveat([chapter]))


def _of_the_tight(chapters: Sequence[Chapter]) -> Finding:
    pairs = ((each, check) for each in chapters for check in _behind(each, TIGHT))
    shown, check = max(pairs, key=lambda pair: _departure(pair[1]))
    whose = f" {shown.heading.name}'s" if len(chapters) > 1 else ""
    text = f"{_VERBS[TIGHT][bool(whose)]}. The slope farthest from its prediction is{whose} "
    text += f"{_quoted(check)}."
    wider = [each for each in chapters if any(c.verdict == "bounded" for c in each.evidence.checks)]
    if wider:
        text += f" That leaves out the sweeps of {listed([each.heading.name for each in wider])} "
        text += "that span a crossover, on which the ratio is only shown to be bounded."
    return Finding(chapters, shown, check, text + _caveat(chapters))


def findings(chapters: Sequence[Chapter]) -> dict[str, list[Finding]]:
    """Return the findings under their titles, the gravest first."""
    found = {}
    for verdict, title in _TITLES.items():
        own = [chapter for chapter in chapters if verdict_of(chapter) == verdict]
        if own and verdict == TIGHT:
            found[title] = [_of_the_tight(own)]
        elif own:
            found[title] = [finding for chapter in own for finding in _of_one(chapter, verdict)]
    return found


def printed_findings(chapters: Sequence[Chapter], stems: dict[str, str]) -> Iterator[str]:
    """Yield the blocks for the terminal. `stems` has the stem of each claim's figure, by name."""
    papers = {chapter.heading.name.partition("/")[0] for chapter in chapters}
    prefix = f"{papers.pop()}/" if len(papers) == 1 else ""
    for title, own in findings(chapters).items():
        lines = [title]
        for those, shown, _, text in own:
            said = f"{listed([each.heading.name for each in those])} {text}"
            said = f"{said.replace(prefix, '')} See {stems[shown.heading.name]}.png."
            lines.append(paragraph(said, "  * ", "    "))
        yield "\n".join(lines)
    if len(chapters) > 1:
        rows = [
            [
                each.heading.name.removeprefix(prefix),
                each.heading.rate,
                verdict_of(each),
                tally(each),
            ]
            for each in chapters
        ]
        yield table([["claim", "rate", "verdict", "its checks"], *rows])
