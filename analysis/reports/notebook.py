"""How a result shows itself in a notebook: its conclusion, its figure and a table."""

import base64
from collections.abc import Sequence
from html import escape

import pandas as pd
from matplotlib.figure import Figure

from ..curves import Section
from ..figures.canvas import file_of
from ..wording import in_words
from .summary import SLOPE_COLUMNS, remarks_on, slope_row

_MOST_ROWS = 60


def slopes_of(sections: Sequence[Section]) -> pd.DataFrame:
    """Return the slopes in words, without a first column that is the same throughout."""
    rows = [
        [section.title, in_words(curve.metric), *slope_row(curve), "; ".join(remarks_on(curve))]
        for section in sections
        for curve in section.curves
        if curve.is_reported
    ]
    table = pd.DataFrame(rows, columns=["instance", "of", *SLOPE_COLUMNS, "note"])
    needless = [name for name in ("instance", "of") if table[name].nunique() == 1]
    return table.drop(columns=needless + ["note"] * (not any(table["note"])))


def picture(figure: Figure, description: str) -> str:
    content = base64.b64encode(file_of(figure, "png", dpi=150)).decode()
    size = f"width: {100 * figure.get_figwidth():.0f}px; max-width: 100%"
    return f'<img alt="{escape(description)}" style="{size}" src="data:image/png;base64,{content}">'


def words(text: str) -> str:
    return "".join(f"<p>{escape(block)}</p>" for block in text.split("\n\n") if block)


def grid(table: pd.DataFrame) -> str:
    shown = {"index": False, "border": 0, "na_rep": "", "max_rows": _MOST_ROWS}
    return table.to_html(float_format="{:.4g}".format, **shown)  # type: ignore[call-overload,no-any-return]


def folded(title: str, content: str, unfolded: bool = False) -> str:
    return f"<details{' open' * unfolded}><summary>{escape(title)}</summary>{content}</details>"


def page(*parts: str, summary: str) -> str:
    """Join the parts, in an element where MathJax leaves a user's $ alone."""
    whole = folded("The printed summary", f"<pre>{escape(summary)}</pre>")
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}{whole}</div>'
