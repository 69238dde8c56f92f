"""The curves of a verification with their numbers, so that its figures can be drawn again."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from ..curves import Curve, Section
from ..judging.whole_grid import with_grid_constants
from ..overlay import overlaid
from .layout import bound_from, described


class SavedClaim(NamedTuple):
    sections: Sequence[Section]
    figure: str  # the name of a figure that it shares with other claims, if it does


def as_drawn(claims: Mapping[str, SavedClaim]) -> dict[str, Sequence[Section]]:
    """Return the sections of each claim's figure."""

    def sharing(figure: str) -> list[Section]:
        return overlaid(
            s for each in claims.values() if each.figure == figure for s in each.sections
        )

    return {k: sharing(each.figure) if each.figure else each.sections for k, each in claims.items()}


def text_of(claims: Mapping[str, SavedClaim]) -> str:
    def numbers(curve: Curve) -> dict[str, Any]:
        return {"points": curve.points.to_dict("list")}

    return json.dumps(
        {
            name: {
                "figure": each.figure,
                "sections": [described(s, numbers) for s in each.sections],
            }
            for name, each in claims.items()
        }
    )


def _section(stored: dict[str, Any]) -> Section:
    bound, curves = stored["bound"] and bound_from(stored["bound"]), []
    for curve in stored["curves"]:
        own = {
            "points": pd.DataFrame(curve["points"]),
            "bound": bound if curve.pop("judged") else None,
        }
        curves.append(Curve(**curve | own))
    stored.update(bound=bound, curves=tuple(with_grid_constants(curves)))
    stored.update(choices=tuple(stored["choices"]))
    return Section(**stored)


def claims_from(text: str) -> dict[str, SavedClaim]:
    return {
        name: SavedClaim(list(map(_section, each["sections"])), each["figure"])
        for name, each in json.loads(text).items()
    }
