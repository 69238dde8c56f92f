"""A cell's key in the store is a digest of everything on which its trials depend."""

import hashlib
import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ... import errors
from ...constructions.core.problem import Problem
from ...constructions.user_code.fingerprint import Version, version_of_plug_in
from ..cells import Cell

_RUNNERS = Path(__file__).parents[1]
_DECIDING_FILES = ("cells", "engine/batches", "engine/divergence")
_DECIDING_FOLDERS = ("../constructions", "core", "algorithms", "metrics", "backends")


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def _deciding_sources() -> list[str]:
    files = [file for folder in _DECIDING_FOLDERS for file in (_RUNNERS / folder).rglob("*.py")]
    files += [_RUNNERS / f"{name}.py" for name in _DECIDING_FILES]
    files.append(_RUNNERS.parent / "analysis/expressions.py")
    files += (Path(errors.__file__).parent / "torch").glob("*.py")
    return sorted(file.read_text("utf-8") for file in files)


# They are read now, so that a later edit is not attributed to the code that is already loaded.
_SOURCES = _deciding_sources()


@cache
def code_version() -> str:
    """Return a digest of the source of the built-in plug-ins, and of the back ends."""
    return _digest(_SOURCES)


def version_of(problem: Problem) -> Version:
    """Return a digest of all the code that decides a construction's trials, with any warning."""
    users = [part for part in problem.parts if not part.built_in]
    versions = [version_of_plug_in(part.name, part.construction, part.source) for part in users]
    doubts = " ".join(version.doubt for version in versions if version.doubt)
    return Version(_digest([code_version(), versions]), doubts)


def successor_of(version: Version) -> str:
    """Return the version of code that looks like this one's, but has given another result."""
    return _digest(["after", version])


def has_users_code(cell: Cell) -> bool:
    plug_ins = cell.algorithm.rule.version, *(each.version for each in cell.metrics)
    return any(plug_ins) or not all(part.built_in for part in cell.problem.parts)


def with_plug_ins(version: Version, cell: Cell) -> Version:
    """Add a user's algorithm and metrics to the version of the cell's construction."""
    own = list(filter(None, [cell.algorithm.rule.version, *(m.version for m in cell.metrics)]))
    doubts = " ".join(each.doubt for each in (version, *own) if each.doubt)
    return Version(f"{version}+{_digest(own)}", doubts) if own else version


def name_of(cell: Cell, facts: Mapping[str, Any]) -> str:
    files = [value.digest for _, value in cell.point.params if hasattr(value, "digest")]
    protocol = [cell.tested, cell.t0, *cell.checkpoints]
    protocol += [] if cell.common_key is None else [cell.common_key]
    protocol += [int(cell.picks_key)] if cell.paired else []
    return _digest([facts["identity"], facts["version"], facts["columns"], files, *protocol])
