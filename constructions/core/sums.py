"""Direct sums: problems on separate coordinates, with independent samples.

One sample of the sum holds a sample of each part, and a step of SGD takes the same one for all.
So the excess risks add, and under GD or SGD each part can be run alone. For anything that sees the
whole iterate, the sum is also a problem of its own, with the parts' coordinates in turn.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ...errors import InputError
from .built_in import Size
from .construction import Construction
from .definition import Parameter, Point, Samples, Vector
from .problem import Problem

MOST_PARTS = 8
# A sum declares no grid, claim or property of its own, and its methods call those of its parts.
_UNDECLARED = Construction(loss=None)  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False, kw_only=True)
class DirectSum(Problem):
    """A direct sum. A sample, like a set of samples and a stream, is a tuple of the parts'."""

    terms: tuple[Problem, ...]
    renamings: tuple[dict[str, str], ...]  # per part, from the sum's parameter names to its own

    @property
    def parts(self) -> tuple[Problem, ...]:
        return self.terms

    @property
    def part_names(self) -> list[str]:
        return [name for [name] in _disambiguated([[part.name] for part in self.terms])]

    @property
    def deterministic(self) -> bool:
        return all(part.deterministic for part in self.terms)

    @property
    def estimated(self) -> bool:
        return any(part.estimated for part in self.terms)

    def parts_at(self, p: Point) -> list[tuple[Problem, Point]]:
        points = (_part_point(p, renaming) for renaming in self.renamings)
        return list(zip(self.terms, points, strict=True))

    def spans(self, p: Point) -> list[slice]:
        ends = accumulate((size.dimension for size in self._each("size", p)), initial=0)
        return [slice(*pair) for pair in pairwise(ends)]

    def _each(self, method: str, p: Point, *by_part: Sequence[Any]) -> list[Any]:
        """Call a method of each part, with its share of the arguments and then its point."""
        calls = zip(self.parts_at(p), *by_part, strict=True)
        return [getattr(part, method)(*own, at) for (part, at), *own in calls]

    def _split(self, w: Vector, p: Point) -> list[Vector]:
        return [w[span] for span in self.spans(p)]

    def loss(self, w: Vector, z: Any, p: Point) -> float:
        return float(sum(self._each("loss", p, self._split(w, p), z)))

    def gradient(self, w: Vector, z: Any, p: Point) -> Vector:
        return np.concatenate(self._each("gradient", p, self._split(w, p), z))

    def sample(self, stream: Any, count: int, p: Point) -> Samples:
        return tuple(self._each("sample", p, stream, [count] * len(stream)))

    def draw_training_set(self, stream: Any, p: Point) -> Samples:
        return tuple(self._each("draw_training_set", p, stream))

    def start(self, data: Samples, p: Point, stream: Any = None) -> Vector:
        assert stream is None  # a cell draws the start of each part by itself
        return np.concatenate(self._each("start", p, data))

    def minimiser(self, p: Point) -> Vector | None:
        return _joined(self._each("minimiser", p))

    def empirical_minimiser(self, data: Samples, p: Point) -> Vector | None:
        return _joined(self._each("empirical_minimiser", p, data))

    def ridge_minimiser(self, data: Samples, ridge: float, p: Point) -> Vector | None:
        return _joined(self._each("ridge_minimiser", p, data, [ridge] * len(data)))

    def risk(self, w: Vector, p: Point) -> float:
        return float(sum(self._each("risk", p, self._split(w, p))))

    def risk_gradient(self, w: Vector, p: Point) -> Vector:
        return np.concatenate(self._each("risk_gradient", p, self._split(w, p)))

    def least_risk(self, p: Point) -> float | None:
        each = self._each("least_risk", p)
        return None if None in each else sum(each)

    def sample_size(self, p: Point) -> int:
        return int(sum(self._each("sample_size", p)))

    def size(self, p: Point) -> Size:
        return Size(*map(sum, zip(*self._each("size", p), strict=True)))


def _joined(vectors: list[Any]) -> Vector | None:
    return None if any(each is None for each in vectors) else np.concatenate(vectors)


def _part_point(p: Point, renaming: dict[str, str]) -> Point:
    return replace(p, params=tuple((renaming[k], value) for k, value in p.params if k in renaming))


def _disambiguated(names: list[list[str]]) -> list[list[str]]:
    """Append the part's number to any name that several parts share, as in d_1 and d_2."""
    counts = Counter(name for own in names for name in own)
    return [
        [f"{name}_{number}" if counts[name] > 1 else name for name in own]
        for number, own in enumerate(names, start=1)
    ]


def _lifted(parameter: Parameter, name: str, renaming: dict[str, str]) -> Parameter:
    """Return a part's parameter as a parameter of the direct sum, under `name`."""
    return replace(
        parameter,
        name=name,
        symbol=parameter.symbol if name == parameter.name else "",
        names_instance=parameter.names_instance and name == parameter.name,
        default=lambda p: parameter.default(_part_point(p, renaming)),
        applies=lambda p: parameter.applies(_part_point(p, renaming)),
    )


def direct_sum(problems: Sequence[Problem], name: str = "") -> DirectSum:
    parts = tuple(part for problem in problems for part in problem.parts)
    if len(parts) > MOST_PARTS:
        raise InputError(f"a direct sum may have {MOST_PARTS} parts, and this has {len(parts)}.")
    for part in parts:
        if reason := part.family.why_no_sum:
            raise InputError(f"{part.name} {reason}. Run it alone.")
    own = [[parameter.name for parameter in part.parameters] for part in parts]
    renamings = tuple(
        dict(zip(*each, strict=True)) for each in zip(_disambiguated(own), own, strict=True)
    )
    parameters = tuple(
        _lifted(parameter, new, renaming)
        for part, renaming in zip(parts, renamings, strict=True)
        for parameter, new in zip(part.parameters, renaming, strict=True)
    )
    for taken, count in Counter(parameter.name for parameter in parameters).items():
        if count > 1:
            raise InputError(f"two parameters of the sum would be called {taken}. Rename yours.")
    name = name or "+".join(problem.name for problem in problems)
    return DirectSum(name, parameters, _UNDECLARED, terms=parts, renamings=renamings)
