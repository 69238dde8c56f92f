"""Check a construction's description, and make the `Problem` that the laboratory runs."""

import inspect
import keyword
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

from ...errors import InputError, errors_prefixed, normalise_name
from ..user_code.return_types import can_return_float
from ..user_code.tracebacks import with_users_line
from .built_in import About, Shortcuts
from .construction import ClaimedRate, Construction
from .definition import Parameter, Point, Value
from .problem import Problem

_ARGUMENTS = {
    "loss": ("w", "z", "p"),
    "gradient": ("w", "z", "p"),
    "sparse_gradient": ("w", "z", "p"),
    "sample": ("rng", "count", "p"),
    "components": ("p",),
    "start": ("data", "p"),
    "random_start": ("rng", "data", "p"),
    "risk": ("w", "p"),
    "minimiser": ("p",),
    "empirical_minimiser": ("data", "p"),
    "ridge_minimiser": ("data", "ridge", "p"),
    "neighbours": ("p",),
    "exact": ("p", "algorithm", "iterate"),
}
# These have a meaning in a point, in an expression or as a column of the results.
_TAKEN = {
    *("eta", "steps", "t", "n", "tau", "horizon", "params", "η", "τ"),
    *("sqrt", "log", "log2", "exp", "cos", "ceil", "floor", "min", "max", "pi", "inf", "nan"),
}
# Such a name is safe in a file's name, and is text to a spreadsheet.
_NAME = r"\w[\w .-]{0,79}"


def check_function(name: str, function: Any, arguments: Sequence[str]) -> None:
    form = f"{name}({', '.join(arguments)})"
    try:
        inspect.signature(getattr(function, "py_func", function)).bind(*arguments)
    except TypeError:
        raise InputError(f"{name} must be a function that can be called as {form}.") from None
    except ValueError:  # a compiled function shows no signature
        pass


def _check_description(construction: Construction) -> None:
    for name, arguments in _ARGUMENTS.items():
        if (function := getattr(construction, name)) is not None or name == "loss":
            check_function(name, function, arguments)
    if (construction.start is None) == (construction.random_start is None):
        raise InputError(
            "give either start=lambda data, p: ... or random_start=lambda rng, data, p: ..."
        )
    if construction.sample and construction.components:
        raise InputError("components= is a fixed training set, in place of sample=. Give one.")
    if construction.minimiser is None and construction.minimum_risk is None:
        raise InputError(
            "the excess risk needs something to be measured from. Give minimiser=lambda p: ..., "
            "or minimum_risk=... if no minimiser is known."
        )
    if (first := construction.interchangeable_from) is not None:
        if isinstance(first, bool) or not (isinstance(first, Integral) and int(first) >= 0):
            raise InputError(f"interchangeable_from must be a coordinate's index, not {first!r}.")
        if not (construction.sparse_gradient and (construction.sample or construction.components)):
            raise InputError("interchangeable_from needs sparse_gradient= and samples. Give both.")
    if construction.neighbours and not construction.sample:
        raise InputError("neighbours needs samples. Give sample=, or leave it out.")
    for name in ("minimum_risk", "radius", "smoothness", "lipschitz", "start_distance"):
        value = getattr(construction, name)
        lowest = -math.inf if name == "minimum_risk" else 0
        is_number = isinstance(value, Real) and lowest <= float(value) < math.inf
        if not (value is None or callable(value) or is_number):
            kind = "a number" if lowest else "a number from 0 up"
            raise InputError(f"{name} must be {kind} or a function of p, not {value!r}.")
    for name in ("convex", "quadratic", "realizable", "start_uses_sample"):
        value = getattr(construction, name)
        if not (value in (None, True, False) or (name == "start_uses_sample" and callable(value))):
            raise InputError(f"{name} must be True, False or None, not {value!r}.")
    if not isinstance(construction.claim, ClaimedRate | None):
        raise InputError('claim must be like scolab.ClaimedRate("1/n", bound="lower").')
    for name, example in (("parameters", '{"d": 8}'), ("grid", '{"n": "8:128:5"}')):
        if not isinstance(getattr(construction, name), Mapping):
            raise InputError(f"{name} must be a dict, such as {example}.")


def _parameter(name: str, given: Any, floats: list[str]) -> Parameter:
    """Build a user's parameter. `floats` names the earlier attributes known to be floats."""
    if isinstance(given, tuple | list) and given and all(isinstance(word, str) for word in given):
        if not all(re.fullmatch(r"\w[\w.+-]{0,39}", word) for word in given):
            raise InputError(f"the choices of {name} must be plain words, not {given!r}.")
        return Parameter(
            name=name, default=lambda p: given[0], default_text=given[0], choices=tuple(given)
        )

    def number(value: Any) -> int | float:
        if not isinstance(value, Real):
            raise InputError(
                f"the default of {name} must be a number, a function of p that returns one, or a "
                f"tuple of words, not {value!r}."
            )
        return int(value) if isinstance(value, Integral) else float(value)

    if not callable(given):
        whole, text = isinstance(number(given), int), f"{number(given):g}"
        constant = Parameter(name=name, default=lambda p: fixed, default_text=text).typed(whole)
        fixed: Value = constant.checked(number(given))
        return constant

    def evaluated(p: Point) -> int | float:
        try:
            value = given(p)
        except Exception as error:
            sees = ", which sees only the parameters before it," * isinstance(error, AttributeError)
            raise with_users_line(error, f"the default of {name}{sees} failed at {p}") from error
        return number(value)

    text = "a function of the point"
    varying = Parameter(name=name, default=evaluated, default_text=text).typed(whole=False)
    if can_return_float(given, floats):
        return replace(varying, default=lambda p: varying.checked(evaluated(p)))
    return replace(varying, typed_by_default=True)


def parameters_from(given: Mapping[str, Any], taken: Sequence[str] = ()) -> tuple[Parameter, ...]:
    floats, parameters = ["eta", "tau"], []
    for name, value in given.items():
        if not re.fullmatch(r"[^\W\d_]\w{0,39}", str(name)) or keyword.iskeyword(name):
            raise InputError(
                f"a parameter cannot be called {name!r}: p.{name} is not valid Python."
            )
        if normalise_name(name) in (*_TAKEN, *taken):
            raise InputError(f"the name {name!r} is taken (case is ignored). Rename the parameter.")
        parameter = value if isinstance(value, Parameter) else _parameter(name, value, floats)
        if not (parameter.whole or parameter.typed_by_default or parameter.is_text):
            floats.append(name)
        parameters.append(parameter)
    return tuple(parameters)


def checked_name(kind: str, given: object, file: str) -> str:
    """Return a plug-in's name: the one given, or else its file's stem, or else its kind."""
    name = given or re.sub(r"^\W+|[^\w .-]", "_", file)[:80] or kind
    if not isinstance(name, str) or not re.fullmatch(_NAME, name):
        raise InputError(
            f"your {kind} cannot be called {name!r}. Begin with a letter, and use up to 80 "
            "letters, digits, spaces and . _ -"
        )
    return name


def adopt(
    construction: Construction,
    about: About = About(),  # noqa: B008 (it is immutable)
    shortcuts: Shortcuts = Shortcuts(),  # noqa: B008
    file: str = "",
) -> Problem:
    """Validate a construction and return its `Problem`. If unnamed, it takes the stem `file`."""
    name = checked_name("construction", construction.name, file)
    with errors_prefixed(name):
        _check_description(construction)
        parameters = parameters_from(construction.parameters)
    return Problem(name, parameters, construction, about, shortcuts)
