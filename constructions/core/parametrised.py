"""Named parameters with defaults, as a construction and an algorithm both have."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import takewhile

from ...errors import match_name, normalise_name
from .definition import Parameter, Point, Value


@dataclass(frozen=True, eq=False)
class Parametrised:
    name: str
    parameters: tuple[Parameter, ...]

    @property
    def numeric_parameters(self) -> list[str]:
        return [parameter.name for parameter in self.parameters if not parameter.is_text]

    def naming_choices(self, p: Point) -> dict[str, Value]:
        """Return the choices at p that tell one instance from another."""
        return {k.name: getattr(p, k.name) for k in self.parameters if k.names_instance}

    def parameter(self, typed: str) -> Parameter:
        """Return the parameter whose name or symbol the user typed."""
        by_name = {parameter.name: parameter for parameter in self.parameters}
        by_symbol = {
            each.symbol: each for each in self.parameters if each.symbol not in ("", *by_name)
        }
        return (
            by_symbol.get(normalise_name(typed))
            or by_name[match_name(typed, by_name, f"{self.name} parameter")]
        )

    def with_parameters(
        self, p: Point, given: Mapping[str, Value], until: Parameter | None = None
    ) -> Point:
        """Add the given and default parameters to p, in order, stopping before `until`."""
        values = {self.parameter(name).name: value for name, value in given.items()}
        for parameter in takewhile(lambda each: each is not until, self.parameters):
            name = parameter.name
            value = parameter.set_at(p, values[name]) if name in values else parameter.default_at(p)
            if parameter.applies(p):
                p = replace(p, params=(*p.params, (name, value)))
        return p

    def parameter_at(self, name: str, p: Point, given: Mapping[str, Value]) -> Parameter:
        """Return the named parameter with its type at p, given the earlier values in `given`."""
        parameter = self.parameter(name)
        if not parameter.typed_by_default:
            return parameter
        default = parameter.default_if_any(self.with_parameters(p, given, parameter))
        return parameter.typed(isinstance(default, int))
