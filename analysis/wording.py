"""The words and tables that the summary, the figure and the listing share."""

import json
import math
import re
import textwrap
from collections.abc import Collection, Iterable, Sequence

PROVENANCE = {
    "reconstructed": "reconstructed from the paper's prose",
    "own": "scolab's own, and not the paper's; not peer-reviewed",
    "paper": "as the paper states it",
    "printed": "printed in a paper",
    "restated": "known only as another paper restates it, and as printed there",
    "restated_variant": "known only as another paper restates it, and in part scolab's own variant",
    "variant": "scolab's own variant of a paper's instance; not peer-reviewed",
    "illustration": "scolab's own, made to meet the paper's assumptions",
    "table": "a table from elsewhere",
    "user": "a user's own construction",
}
# What a reader must know of a verdict, by provenance. An earlier caveat covers the later ones.
CAVEATS = {
    "reconstructed": "The paper's losses and rates are reconstructed from its prose, and have not "
    "been compared with its printed equations. A verdict is about the instance as implemented "
    "here.",
    "own": "A paper's rate is tested as scolab restates it, which may differ from the printed one. "
    "A verdict is about the instance as implemented here.",
    **dict.fromkeys(
        ("restated", "restated_variant"),
        "The original paper was not read, so its instance and claim may differ from their "
        "restatement. A verdict is about the instance as implemented here.",
    ),
    "variant": "A verdict is about scolab's variant, and not about the paper's own instance.",
}
SPECTRAL = "Spectral back end: each trial's output comes from an eigendecomposition."
OWN_PROBLEM = "An instance that depends on η, T or n is a different problem at each point."
T_INTERVALS = "95% intervals by Student's t"
WIDTH = 100
MOST_ROWS = 16  # of a printed table, so that a summary fits on a screen
EXCESS = "excess_risk"
BEYOND_BALL = "minimiser_beyond_ball"  # a column of the cells that have a radius
HYPERPARAMETERS = "hyperparameters"  # a column of the cells whose algorithm has any
QUANTILE = "_quantile_"  # joins a metric's name and a level, in the name of a column
SKEWNESS = "skewness"  # ends the name of the column that holds a metric's skewness
PAIRED = "paired"  # a column of the cells that share their training sets along a sweep
AT_EDGE = "at_edge"  # a column with the searched settings that were found at an end of their range
SEARCH_AT_EDGE = "the search ended at the edge of its range"
SYMBOLS = {"eta": "η", "steps": "T", "horizon": "ηT"}
CLEAR_OF_NOISE = 3  # standard errors
_METRICS = {"gap": "generalization gap", "norm": "weight norm"}
_METRICS |= {f"{end}_rho": f"{end} ρ" for end in ("least", "largest")}


def without_quantile(column: str) -> str:
    return column.partition(QUANTILE)[0]


def is_optimum(column: str) -> bool:
    """Tell whether a column holds a setting that a search found."""
    return column.startswith(("best_", "worst_"))


def in_words(metric: str) -> str:
    if QUANTILE in metric:
        return (
            f"{metric.rpartition(QUANTILE)[2]} quantile of the {in_words(without_quantile(metric))}"
        )
    if is_optimum(metric):
        aim, _, setting = metric.partition("_")
        return f"{aim} {SYMBOLS.get(setting, setting)}"
    return _METRICS.get(metric, metric.replace("_", " "))


def common_provenance(provenances: Iterable[str]) -> str:
    """Return the provenance of several instances together. A mixture is in no paper."""
    first, *others = kinds = set(provenances)
    return "variant" if kinds == {"printed", "variant"} else "own" if others else first


def origins(instances: Iterable[tuple[str, str]]) -> str:
    """Say where each instance comes from, given its name and provenance."""
    names: dict[str, dict[str, None]] = {}
    for name, provenance in instances:
        names.setdefault(provenance, {})[name] = None
    return " ".join(
        f"Instance{'s' * (len(own) > 1)} {'; '.join(own)}: {PROVENANCE[provenance]}."
        for provenance, own in names.items()
    )


