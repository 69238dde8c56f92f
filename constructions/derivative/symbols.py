"""A symbol stands for an array while the loss is traced, and records what is done with it."""

import builtins
import inspect
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import partial, reduce
from typing import Any, NamedTuple, NoReturn

import numpy as np

from . import elementwise, indexing, linear, operations
from .graph import Node, NotDifferentiable, constant

# It says which way the trace goes at a condition that depends on w or z.
decide: ContextVar[Callable[[Node], bool]] = ContextVar("decide")
_LIBRARIES = ("numpy", "scipy", "math", "builtins")


class _View(NamedTuple):
    """How a view follows the array whose memory it shares."""

    base: "Symbol"
    read: Callable[[Node], Node]
    written: Callable[[Node, Node], Node]  # from the base and the view's new value


class Symbol:
    """Like an array, it can be changed in place, and its views change with it."""

    def __init__(self, node: Node, view: _View | None = None, writeable: bool = True) -> None:
        self._node, self._view, self._writeable = node, view, writeable

    @property
    def node(self) -> Node:
        return self._view.read(self._view.base.node) if self._view else self._node

    def assign(self, node: Node) -> None:
        if not self._writeable:
            raise ValueError("assignment destination is read-only")
        if self._view:
            self._view.base.assign(self._view.written(self._view.base.node, node))
        self._node = node

    @property
    def shape(self) -> tuple[int, ...]:
        return self._node.shape

    @property
    def T(self) -> Any:
        return call(np.transpose, self)

    def __getattr__(self, name: str) -> Any:
        if name in ("ndim", "size", "dtype"):
            return getattr(self._node, name)
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"an array has no attribute {name!r}")
        if callable(method := getattr(np.ndarray, name)):
            return partial(call, method, self)
        return getattr(self._known(f"it reads .{name} of an array"), name)

    def _known(self, doing: str) -> Any:
        if not self.node.is_constant:
            raise NotDifferentiable(f"{doing} that depends on w or z")
        return self.node.value

    def __len__(self) -> int:
        return len(self._node.example)

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        index = _nodes_in(index)
        read = partial(indexing.read, index=index)
        written = partial(_written, index)
        return wrapped(
            read(self.node), _View(self, read, written) if indexing.is_basic(index) else None
        )

    def __setitem__(self, index: Any, values: Any) -> None:
        given = operations.as_node(_nodes_in(values))
        self.assign(indexing.written(self.node, _nodes_in(index), given))

    def __bool__(self) -> bool:
        bool(self._node.example)  # which raises NumPy's own error for several entries
        condition = elementwise.converted(linear.reshape(self.node, ()), bool)
        return bool(condition.value) if condition.is_constant else decide.get()(condition)

    def __index__(self) -> int:
        return int(self._known("it counts, or indexes a list, by a number").__index__())

    def __float__(self) -> float:
        return float(self._known("it needs the value of a number"))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array(self._known("it needs the entries of an array"), dtype)

    def __hash__(self) -> NoReturn:
        raise NotDifferentiable("it looks up w or z in a dictionary or a set. Index an array by it")

    # NumPy's dispatch reaches the code that `stand_ins` cannot, such as a class's methods.
    def __array_ufunc__(self, ufunc: Any, method: str, *given: Any, **named: Any) -> Any:
        return call(ufunc if method == "__call__" else getattr(ufunc, method), *given, **named)

    def __array_function__(self, function: Any, types: Any, given: Any, named: Any) -> Any:
        return call(function, *given, **named)


def _written(index: Any, base: Node, values: Node) -> Node:
    return indexing.written(base, index, values)


def _define_operator(name: str, function: Any) -> None:
    def in_place(self: Symbol, other: Any) -> Any:
        result = call(function, self, other)
        if not self.shape:  # a number is never changed in place
            return result
        function(self.node.example.copy(), _examples(other), out=self.node.example.copy())
        self.assign(elementwise.converted(result.node, self.dtype))
        return self

    setattr(Symbol, f"__{name}__", lambda self, *other: call(function, self, *other))
    if function.nin == 2 and name not in ("lt", "le", "gt", "ge", "eq", "ne"):
        setattr(Symbol, f"__r{name}__", lambda self, other: call(function, other, self))
        setattr(Symbol, f"__i{name}__", in_place)


def _examples(given: Any) -> Any:
    return operations.as_node(_nodes_in(given)).example


for _name, _function in {
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide},
    **{"floordiv": np.floor_divide, "mod": np.remainder, "pow": np.power, "matmul": np.matmul},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor, "invert": np.invert},
    **{"neg": np.negative, "pos": np.positive, "abs": np.absolute, "eq": np.equal},
    **{"ne": np.not_equal, "lt": np.less, "le": np.less_equal, "gt": np.greater},
    "ge": np.greater_equal,
}.items():
    _define_operator(_name, _function)


class StandIn:
    """A library's function or type, which can also be called on symbols."""

    def __init__(self, original: Any) -> None:
        self.original = original

    def __call__(self, *given: Any, **named: Any) -> Any:
        return call(self.original, *given, **named)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.original, name)
        return StandIn(found) if callable(found) else found


