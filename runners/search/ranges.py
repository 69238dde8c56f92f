"""The ranges that --best and --worst search, and the cell at each position within them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from ...analysis.bounds import VARIABLES
from ...analysis.expressions import Expression, items_of, parse_expression
from ...constructions.core.problem import Problem
from ...errors import InputError, errors_prefixed, match_name
from ..cells import Cell
from ..core.rule import hyperparameters_of
from ..core.variant import Variant
from ..planning.grid import CORE, Choice, Grid, core_name
from ..planning.typed import as_text, assignments

MOST_RANGES = 3


@dataclass(frozen=True)
class Range:
    aim: Literal["best", "worst"]
    name: str
    low: Expression
    high: Expression
    is_hyperparameter: bool

    def __str__(self) -> str:
        return f"--{self.aim} {self.name}={self.low.text}:{self.high.text}"

    @property
    def column(self) -> str:
        return f"{self.aim}_{self.name}"

    def applies_to(self, cell: Cell) -> bool:
        return not self.is_hyperparameter or self.name in cell.algorithm.rule.numeric_parameters

    def value_in(self, cell: Cell) -> float:
        owner = cell.hyperparameters if self.is_hyperparameter else cell.point
        value: float = getattr(owner, CORE.get(self.name, self.name))
        return value

    def at(self, share: float, cell: Cell) -> Expression:
        """Return the formula of the value this far along: in the logarithm, if that exists."""
        whole, values = (
            isinstance(self.value_in(cell), int),
            cell.algorithm.variables_at(cell.point),
        )
        for name in {*self.low.names, *self.high.names} - values.keys():
            raise cell.algorithm.lacks(name, "the range")
        low, high = f"({self.low.text})", f"({self.high.text})"
        if share in (0, 1):
            text = high if share else low
        elif min(self.low(values), self.high(values)) > 0:
            text = f"{low}**{1 - share!r} * {high}**{share!r}"
        else:
            text = f"{low}*{1 - share!r} + {high}*{share!r}"
        return parse_expression(
            f"floor({text} + 1/2)" if whole else text, {*self.low.names, *self.high.names}
        )


def cell_at(cell: Cell, choice: Choice, shares: Mapping[Range, float]) -> Cell:
    """Move a cell, whose settings are `choice`, to these positions within its ranges."""
    settings, hyper = dict(choice), dict(cell.algorithm.hyper)
    for each, share in shares.items():
        (hyper if each.is_hyperparameter else settings)[each.name] = each.at(share, cell)
    algorithm = replace(cell.algorithm, hyper=(*hyper.items(),))
    grid = Grid(cell.problem, {name: (each,) for name, each in settings.items()}).under(algorithm)
    moved = replace(cell, point=grid.point(settings), algorithm=algorithm)
    # The tables show the number that was found, and not the formula that gave it.
    for each in (each for each in shares if each.is_hyperparameter):
        hyper[each.name] = parse_expression(repr(each.value_in(moved)))
    return replace(moved, algorithm=replace(cell.algorithm, hyper=(*hyper.items(),)))


def ends_of(key: str, value: object) -> list[str]:
    text = as_text(key, value)
    ends = text.split(":") if isinstance(value, str) else items_of(text)
    if len(ends) != 2:
        raise InputError(f"a range to search is LOW:HIGH, as in eta=1/T:1.95, not {text!r}.")
    return ends


def _range(
    aim: Literal["best", "worst"], key: str, value: object, problem: Problem, hyper: Sequence[str]
) -> Range:
    core = [name for name in CORE if name != "n"]
    parameters = [each.name for each in problem.parameters if not (each.is_text or each.derived)]
    typed = core_name(key) if core_name(key) in core else key
    name = match_name(typed, dict.fromkeys([*core, *hyper, *parameters]), "setting to search")
    # A name that is both is the algorithm's to choose well, and the instance's to choose badly.
    is_hyperparameter = name in hyper and (aim == "best" or name not in parameters)
    variables = [
        *(variable for variable in VARIABLES if variable != CORE.get(name)),
        *(each for each in problem.numeric_parameters if is_hyperparameter or each != name),
        *(each for each in hyper if each != name),
    ]
    low, high = (parse_expression(end, variables) for end in ends_of(key, value))
    return Range(aim, name, low, high, is_hyperparameter)


def ranges_from(
    options: Mapping[str, Any], problem: Problem, algorithms: Sequence[Variant]
) -> tuple[Range, ...]:
    hyper = hyperparameters_of(each.rule for each in algorithms)
    found: list[Range] = []
    for aim in ("best", "worst"):
        pairs = assignments(options, aim)
        with errors_prefixed(f"--{aim}"):
            found += (_range(aim, key, value, problem, hyper) for key, value in pairs)
    if len(found) > MOST_RANGES:
        raise InputError(f"at most {MOST_RANGES} settings can be searched at once. Fix the others.")
    names = [(each.name, each.is_hyperparameter) for each in found]
    names += {(name, True) for each in algorithms for name, _ in each.hyper}
    for each in found:
        if names.count((each.name, each.is_hyperparameter)) > 1:
            raise InputError(f"{each.name} is given twice, once by {each}. Give it once.")
    return tuple(found)


def with_placeholders(settings: Mapping[str, str], ranges: Sequence[Range]) -> dict[str, str]:
    """Give each searched setting of the grid its low end, which stands for it in the plan."""
    searched = {each.name: each for each in ranges if not each.is_hyperparameter}
    for name, each in searched.items():
        rivals = {"steps", "horizon"} if name in ("steps", "horizon") else {name}
        for rival in rivals & (settings.keys() | searched.keys() - {name}):
            raise InputError(f"{each} searches a setting that {rival} also gives. Leave one out.")
    return {**settings, **{name: each.low.text for name, each in searched.items()}}
