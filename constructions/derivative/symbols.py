"""A symbol stands for an array while the loss is traced, and records what is done with it."""

import builtins
import inspect
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import partial, reduce
from typing import Any, NamedTuple, NoReturn

import numpy as np

from . import elementwise, indexing, linear, memory, operations
from .graph import Node, NotDifferentiable, constant, example_of

# It says which way the trace goes at a condition that depends on w or z.
decide: ContextVar[Callable[[Node], bool]] = ContextVar("decide")
_LIBRARIES = ("numpy", "scipy", "math", "builtins")


class _View(NamedTuple):
    """How a view follows the array whose memory it shares."""

    base: "Symbol"
    read: Callable[[Node], Node]
    written: Callable[[Node, Node], Node]  # from the base and the view's new value


class Symbol:
    """Like an array, it can be changed in place, and its views change with it.

    Every operation is also done on a real `array`, so that NumPy itself decides what is a view and
    what is read-only. That holds the values of a constant, and otherwise zeros.
    """

    def __init__(self, node: Node, array: Any = None, view: _View | None = None) -> None:
        self.array = np.array(node.example, order="C") if array is None else array
        self._node, self._view, self._base_node = node, view, view and view.base.node

    @property
    def node(self) -> Node:
        if self._view and (base_node := self._view.base.node) is not self._base_node:
            self._node, self._base_node = self._view.read(base_node), base_node
        return self._node

    def assign(self, node: Node) -> None:
        if not self.array.flags.writeable:
            raise ValueError("assignment destination is read-only")
        if self._view:
            self._view.base.assign(self._view.written(self._view.base.node, node))
        else:
            self._node, self.array[...] = node, node.example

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
        nodes = _nodes_in(index)
        read = partial(indexing.read, index=nodes)
        found = read(self.node)
        if not found.shape:
            return wrapped(found)
        array = self.array[mapped(example_of, nodes)]
        if indexing.is_basic(nodes):  # the index may be a symbol, which memory does not show
            return Symbol(found, array, _View(self, read, partial(_written, nodes)))
        return _result(found, array, [])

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

    def __round__(self, digits: int = 0) -> Any:
        return call(np.rint, call(np.multiply, self, 10.0**digits)) / 10.0**digits

    def __format__(self, form: str) -> str:
        return format(self.node.value, form) if self.node.is_constant else "?"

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


def _unwrapped(part: str, value: Any) -> Any:
    if isinstance(value, StandIn):
        return value.original
    return getattr(value, part) if isinstance(value, Symbol) else value


_nodes_in, _arrays_in = (partial(mapped, partial(_unwrapped, part)) for part in ("node", "array"))


def _is_numeric(found: Any) -> bool:
    return isinstance(found, np.ndarray) and found.dtype.kind in "biuf"


def wrapped(found: Any) -> Any:
    """Return a value as the loss sees it: an array as a symbol, and a known number as itself."""
    if _is_numeric(found):
        return _result(constant(found), found, [])
    if not isinstance(found, Node):
        return found
    return found.value if found.is_constant and not found.shape else Symbol(found)


def _result(node: Node, array: Any, arguments: list[Symbol]) -> Any:
    """Wrap a result as a view, if NumPy's own is a view of an argument, or else as a new array."""
    if not node.shape:
        return wrapped(node)
    for base in arguments:
        if base.shape and np.may_share_memory(array, base.array):
            read, written = (partial(f, base.array, array) for f in (memory.read, memory.written))
            return Symbol(node, array, _View(base, read, written))
    own = np.empty_like(array, node.dtype, subok=False)
    own[...] = node.example
    return Symbol(node, own)


def _evaluated(function: Any, given: Any, named: Any, symbols: list[Symbol]) -> Any:
    """Call a function on arrays that are known, and keep any change that it makes to them."""
    found = function(*_arrays_in(given), **_arrays_in(named))
    changed = [
        (k, constant(k.array)) for k in symbols if k.array.tobytes() != k.node.value.tobytes()
    ]
    for symbol, node in changed:
        symbol.assign(node)
    return mapped(lambda k: _result(constant(k), k, symbols) if _is_numeric(k) else k, found)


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


def call(function: Any, *given: Any, **named: Any) -> Any:
    """Apply a library's function to arguments that may hold symbols."""
    if function in (builtins.max, builtins.min, builtins.sum):
        given = tuple(list(each) if inspect.isgenerator(each) else each for each in given)
    symbols = list[Symbol]()
    mapped(lambda each: symbols.append(each) if isinstance(each, Symbol) else None, (given, named))
    name, first = _name_of(function), given[0] if given else None
    if all(each.node.is_constant for each in symbols):
        return _evaluated(function, given, named, symbols)
    if function in (builtins.max, builtins.min, builtins.sum):
        return _of_python(function, given, named)
    nodes, named_nodes = _nodes_in((given, named))
    if name == "add.at" and isinstance(first, Symbol):
        return first.assign(indexing.added_at(nodes[0], nodes[1], operations.as_node(nodes[2])))
    if name not in operations.BY_NAME:
        raise NotDifferentiable(f"it calls {name or function!r}, whose derivative is not known")
    operation = operations.BY_NAME[name]
    try:
        inspect.signature(operation).bind(*nodes, **named_nodes)
    except TypeError as error:
        raise NotDifferentiable(
            f"{name} cannot be followed with these arguments: {error}"
        ) from None
    found = operation(*nodes, **named_nodes)
    if function is np.ndarray.sort:
        return symbols[0].assign(found)
    if not (isinstance(found, list) or (isinstance(found, Node) and found.shape)):
        return wrapped(found)
    arrays = function(*_arrays_in(given), **_arrays_in(named))
    if isinstance(found, list):
        return [_result(*each, symbols) for each in zip(found, arrays, strict=True)]
    return _result(found, arrays, symbols)