def caveats(provenances: Collection[str]) -> str:
    """Return what a reader must know of verdicts on instances with these provenances."""
    return next((f"{OWN_PROBLEM} {CAVEATS[each]}" for each in CAVEATS if each in provenances), "")


def algorithm_label(name: str, params_json: str, iterate: str) -> str:
    """Return a cell's label from the three columns of a results table that say how it ran."""
    params = {
        k: f"{v:g}" if isinstance(v, float) else v for k, v in json.loads(params_json).items()
    }
    kind = "Nesterov" if params.get("momentum_kind") == "nesterov" else "heavy ball"
    forms = {
        "batch": "batch {}",
        "sampling": "{}",
        "schedule": "schedule {}",
        "step_kind": "{} step",
        "momentum": kind + " {}",
        "radius": "radius {}",
        "suffix": "suffix {}",
    }
    parts = [form.format(params[part]) for part, form in forms.items() if part in params]
    parts += [
        f"{name} {value}" for name, value in params.items() if name not in (*forms, "momentum_kind")
    ]
    last = ["last iterate"] if iterate == "last" else []
    return ", ".join([name.upper().replace("_", "-"), *parts, *last]).replace("_", " ")


def paragraph(text: str, indent: str = "", hanging: str | None = None) -> str:
    rest = indent if hanging is None else hanging
    return textwrap.fill(
        text, WIDTH, initial_indent=indent, subsequent_indent=rest, break_on_hyphens=False
    )


def labelled(label: str, text: str, width: int) -> str:
    return paragraph(text, f"  {label:<{width}}  ", " " * (width + 4))


def table(rows: Sequence[Sequence[str]], indent: str = "  ") -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join(indent + line for line in lines)


def capped_table(rows: Sequence[Sequence[str]], file: str, most: int = MOST_ROWS) -> str:
    """Format a table of at most so many rows below its header, and point to `file` for the rest."""
    more = len(rows) - 1 - most
    return table(rows[: most + 1]) + (f"\n  … and {more} more in {file}" if more > 0 else "")


def params_in_words(params_json: str) -> str:
    params = json.loads(params_json).items()
    return "".join(f", {k} = {format(v, '.6g') if isinstance(v, float) else v}" for k, v in params)


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.{1 if seconds < 10 * length else 0}f} {unit}"
    return f"{seconds:.{0 if seconds >= 10 else 1}f} s"


def at(subject: str, fixed: str) -> str:
    """Add to a phrase what is held fixed, if anything is."""
    return f"{subject} at {fixed}" if fixed else subject


def listed(items: Sequence[str]) -> str:
    """Join items as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def sentences_of(text: str) -> list[str]:
    """Break prose into sentences, so that a caption can be shortened or spared a repetition."""
    return re.split(r"(?<=\.) (?=[A-Z])", text)


def signed(number: float, digits: int = 3) -> str:
    """Format a number with its sign, and never as minus zero."""
    return f"{round(number, digits) + 0.0:+.{digits}f}"


def rounded(value: float, digits: int) -> str:
    """Write a positive number to so many significant digits, as 710, 0.03 or 2e8."""
    value = float(f"{value:.{digits}g}")
    text = f"{value:.0f}" if 10**digits <= value < 1e6 else f"{value:.{digits}g}"
    return re.sub(r"e\+?(-?)0*", r"e\1", text)


def plus_or_minus(value: float, margin: float, digits: int | None = None) -> str:
    """Write a value with its margin, to the margin's first digit unless `digits` are given.

    A margin too small for those digits is left out.
    """
    exponent = math.floor(math.log10(max(abs(value), margin) or 1))
    exponent = 0 if digits is not None or -4 < exponent < 5 else exponent
    value, margin = value / 10.0**exponent, margin / 10.0**exponent
    if digits is None:
        digits = max(0, -math.floor(math.log10(max(margin, abs(value) / 1000) or 1)))
    said = f"{round(value, digits) + 0.0:.{digits}f}"
    if round(margin, digits):
        said = f"{said} ± {margin:.{digits}f}"
    if not exponent:
        return said
    return f"({said})e{exponent}" if " " in said else f"{said}e{exponent}"
