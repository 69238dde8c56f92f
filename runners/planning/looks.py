"""Read the options that say how a figure is to look."""

import re
from collections.abc import Mapping
from typing import Any

from ...analysis.expressions import items_of
from ...analysis.figures.look import SCALES, STYLES, WIDTHS, Look
from ...errors import InputError, errors_prefixed, match_name
from .values import parse_count

FORMATS = ("png", "pdf", "svg")
_INCHES = {"": 1.0, "in": 1.0, "cm": 1 / 2.54, "mm": 1 / 25.4}
_SIDES = 1.5, 50.0


def formats_from(typed: str | None) -> list[str]:
    words = (typed or "png,pdf").split(",")
    return list(dict.fromkeys(match_name(word.strip(" ."), FORMATS, "format") for word in words))


def _typed(value: object, joint: str) -> str:
    """Return a value from Python as it would be typed after its flag."""
    return joint.join(map(str, value)) if isinstance(value, list | tuple | range) else str(value)


def _size(typed: str) -> tuple[float, float]:
    number = r"(\d+\.?\d*)\s*(in|cm|mm|)"
    if found := re.fullmatch(rf"\s*{number}\s*[x×]\s*{number}\s*", typed.lower()):
        width, height = (float(found[k]) * _INCHES[found[k + 1] or found[4]] for k in (1, 3))
        if _SIDES[0] <= min(width, height) <= max(width, height) <= _SIDES[1]:
            return width, height
    raise InputError(
        f"--size is WIDTHxHEIGHT, as in 6x2.5 or 14x6cm, with sides from {_SIDES[0]:g} to "
        f"{_SIDES[1]:g} inches, not {typed!r}."
    )


def _names(given: object) -> dict[str, str]:
    """A curve's name may hold " = ", so an = with no space before it divides the two, if any."""
    if isinstance(given, Mapping):
        pairs = [[str(old), str(new)] for old, new in given.items()]
    else:
        items = map(str, given if isinstance(given, list | tuple) else [given])
        pairs = [
            re.split("(?<! )=" if re.search("[^ ]=", i) else "=", i, maxsplit=1) for i in items
        ]
    if any(len(pair) < 2 or not pair[1].strip() for pair in pairs):
        raise InputError('--name takes a curve\'s name and its new one, as in "GD=full batch".')
    return {old.strip(): new.strip() for old, new in pairs}


def look_from(options: Mapping[str, Any]) -> Look:
    given = {key: value for key, value in options.items() if value is not None}
    look: dict[str, Any] = {key: str(given[key]) for key in ("xlabel", "ylabel") if key in given}
    for key, choices in (("style", STYLES), ("width", WIDTHS), ("xscale", SCALES)):
        if key in given:
            look[key] = match_name(str(given[key]), choices, key)
    if "width" in given and "style" not in given:
        raise InputError(f"--width needs a venue. Give --style too: {', '.join(STYLES)}.")
    if "width" in given and "size" in given:
        raise InputError("--size sets the width too. Leave out either it or --width.")
    if "size" in given:
        look["size"] = _size(_typed(given["size"], "x"))
    if typed := _typed(given.get("panels", ""), ","):
        with errors_prefixed("--panels"):
            look["panels"] = tuple(parse_count(k, "a panel", 1, 10**6) for k in typed.split(","))
    if "line" in given:
        look["lines"] = tuple(items_of(_typed(given["line"], ",")))
    return Look(names=_names(given.get("names", ())), ratio=bool(given.get("ratio")), **look)
