"""The graph of a computation. Each node is a line of NumPy code, applied to earlier nodes."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

import numpy as np

from ..core.samples import widened

Shape: TypeAlias = tuple[int, ...]
# Given the adjoint of a node, the node, and an input's position, it returns that input's adjoint.
Pull: TypeAlias = Callable[["Node", "Node", int], Any]


class NotDifferentiable(Exception):
    """The loss does something that cannot be followed symbolically."""

    def __init__(self, why: str, quoted_line: str = "") -> None:
        super().__init__(why)
        self.quoted_line = quoted_line  # if the traceback does not hold it


@dataclass(frozen=True, eq=False)
class Node:
    code: str  # an expression in {0}, {1}, …, or some statements that assign to {out}
    inputs: tuple["Node", ...]
    shape: Shape
    dtype: np.dtype[Any]
    varies: bool = False  # whether it has a derivative in w
    pull: Pull | None = None
    elementwise: bool = False  # if so, its adjoint may be any array that broadcasts to its shape
    value: Any = None  # of a constant
    absorbs: tuple[int, ...] = ()  # the inputs that may be infinite where it is finite

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    @property
    def is_constant(self) -> bool:
        return self.value is not None

    def equals(self, number: float) -> bool:
        """Tell whether this is the constant number."""
        return self.is_constant and not self.shape and bool(self.value == number)

    @property
    def example(self) -> Any:
        """A value of its shape and type, from which NumPy shows those of a result."""
        if self.is_constant:
            return self.value
        return np.broadcast_to(self.dtype.type(0), self.shape) if self.shape else self.dtype.type(0)


# Equal computations are one node, so that none is written twice.
_made: WeakValueDictionary[object, Node] = WeakValueDictionary()


def constant(given: Any) -> Node:
    array = np.asarray(given)
    if array.dtype.kind not in "biuf":
        raise NotDifferentiable(
            f"it computes with values of type {array.dtype}, which are not real"
        )
    value: Any = widened(array)
    value.flags.writeable = False
    key = value.dtype, value.shape, hashlib.blake2b(value.tobytes()).digest()
    return _made.setdefault(key, Node("", (), value.shape, value.dtype, value=value[()]))


def example_of(given: Any) -> Any:
    """Return a node's example, and anything else as it is."""
    return given.example if isinstance(given, Node) else given


def argument(code: str, example: Any, varies: bool = False) -> Node:
    return Node(code, (), np.shape(example), np.asarray(example).dtype, varies)


def statements_of(code: str, out: str, inputs: Iterable[str]) -> list[str]:
    return (code if "{out}" in code else "{out} = " + code).format(*inputs, out=out).split("\n")


@lru_cache(maxsize=1024)
def _compiled(code: str, count: int) -> Any:
    lines = statements_of(code, "out", (f"given[{k}]" for k in range(count)))
    return compile("\n".join(lines), __file__, "exec")


def computed(
    code: str,
    *inputs: Node,
    pull: Pull | None = None,
    elementwise: bool = False,
    absorbs: tuple[int, ...] = (),
) -> Node:
    """Return the node that applies this code, which is a constant if all its inputs are."""
    key = code, *map(id, inputs)
    if found := _made.get(key):
        return found
    scope = {"np": np, "given": [each.example for each in inputs]}
    with np.errstate(all="ignore"):
        exec(_compiled(code, len(inputs)), scope)
    result = np.asarray(scope["out"])
    if all(each.is_constant for each in inputs):
        return constant(result)
    varies = bool(pull) and result.dtype.kind == "f" and any(each.varies for each in inputs)
    node = Node(
        code, inputs, result.shape, result.dtype, varies, pull, elementwise, absorbs=absorbs
    )
    return _made.setdefault(key, node)


def in_order(
    last: Iterable[Node], known: Callable[[Node], bool] = lambda node: False
) -> list[Node]:
    """List these nodes and all that they need, each after its inputs, but none that is known."""
    order, seen, pending = list[Node](), set[Node](), [(node, False) for node in last]
    while pending:
        node, inputs_are_listed = pending.pop()
        if inputs_are_listed:
            order.append(node)
        elif node not in seen and not known(node):
            seen.add(node)
            pending += [(node, True), *((each, False) for each in reversed(node.inputs))]
    return order
