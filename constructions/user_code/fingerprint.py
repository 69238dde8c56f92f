"""A digest of a user's plug-in, which changes with anything that its functions can reach.

It is the same in every process. Libraries are known by their names and releases. What it cannot
see, such as another program's output, shows when the lab runs a stored trial again.
"""

import hashlib
import os
import uuid
import weakref
from typing import Any

import numpy as np

from ...errors import InputError
from .contents import PLAIN, contents_of, unknown
from .importing import CONSTRUCTION_MODULE, FreshLoader, forget_edited_imports
from .opened_files import state_of, watch
from .ownership import is_users, release_of
from .reach import Reach

# For each function behind a compiled or memoised helper, its digest when that was last used.
_last_seen: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()


def digest_of(whole: object) -> str:
    known: dict[int, tuple[object, bytes]] = {}  # holding each value keeps its id unique

    def digest(value: Any) -> bytes:
        if type(value) in PLAIN:
            text = hex(value) if type(value) is int else ascii(value)  # ascii refuses a long int
            return hashlib.sha256(text.encode()).digest()
        if id(value) not in known:
            known[id(value)] = value, b"within itself"
            parts = list(map(digest, contents_of(value)))
            if type(value) in (set, frozenset):
                parts.sort()
            known[id(value)] = value, hashlib.sha256(b"".join([b"(", *parts])).digest()
        return known[id(value)][1]

    return digest(whole).hex()


def _caching_helpers(reach: Reach) -> list[Any]:
    """Return the user's helpers that cache machine code or results from earlier calls."""
    return [
        value
        for value in reach.values.values()
        if str(type(value).__module__).startswith("numba.") or hasattr(type(value), "cache_clear")
        if (code := getattr(getattr(value, "__wrapped__", None), "__code__", None))
        and is_users(code.co_filename)
    ]


def _refresh(helper: Any) -> None:
    """Make a helper follow its source and globals as they are now."""
    function = helper.__wrapped__
    names, digest = function.__globals__, digest_of(function)
    is_fresh = names.get("__name__") == CONSTRUCTION_MODULE or isinstance(
        names.get("__loader__"), FreshLoader
    )
    # One that the user imported may hold anything from before, even from Numba's disk cache.
    is_unknown = hasattr(helper, "recompile") and not is_fresh
    if _last_seen.setdefault(function, "" if is_unknown else digest) == digest:
        return
    if hasattr(helper, "recompile"):
        helper.recompile()
        # A Dask worker would know it by this name, and use the copy that it already has.
        vars(helper).pop("_MemoMixin__uuid", None)
    elif hasattr(helper, "cache_clear"):
        helper.cache_clear()
    _last_seen[function] = digest


def _named(reach: Reach) -> list[tuple[str, str]]:
    """Return the environment variables and the files that the code names, as they are now.

    Neither a variable nor a file that a C library opens can be seen being read.
    """
    variables = dict(os.environ)
    found = ((name, variables.get(name, "") + state_of(name)) for name in sorted(reach.strings))
    return [(name, state) for name, state in found if state]


def version_of_plug_in(name: str, plug_in: object, source: str) -> str:
    """Return the plug-in's version, refresh its helpers, and begin to watch the files it reads."""
    forget_edited_imports()
    try:
        reach = Reach(plug_in)
        watch(reach.functions)
        # A caller reaches more than its callees, and takes in their code when it is compiled.
        for helper in sorted(_caching_helpers(reach), key=lambda each: len(Reach(each).values)):
            _refresh(helper)
        # NumPy draws the samples, whether or not the plug-in names it.
        releases = sorted({*reach.releases, release_of(np.__file__)})
        return digest_of([plug_in, source, sorted(reach.modules.items()), releases, _named(reach)])
    except InputError:
        raise
    except Exception as error:  # an object of the user's can fail in any way when it is examined
        return unknown(f"Examining {name} failed with {type(error).__name__}") + uuid.uuid4().hex