def mapped(function: Callable[[Any], Any], given: Any) -> Any:
    """Apply a function to each value within some lists, tuples, slices and dictionaries."""
    if isinstance(given, slice):
        return slice(*mapped(function, (given.start, given.stop, given.step)))
    if type(given) is dict:
        return {key: mapped(function, each) for key, each in given.items()}
    if isinstance(given, list | tuple):
        items = [mapped(function, each) for each in given]
        return type(given)(*items) if hasattr(given, "_fields") else type(given)(items)
    return function(given)


def _nodes_in(given: Any) -> Any:
    def unwrapped(each: Any) -> Any:
        if isinstance(each, StandIn):
            return each.original
        return each.node if isinstance(each, Symbol) else each

    return mapped(unwrapped, given)


def wrapped(found: Any, view: _View | None = None) -> Any:
    """Return a result as the loss sees it: an array as a symbol, and a known number as itself."""
    if isinstance(found, np.ndarray) and found.dtype.kind in "biuf":
        found = constant(found)
    if not isinstance(found, Node):
        return found
    if found.shape:
        return Symbol(found, view)
    return found.value if found.is_constant else Symbol(found)


def _evaluated(function: Any, given: Any, named: Any) -> Any:
    """Call a function on arrays that are known, and keep any change that it makes to them."""
    copies = list[tuple[Symbol, Any]]()

    def known(each: Any) -> Any:
        if isinstance(each, Symbol):
            copies.append((each, np.array(each.node.value)))
            return copies[-1][1]
        return each.original if isinstance(each, StandIn) else each

    result = function(*mapped(known, given), **mapped(known, named))
    for symbol, copy in copies:
        if copy.tobytes() != symbol.node.value.tobytes():
            symbol.assign(constant(copy))
    return mapped(wrapped, result)


def _of_python(function: Any, given: Any, named: Any) -> Any:
    """Follow Python's own `max`, `min` or `sum`, with no branch for each comparison."""
    if function is builtins.sum:
        if isinstance(given[0], Symbol) and len(given) == 1 and not named:
            return call(np.sum, given[0], axis=0)
        return sum(*given, **named)
    if named:
        return function(*given, **named)
    if len(given) == 1 and isinstance(given[0], Symbol) and given[0].ndim == 1:
        return call(np.max if function is builtins.max else np.min, given[0])
    choose = np.maximum if function is builtins.max else np.minimum
    return reduce(partial(call, choose), given[0] if len(given) == 1 else given)


def _name_of(function: Any) -> str:
    """Return the name of a library's function, and nothing for any other that shares it."""
    owner = getattr(function, "__self__", None)
    if isinstance(owner, np.ufunc):
        return f"{owner.__name__}.{function.__name__}"
    if function in (np.float64, np.int64):
        return function.__name__.removesuffix("64")  # type: ignore[no-any-return]
    module = getattr(function, "__module__", None) or "numpy"  # as a ufunc or a method is
    return getattr(function, "__name__", "") if module.partition(".")[0] in _LIBRARIES else ""


def _as_a_view(operation: Callable[[Node], Node], base: Symbol) -> _View:
    def written(whole: Node, values: Node) -> Node:
        places = operation(constant(np.arange(whole.size).reshape(whole.shape))).value
        return linear.gathered(values, constant(np.argsort(places, None).reshape(whole.shape)))

    return _View(base, operation, written)


def call(function: Any, *given: Any, **named: Any) -> Any:
    """Apply a library's function to arguments that may hold symbols."""
    if function in (builtins.max, builtins.min, builtins.sum):
        given = tuple(list(each) if inspect.isgenerator(each) else each for each in given)
    symbols = list[Symbol]()
    mapped(lambda each: symbols.append(each) if isinstance(each, Symbol) else None, (given, named))
    name, first = _name_of(function), given[0] if given else None
    is_view = name in operations.VIEWS and isinstance(first, Symbol)
    if all(each.node.is_constant for each in symbols) and not is_view:
        return _evaluated(function, given, named)
    if function in (builtins.max, builtins.min, builtins.sum):
        return _of_python(function, given, named)
    given, named = _nodes_in((given, named))
    if name == "add.at" and isinstance(first, Symbol):
        return first.assign(indexing.added_at(given[0], given[1], operations.as_node(given[2])))
    if (
        name == "asarray"
        and isinstance(first, Symbol)
        and operations.BY_NAME[name](*given, **named) is first.node
    ):
        return first
    if name not in operations.BY_NAME or function is np.ndarray.sort:
        raise NotDifferentiable(f"it calls {name or function!r}, whose derivative is not known")
    operation = operations.BY_NAME[name]
    try:
        inspect.signature(operation).bind(*given, **named)
    except TypeError as error:
        raise NotDifferentiable(
            f"{name} cannot be followed with these arguments: {error}"
        ) from None
    if is_view:
        assert isinstance(first, Symbol)
        view = _as_a_view(lambda node: operation(node, *given[1:], **named), first)
        return wrapped(view.read(first.node), view)
    return mapped(wrapped, operation(*given, **named))
