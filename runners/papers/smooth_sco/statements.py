"""Helpers that name, word and cite this paper's claims."""

from typing import Literal

from ....analysis.bounds import Bound, Rate
from ....analysis.wording import CAVEATS

NAME = "smooth-sco"
AUTHORS = "Zhang, Teng and Zhang"
CAVEAT = CAVEATS["reconstructed"]
INVERSE_N = Rate.parse("1/n")
ANY, REALIZABLE = "smooth convex problem", "realizable smooth convex problem"


def bound(
    name: str,
    source: str,
    side: Literal["lower", "upper"],
    rate: Rate,
    conditions: str = "",
    on: str = REALIZABLE,
) -> Bound:
    quantifier = "some" if side == "lower" else "every"
    return Bound(
        name=f"{NAME}/{name}",
        source=source,
        side=side,
        rate=rate,
        conditions=f"{conditions}1/T ≤ η ≤ 1",
        subject=f"on {quantifier} {on}, the average iterate's excess risk",
    )


def lower_bound(
    name: str, statements: str, rate: Rate, conditions: str = "", on: str = REALIZABLE
) -> Bound:
    return bound(name, f"{AUTHORS}, {statements}", "lower", rate, conditions, on)
