"""Identify the code that decides a trial as this process has it, without comments or docstrings.

The package imports this module first, so the sources are read before any of them is loaded.
"""

import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# In a checkout the three sub-packages lie at the repository's root; a wheel has them here.
ROOT = PACKAGE if (PACKAGE / "runners").is_dir() else PACKAGE.parents[1]
_DECIDING = {
    PACKAGE: ("spreadsheets/*.py", "torch/*.py"),
    ROOT / "constructions": ("**/[!.]*.py",),
    ROOT / "analysis": ("bounds.py", "expressions.py", "worst_case/*.py"),
    ROOT / "runners": (
        *(f"{folder}/[!.]*.py" for folder in ("algorithms", "backends", "core", "metrics")),
        *("cells.py", "engine/batches.py", "engine/divergence.py"),
    ),
}


def _stamp(file: Path) -> tuple[int, ...] | None:
    with suppress(OSError):
        about = file.stat()
        return about.st_size, about.st_mtime_ns, about.st_ctime_ns
    return None


_STAMPS = {
    file: _stamp(file)
    for folder, patterns in _DECIDING.items()
    for pattern in patterns
    for file in sorted(folder.glob(pattern))
}
SOURCES = {file: file.read_bytes() for file in _STAMPS}
UNIQUE_TO_THIS_PROCESS = os.urandom(16)

# Parsing every file would add most of a second to each command, and they are formatted alike.
_STRING_OR_COMMENT = re.compile(
    rb"(?=[\"'#])(?:(\"{3}(?s:.*?)\"{3}|\"(?:[^\"\\\n]+|\\.)*+\"|'(?:[^'\\\n]+|\\.)*+')|#.*)"
)
_DOCSTRING = re.compile(rb':\n *r?"{3}(?s:.*?)"{3}')


@cache
def bare(source: bytes) -> bytes:
    """Return Python source without its comments, docstrings and blank lines."""
    lines = map(bytes.rstrip, _STRING_OR_COMMENT.sub(rb"\1", source).splitlines())
    # With a colon before it, the module's docstring looks like a function's.
    return _DOCSTRING.sub(b":", b"\n".join([b":", *filter(None, lines)]))[2:]


def _is_edited(file: Path) -> bool:
    if (stamp := _stamp(file)) == _STAMPS[file]:
        return False
    return stamp is None or bare(file.read_bytes()) != bare(SOURCES[file])


def code_digest(files: Iterable[Path] = SOURCES) -> str:
    """Return a digest of these files' code, which by default is all that decides a trial.

    A file that was edited since the package was imported may have been loaded in either form. The
    digest then matches that of no other process.
    """
    digest = hashlib.sha256()
    for file in files:
        digest.update(bare(SOURCES[file]) + b"\0")
        if _is_edited(file):
            digest.update(UNIQUE_TO_THIS_PROCESS)
    return digest.hexdigest()
