"""Read an option's value as text, whether it came from a flag, a TOML file or Python."""

import os
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from ...errors import InputError, errors_prefixed
from .values import parse_count


def as_text(key: str, value: Any) -> str:
    """Write a number or a list as it would be typed on the command line."""
    if isinstance(value, str | os.PathLike):
        return str(value)
    if isinstance(value, Real) and not isinstance(value, bool):
        return str(int(value)) if isinstance(value, Integral) else repr(float(value))
    if isinstance(value, Iterable) and not isinstance(value, Mapping | bytes):
        items = value.tolist() if hasattr(value, "tolist") else list(value)
        if items != []:
            return ",".join(
                as_text(key, item) for item in (items if isinstance(items, list) else [items])
            )
    flag = key.replace("_", "-")
    raise InputError(f"--{flag} takes a number, text or a list of them, not {value!r}.")


def text_of(options: Mapping[str, Any], key: str) -> str | None:
    return None if options.get(key) is None else as_text(key, options[key])


def count(options: Mapping[str, Any], key: str, low: int, high: int) -> int | None:
    """Read an integer option that must lie between `low` and `high`, or None if it is absent."""
    text = text_of(options, key)
    with errors_prefixed("--" + key.replace("_", "-")):
        return None if text is None else parse_count(text, "it", low, high)


def assignments(options: Mapping[str, Any], key: str) -> list[tuple[str, Any]]:
    """Read an option that is a mapping, or from the command line a list of pairs."""
    pairs = options.get(key) or {}
    if isinstance(pairs, Mapping):
        pairs = list(pairs.items())
    if not (isinstance(pairs, list) and all(isinstance(pair, tuple) for pair in pairs)):
        raise InputError(f"{key} must map each name to its value, and cannot be {pairs!r}.")
    return [(str(name), value) for name, value in pairs]


def switch(options: Mapping[str, Any], key: str) -> bool:
    """Read an option that is true or false, and false unless it is given."""
    if not isinstance(value := options.get(key), bool | None):
        raise InputError(f"{key} is true or false, not {value!r}.")
    return bool(value)
