"""A digest of a user's plug-in, which changes with anything that its functions can reach.

It is the same in every process. Libraries are known by their names and releases.
"""

import hashlib
import uuid
import weakref
from typing import Any, Self

import numpy as np

from ...errors import InputError
from .contents import PLAIN, contents_of
from .importing import CONSTRUCTION_MODULE, FreshLoader, forget_edited_imports
from .ownership import is_users, release_of
from .reach import Reach

# For each function behind a compiled or memoised helper, its digest when that was last used.
_last_seen: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()


class Version(str):
    """A digest. If it has a `doubt`, which says why an edit could go unseen, it is never reused."""

    doubt: str

    def __new__(cls, digest: str, doubt: str = "") -> Self:
        version = super().__new__(cls, digest)
        version.doubt = doubt
        return version


NO_VERSION = Version("")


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


def _refresh(helper: Any) -> str:
    """Make a helper follow its source and globals as they are now, or say why it cannot."""
    function = helper.__wrapped__
    names, digest = function.__globals__, digest_of(function)
    is_fresh = names.get("__name__") == CONSTRUCTION_MODULE or isinstance(
        names.get("__loader__"), FreshLoader
    )
    # One that the user imported may hold anything from before, even from Numba's disk cache.
    is_unknown = hasattr(helper, "recompile") and not is_fresh
    if _last_seen.setdefault(function, "" if is_unknown else digest) == digest:
        return ""
    if hasattr(helper, "recompile"):
        helper.recompile()
        # A Dask worker would know it by this name, and use the copy that it already has.
        vars(helper).pop("_MemoMixin__uuid", None)
    elif hasattr(helper, "cache_clear"):
        helper.cache_clear()
    else:
        return f"{function.__name__} was compiled before a change to something that it uses"
    _last_seen[function] = digest
    return ""


def version_of_plug_in(name: str, plug_in: object, source: str) -> Version:
    """Return the plug-in's version, and refresh its helpers to run that version's code."""
    forget_edited_imports()
    try:
        reach = Reach(plug_in)
        # A caller reaches more than its callees, and takes in their code when it is compiled.
        helpers = sorted(_caching_helpers(reach), key=lambda each: len(Reach(each).values))
        doubts = [*reach.doubts(), *filter(None, map(_refresh, helpers))]
        # NumPy draws the samples, whether or not the plug-in names it.
        releases = sorted({*reach.releases, release_of(np.__file__)})
        digest = digest_of([plug_in, source, sorted(reach.modules.items()), releases])
    except InputError:
        raise
    except RecursionError:
        doubts = ["it uses data that is nested too deeply to follow"]
    except Exception as error:  # an object of the user's can fail in any way when it is examined
        doubts = [f"examining it failed with {type(error).__name__}"]
    if not doubts:
        return Version(digest)
    return Version(
        uuid.uuid4().hex,
        f"No stored trials of {name} are used, now or in a later run, as an edit could go unseen: "
        f"{doubts[0]}. A sweep can resume if it is Python code that reads its inputs at the top of "
        "its file.",
    )
