"""Trace a loss at one grid point, and make the functions that give it and its gradient."""

import dis
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..core.definition import Point, Vector
from ..user_code.ownership import is_users
from . import elementwise, linear, operations
from .adjoints import gradient_of
from .graph import Node, NotDifferentiable, argument, in_order
from .source import Branch, Tree, Writer
from .stand_ins import Copier
from .symbols import Symbol, decide

MOST_BRANCHES, MOST_OPERATIONS = 64, 1500  # beyond these, compiling would take minutes
_ONE_AT_A_TIME = threading.RLock()


@dataclass(frozen=True)
class Derived:
    """A loss and its gradient as functions of (w, z, p), where p holds the `constants`."""

    source: str
    loss: Callable[..., Any]
    gradient: Callable[..., Any]
    constants: dict[str, Any]

    @cached_property
    def _p(self) -> SimpleNamespace:
        return SimpleNamespace(**self.constants)

    @np.errstate(all="ignore")
    def loss_at(self, w: Vector, z: Any) -> Any:
        return self.loss(w, z, self._p)

    @np.errstate(all="ignore")  # in what `where` does not choose
    def gradient_at(self, w: Vector, z: Any) -> Any:
        return self.gradient(w, z, self._p)


def _sample_of(example: Any, code: str) -> Any:
    if isinstance(example, tuple):
        return tuple(_sample_of(each, f"{code}[{k}]") for k, each in enumerate(example))
    return argument(code, example)


def _symbols_of(nodes: Any) -> Any:
    if isinstance(nodes, tuple):
        return tuple(map(_symbols_of, nodes))
    symbol = Symbol(nodes)
    symbol.array.flags.writeable = False
    return symbol


class _Tracer:
    def __init__(self, loss: Callable[..., Any], w: Vector, z: Any, p: Point) -> None:
        self._loss, self._p, self._runs = loss, p, 0
        self.w, self._z = argument("w", w, varies=True), _sample_of(z, "z")

    def _run(self, decisions: dict[Node, bool]) -> Node | Exception:
        """Run the loss. A new condition is taken as true, and is added to the `decisions`."""

        def decided(condition: Node) -> bool:
            if condition not in decisions:
                self._runs += 1
            if self._runs >= MOST_BRANCHES:
                raise NotDifferentiable(
                    f"its conditions on w or z have over {MOST_BRANCHES} outcomes. Write "
                    "np.where or np.maximum on whole arrays"
                )
            return decisions.setdefault(condition, True)

        token = decide.set(decided)
        try:
            found = Copier().stand_in(self._loss)(*_symbols_of((self.w, self._z)), self._p)
            node = found.node if isinstance(found, Symbol) else operations.as_node(found)
            return elementwise.as_floats(linear.reshape(node, ()))
        except NotDifferentiable:
            raise
        except Exception as error:  # the loss may refuse a case that never occurs
            if not (decisions and _is_deliberate(error)):
                raise
            return error
        finally:
            decide.reset(token)

    def tree(self, given: dict[Node, bool]) -> Tree:
        """Return all the ways through the loss that begin with these decisions."""
        decisions = dict(given)
        tree: Tree = self._run(decisions)
        for condition in reversed(list(decisions)[len(given) :]):
            del decisions[condition]
            tree = _joined(condition, tree, self.tree(decisions | {condition: False}))
        return tree


def _joined(condition: Node, if_true: Tree, if_false: Tree) -> Tree:
    """Join two branches. If they differ only in cheap arithmetic, both are evaluated instead."""
    if isinstance(if_true, Node) and isinstance(if_false, Node):
        one, other = ({*in_order([condition, each])} for each in (if_true, if_false))
        if all(not node.inputs or (node.elementwise and not node.shape) for node in one ^ other):
            return elementwise.where(condition, if_true, if_false)
    return Branch(condition, if_true, if_false)


def _is_deliberate(error: Exception) -> bool:
    """Tell whether the loss itself raised an error, by `raise` or `assert`."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    assert last
    code = last.tb_frame.f_code
    return is_users(code.co_filename) and code.co_code[last.tb_lasti] == dis.opmap["RAISE_VARARGS"]


def _gradients(tree: Tree, w: Node) -> Tree:
    if isinstance(tree, Branch):
        return Branch(tree.condition, *(_gradients(each, w) for each in tree[1:]))
    if isinstance(tree, Exception):
        return tree
    if (count := sum(bool(node.inputs) for node in in_order([tree]))) > MOST_OPERATIONS:
        raise NotDifferentiable(
            f"its loops unroll to {count} operations, and the limit is {MOST_OPERATIONS}. Write "
            "them on whole arrays"
        )
    return gradient_of(tree, w)


@lru_cache(maxsize=64)
def _functions_in(source: str) -> tuple[Any, Any]:
    scope: dict[str, Any] = {"np": np}
    exec(compile(source, __file__, "exec"), scope)
    return scope["loss"], scope["gradient"]


def derived(loss: Callable[..., Any], w: Vector, z: Any, p: Point) -> Derived:
    """Differentiate a loss, for iterates and samples with the shapes and types of w and z."""
    with _ONE_AT_A_TIME, np.errstate(all="ignore"):
        tracer, writer = _Tracer(loss, w, z, p), Writer()
        tree = tracer.tree({})
        gradients = _gradients(tree, tracer.w)
        source = writer.function("loss", tree) + writer.function("gradient", gradients)
    return Derived(source, *_functions_in(source), writer.constants)
