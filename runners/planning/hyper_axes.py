"""A list of several numbers for a hyperparameter makes an axis, along which a slope is fitted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...analysis.bounds import FEWEST_POINTS
from ...analysis.expressions import Expression
from ..core.variant import Variant


def hyper_axes(variants: Sequence[Variant]) -> Iterator[tuple[str, list[Variant]]]:
    """Yield each hyperparameter that is an axis, with variants that differ in nothing else."""
    alike: dict[tuple[str, Variant], list[Variant]] = defaultdict(list)
    for variant in variants:
        for name, value in variant.hyper:
            if isinstance(value, Expression) and (value.names or value() > 0):
                others = tuple(each for each in variant.hyper if each[0] != name)
                alike[name, replace(variant, hyper=others)].append(variant)
    return ((name, along) for (name, _), along in alike.items() if len(along) >= FEWEST_POINTS)
