"""Export tables as Markdown and LaTeX, and citations as BibTeX, escaping what users wrote."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from .citations import Citation
from .latex import escaped
from .scoreboard import Chapter

_MARKDOWN = re.compile(r"([\\`*_\[\]<>|$&~#!])")


class Table(NamedTuple):
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]  # one with a single entry is a heading across the table
    widths: Sequence[float]  # of the columns in LaTeX, as shares of the line


def scoreboard_table(chapters: Sequence[Chapter], caption: str) -> Table:
    rows: list[Sequence[str]] = []
    for chapter in chapters:
        rows += [[chapter.title], *(row[:4] for row in chapter.rows)]
    return Table(
        caption, ("Check", "Predicted", "Measured", "Verdict"), rows, (0.4, 0.14, 0.3, 0.16)
    )


def markdown(table: Table) -> str:
    def text(plain: str) -> str:
        return _MARKDOWN.sub(r"\\\1", " ".join(plain.split()))

    def line(row: Sequence[str]) -> str:
        entries = [f"**{text(row[0])}**"] if len(row) == 1 else list(map(text, row))
        return "| " + " | ".join(entries + [""] * (len(table.header) - len(row))) + " |"

    lines = [line(table.header), "|---" * len(table.header) + "|", *map(line, table.rows)]
    return "\n".join([*lines, "", text(table.caption), ""])


def latex(table: Table) -> str:
    def column(share: float) -> str:
        return rf">{{\raggedright\arraybackslash}}p{{\dimexpr{share}\linewidth-2\tabcolsep}}"

    def line(row: Sequence[str]) -> str:
        if len(row) > 1:
            return " & ".join(map(escaped, row)) + r" \\"
        across = rf"\multicolumn{{{len(table.header)}}}{{{column(1)}}}"
        return rf"\addlinespace {across}{{\bfseries {escaped(row[0])}}} \\*"

    lines = [
        r"% Needs \usepackage{array,booktabs,longtable}",
        r"{\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\begin{{longtable}}{{{''.join(map(column, table.widths))}}}",
        rf"\caption{{{escaped(table.caption)}}} \\",
        rf"\toprule {line(table.header)} \midrule \endfirsthead",
        rf"\toprule {line(table.header)} \midrule \endhead",
        *map(line, table.rows),
        r"\bottomrule",
        r"\end{longtable}}",
    ]
    return "\n".join([*lines, ""])


def _bibtex_text(plain: str) -> str:
    """Escape text for BibTeX, which counts even escaped braces, and keep names' accents."""

    def spelt(c: str) -> str:
        if c in "{}":
            return r"\textbraceleft{}" if c == "{" else r"\textbraceright{}"
        return c if c == " " or (c.isalpha() and c < "\u0180") else escaped(c)

    return "".join(map(spelt, " ".join(plain.split())))


def _bibtex_entry(citation: Citation, key: str) -> str:
    arxiv = citation.arxiv
    plain = {
        "author": " and ".join(citation.authors),
        "title": citation.title,
        "year": str(citation.year or ""),
        "eprint": arxiv,
        "archivePrefix": arxiv and "arXiv",
        "note": f"arXiv:{arxiv}" if arxiv else citation.note,
        "booktitle": citation.proceedings,
        "journal": citation.journal,
        "pages": citation.pages,
    }
    fields = {name: _bibtex_text(text) for name, text in plain.items() if text}
    fields["title"] = f"{{{fields['title']}}}"  # so that its capitals are kept
    body = "".join(f"  {name} = {{{text}}},\n" for name, text in fields.items())
    kind = "inproceedings" if citation.proceedings else "article" if citation.journal else "misc"
    return f"@{kind}{{{key},\n{body}}}\n"


def bibtex(citations: Sequence[Citation]) -> str:
    """Return an entry for each citation. A key that was already used gets a number."""
    keys = [each.key.lower() for each in citations]
    entries = []
    for index, each in enumerate(citations):
        earlier = keys[:index].count(keys[index])
        entries.append(_bibtex_entry(each, f"{each.key}-{earlier + 1}" if earlier else each.key))
    return "\n".join(entries)
