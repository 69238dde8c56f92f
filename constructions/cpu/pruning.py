"""Delete the cached kernels that an edit has outdated, or that nobody has used for long.

Each use of a kernel renews an empty marker beside its files, named after the kernel and its origin.
Deleting a kernel that is still wanted costs only a compilation, so no lock is needed.
"""

import atexit
import hashlib
import os
import re
import time
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

_LONGEST_UNUSED = 30 * 24 * 3600  # seconds
_MOST_KERNELS = 1000
_NAME = r"(?P<kernel>[^.]+_[0-9a-f]{16})"
_MARKER = re.compile(rf"{_NAME}\.(?P<origin>[0-9a-f]{{16}})\.used")
# An index, the code of one signature, or what a process left that was killed as it wrote either.
_NUMBAS_FILE = re.compile(rf"[^.]+\.{_NAME}-\d+\.py\d+\w*\.(nbi|\d+\.nbc)(\.tmp\.\w+)?")


@dataclass
class _Uses:
    """What this process did in one cache folder."""

    kernels: set[str] = field(default_factory=set)
    # For each origin that had to be compiled, when its files were last edited.
    edited: dict[str, float] = field(default_factory=dict)


_uses: defaultdict[Path, _Uses] = defaultdict(_Uses)


def _modified(file: str | Path) -> float:
    try:
        return os.stat(file).st_mtime
    except (OSError, ValueError):  # it has just been deleted, or is a notebook's cell
        return 0.0


def note_use(
    folder: Path, kernel: str, kind: object, files: Collection[str], compiled: bool
) -> None:
    """Record that a kernel was loaded or compiled, and have the folder pruned if it was compiled.

    Its origin is its `kind` and the paths of its source `files`. An edit leaves those as they are.
    """
    origin = hashlib.sha256(repr((kind, sorted(files))).encode()).hexdigest()[:16]
    _uses[folder].kernels.add(kernel)
    if compiled:
        _uses[folder].edited[origin] = max(map(_modified, files), default=0.0)
    with suppress(OSError):
        (folder / f"{kernel}.{origin}.used").touch()


def _prune(folder: Path, uses: _Uses) -> None:
    files: defaultdict[str, list[Path]] = defaultdict(list)
    outdated, wanted = set[str](), set[str]()
    for file in folder.iterdir():
        if found := _MARKER.fullmatch(file.name):
            used_since_edit = _modified(file) >= uses.edited.get(found["origin"], 0.0)
            (wanted if used_since_edit else outdated).add(found["kernel"])
        if found := found or _NUMBAS_FILE.fullmatch(file.name):
            files[found["kernel"]].append(file)
    # Two copies of a user's file share a kernel, which the one that is not edited still wants.
    outdated -= wanted
    last_use = {kernel: max(map(_modified, own)) for kernel, own in files.items()}
    latest = sorted(files.keys() - outdated, key=last_use.__getitem__)[-_MOST_KERNELS:]
    kept = {kernel for kernel in latest if last_use[kernel] > time.time() - _LONGEST_UNUSED}
    for kernel in files.keys() - kept - uses.kernels:
        # The code goes before its index, or a new index could give its number to another signature.
        with suppress(OSError):
            for file in sorted(files[kernel], key=lambda file: file.suffix != ".nbc"):
                file.unlink(missing_ok=True)


@atexit.register
def prune() -> None:
    """Prune at exit, by when the run has renewed the kernels that an edit left valid."""
    for folder, uses in list(_uses.items()):
        if uses.edited:
            with suppress(OSError):
                _prune(folder, uses)
