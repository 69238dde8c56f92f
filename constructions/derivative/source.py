"""Write the graphs of a function's branches as the source of one function of (w, z, p).

Its constants are attributes of p, so that grid points which differ only in those share one kernel.
"""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple, TypeAlias

from .graph import Node, in_order, statements_of

_LONGEST_EXPRESSION = 200  # characters; Python's parser limits the depth of brackets


class Branch(NamedTuple):
    condition: Node
    if_true: "Tree"
    if_false: "Tree"


# A result, a branch, or the error that the loss raised on the way there.
Tree: TypeAlias = Node | Branch | Exception


def _ends_of(tree: Tree) -> Iterator[Node]:
    if isinstance(tree, Branch):
        yield from (tree.condition, *_ends_of(tree.if_true), *_ends_of(tree.if_false))
    elif isinstance(tree, Node):
        yield tree


class Writer:
    """It writes functions that share one table of `constants`."""

    def __init__(self) -> None:
        self.constants: dict[str, Any] = {}
        self._fields: dict[Node, str] = {}
        self._numbers = count()

    def _constant(self, node: Node) -> str:
        value = node.value
        if not node.shape and math.isfinite(value) and abs(value) in (0, 0.5, 1, 2):
            return f"({value.item()!r})"
        if node not in self._fields:
            self._fields[node] = f"c{len(self._fields)}"
            self.constants[self._fields[node]] = value + 0  # Numba's records hold no masks
        return f"(p.{self._fields[node]} != 0)" if node.dtype == bool else f"p.{self._fields[node]}"

    def _lines(self, tree: Tree, texts: dict[Node, str], reads: Counter[Node]) -> Iterator[str]:
        if isinstance(tree, Exception):
            yield 'raise ValueError("the loss raises an error here")'
            return
        end = tree.condition if isinstance(tree, Branch) else tree
        for node in in_order([end], known=texts.__contains__):
            inputs = [texts[each] for each in node.inputs]
            if not inputs:
                texts[node] = self._constant(node) if node.is_constant else node.code
            elif (
                reads[node] == 1
                and "{out}" not in node.code
                and sum(map(len, inputs)) < _LONGEST_EXPRESSION
            ):
                texts[node] = f"({node.code.format(*inputs)})"
            else:
                texts[node] = f"v{next(self._numbers)}"
                yield from statements_of(node.code, texts[node], inputs)
        if isinstance(tree, Branch):
            yield f"if {texts[end]}:"
            yield from (f"    {line}" for line in self._lines(tree.if_true, dict(texts), reads))
            yield from self._lines(tree.if_false, texts, reads)
        else:  # an expression is a new array, of one type on every branch
            yield (
                f"return {texts[end]}"
                if end.elementwise and end.inputs
                else f"return 1.0 * {texts[end]}"
            )

    def function(self, name: str, tree: Tree) -> str:
        ends = list(_ends_of(tree))
        reads = Counter([*ends, *(each for node in in_order(ends) for each in node.inputs)])
        lines = "".join(f"    {line}\n" for line in self._lines(tree, {}, reads))
        return f"def {name}(w, z, p):\n{lines}"
