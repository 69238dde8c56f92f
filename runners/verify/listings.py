"""Describe a user's own constructions and algorithms for the report, by their words and code."""

from collections.abc import Iterable

from ...constructions.core.parametrised import Parametrised
from ...constructions.user_code.sources import docstring_around, quoted_with_helpers
from .planning import Run

_FUNCTIONS = (
    *("loss", "gradient", "sample", "components", "start", "random_start", "risk", "minimiser"),
    *("update", "state", "solve"),
)
_NUMBERS = ("minimum_risk", "radius")


def _shown(value: object) -> str:
    return (
        quoted_with_helpers(value) or "(its source is not available)"
        if callable(value)
        else repr(value)
    )


def _listing(owner: Parametrised, described: object, defaults: str) -> dict[str, str]:
    given = {name: getattr(described, name, None) for name in (*_FUNCTIONS, *_NUMBERS)}
    fields = {name: _shown(value) for name, value in given.items() if value is not None}
    declared = getattr(described, defaults)
    lines = [f"{each.name} = {_shown(declared[each.name])}" for each in owner.parameters]
    listing = {"about": docstring_around(given.values()), **fields, defaults: "\n".join(lines)}
    return {label: text for label, text in listing.items() if text}


def listings_of(runs: Iterable[Run]) -> dict[str, dict[str, str]]:
    """Return the texts of each construction and algorithm, with a shared docstring only once."""
    found: dict[str, dict[str, str]] = {}
    for request in (run.plan.request for run in runs):
        for part in (part for part in request.entry.problem.parts if not part.built_in):
            found[part.name] = _listing(part, part.construction, "parameters")
        for rule in (each.rule for each in request.algorithms if each.rule.version):
            found[rule.name] = _listing(rule, rule.described, "hyperparameters")
    said = set[str | None]()
    for listing in found.values():
        if (about := listing.get("about")) in said:
            listing.pop("about", None)
        said.add(about)
    return found
