"""Write LaTeX: text that stays text, and a figure's environment with its table of slopes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from string import ascii_lowercase
from typing import Any

MINUS_SIGN = re.compile(r"(?<![\w-])-(?=\d)")  # a hyphen that begins a number
_SYMBOL = re.compile(r"(?<![A-Za-z_'’.])[nT](?![A-Za-z_])")
# For these the library's commands need no package. Any other character is shown as its code point.
_NEEDS_NO_PACKAGE = re.compile(
    r"(?![«»ÐÞðþĄąĐđĘęĮįŉŊŋŲų])[\x00-\u017f]|[Α-ωϕϵ–—‖‘’“”†‡•…′⁰-ₜ€ℓ←↑→↓⇒∀∂∃∇∈∑−∘√∝∞≈≠≤≥≪≫⌈⌉⌊⌋]"
)
# The library leaves the first five, which a table's row or the default font would misread.
_ALSO = {"|": "$|$", "[": "{[}", "]": "{]}", "*": "{*}", "`": r"\`{}"}
_ALSO |= {"√": r"$\surd$", "²": "$^2$", "³": "$^3$"}
_ROWS_IN_A_TABLE = 48


class Typeset(str):
    """A string written by scolab, which carries its own LaTeX and so is not escaped."""

    latex: str

    def __new__(cls, text: str, latex: str = "") -> "Typeset":
        made = super().__new__(cls, text)
        made.latex = latex
        return made


@cache
def _encoder() -> Any:
    from pylatexenc import latexencode

    known = latexencode.get_builtin_uni2latex_dict()
    commands = {code: text for code, text in known.items() if _NEEDS_NO_PACKAGE.match(chr(code))}
    commands |= {ord(character): text for character, text in _ALSO.items()}
    return latexencode.UnicodeToLatexEncoder(
        conversion_rules=[
            latexencode.UnicodeToLatexConversionRule(latexencode.RULE_DICT, commands)
        ],
        unknown_char_policy="unihex",
        unknown_char_warning=False,
    )


def escaped(plain: str) -> str:
    if isinstance(plain, Typeset):
        return plain.latex
    plain = re.sub(r'(?<![^\s(])"', "“", plain)
    text = _encoder().unicode_to_latex(
        MINUS_SIGN.sub("−", re.sub(r"[\s\x00-\x1f\x7f]+", " ", plain))
    )
    return re.sub("-(?=-)", "-{}", text)  # or two hyphens would be a dash


def _mixed(text: str, formulas: re.Pattern[str], form: str) -> Typeset:
    plain, found = formulas.split(text), formulas.findall(text)
    pairs = zip(plain, [*map(form.format, found), ""], strict=True)
    return Typeset(
        text, "".join(escaped(words).replace(" = ", "~=~") + formula for words, formula in pairs)
    )


def with_symbols(text: str) -> Typeset:
    """Escape scolab's own words, and set their n and T as mathematics."""
    return _mixed(text, _SYMBOL, "${}$")


def from_mathtext(text: str) -> Typeset:
    """Escape the words of a Matplotlib label, and keep its formulas."""
    if r"\$" in text:  # a user's text, which has none
        return with_symbols(text.replace(r"\$", "$"))
    return _mixed(text, re.compile(r"\$.+?\$"), "{}")


def letters(count: int) -> list[str]:
    return [ascii_lowercase[k % 26] * (1 + k // 26) for k in range(count)]


@dataclass(frozen=True, kw_only=True)
class Caption:
    """All that a figure says in words."""

    name: str = ""  # of what it shows, for its label
    lead: Sequence[str] = ()
    panels: Sequence[str] = ()  # a phrase on each
    notes: Sequence[str] = ()
    origins: str = ""  # the note on where its instances come from, if that is apart from the rest
    slopes: Sequence[Sequence[str]] = ()  # rows of panel, curve, slope, claimed slope and verdict
    slope_notes: Sequence[str] = ()
    spans_columns: bool = False


def _tables(caption: Caption, label: str) -> Iterator[str]:
    header = ["", "Curve", "Slope", "Claim", "Verdict"]
    forms = ["l", r">{\raggedright\arraybackslash}X", "r", "r", "l"]
    used = [k for k in range(5) if any(map(escaped, (row[k] for row in caption.slopes)))]
    lines = [" & ".join(escaped(row[k]) for k in used) + r" \\" for row in caption.slopes]
    said = rf"Log--log slopes of Figure~\ref{{fig:{label}}}, with 95\% intervals."
    for first in range(0, len(lines), _ROWS_IN_A_TABLE):
        notes = () if first else map(escaped, caption.slope_notes)
        yield from (
            "",
            r"\begin{table}[tbp]",
            rf"\caption{{{' '.join([said, *notes])}}}",
            rf"\label{{tab:{label}{f'-{first + 1}' if first else ''}}}",
            r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
            rf"\begin{{tabularx}}{{\ifdim\linewidth>4in 4in\else\linewidth\fi}}"
            f"{{@{{}}{''.join(forms[k] for k in used)}@{{}}}}",
            rf"\toprule {' & '.join(header[k] for k in used)} \\ \midrule",
            *lines[first : first + _ROWS_IN_A_TABLE],
            r"\bottomrule",
            r"\end{tabularx}",
            r"\end{table}",
        )


def figure_environment(stem: str, caption: Caption) -> str:
    """Return a file to \\input, for the figure whose files have this stem."""
    label = "-".join(dict.fromkeys(re.findall("[a-z0-9]+", f"{caption.name} {stem}".lower())))
    phrases = [escaped(phrase) for phrase in caption.panels]
    if len(phrases) > 1:
        lettered = zip(letters(len(phrases)), phrases, strict=True)
        panels = "; ".join(f"({letter})~{phrase}" for letter, phrase in lettered if phrase)
    else:
        panels = "".join(f"It is plotted {each}" if caption.slopes else each for each in phrases)
    table = rf"Table~\ref{{tab:{label}}} has the slopes." if caption.slopes else ""
    sentences = [*map(escaped, caption.lead), panels and f"{panels}.", *map(escaped, caption.notes)]
    kind = "figure*" if caption.spans_columns else "figure"
    lines = [
        rf"% Needs \usepackage{{graphicx,booktabs,tabularx}}, and {stem}.pdf on the \graphicspath.",
        rf"\begin{{{kind}}}[tbp]",
        r"\centering",
        rf"\includegraphics{{{stem}}}",
        "\\caption{" + "\n  ".join(filter(None, [*sentences, table])) + "}",
        rf"\label{{fig:{label}}}",
        rf"\end{{{kind}}}",
        *_tables(caption, label),
    ]
    return "\n".join([*lines, ""])
