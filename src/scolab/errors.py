"""Bad input, and the matching of names that users type."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user can mend. The message names the cause and the mend."""


def normalise_name(name: str) -> str:
    """The form in which names are compared: case is ignored, and `-` is `_`."""
    return name.strip().lower().replace("-", "_")


def match_name(typed: str, names: Iterable[str], what: str) -> str:
    """The one of `names` that the user typed, or an error that offers the nearest."""
    known = {normalise_name(name): name for name in names}
    wanted = normalise_name(typed)
    if wanted in known:
        return known[wanted]
    if not known:
        raise InputError(f"unknown {what} {typed!r}: there are none, so leave it out.")
    near = [name for name in known if wanted and name.startswith(wanted)]
    if len(near) != 1:
        near = get_close_matches(wanted, known, n=1, cutoff=0.5)
    hint = f" Did you mean {known[near[0]]!r}?" if near else ""
    raise InputError(f"unknown {what} {typed!r}.{hint} Choose from: {', '.join(known.values())}.")
