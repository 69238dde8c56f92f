"""A cell's key in the store is a digest of everything on which its trials depend."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from ...constructions.core.problem import Problem
from ...constructions.user_code.fingerprint import version_of_plug_in
from ...loaded_code import code_digest
from ..cells import Cell


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def version_of(problem: Problem) -> str:
    """Return a digest of all the code that decides a construction's trials."""
    users = [part for part in problem.parts if not part.built_in]
    versions = [version_of_plug_in(part.name, part.construction, part.source) for part in users]
    return _digest([code_digest(), versions])


def successor_of(version: str) -> str:
    """Return the version of code that looks like this one's, but has given another result."""
    return _digest(["after", version])


def users_plug_ins(cells: Sequence[Cell]) -> list[object]:
    """Return the user's own constructions, algorithms and metrics in these cells."""
    parts = {part for cell in cells for part in cell.problem.parts if not part.built_in}
    rules = {cell.algorithm.rule for cell in cells if cell.algorithm.rule.version}
    metrics = {each.score for cell in cells for each in cell.metrics if each.version}
    return [*(part.construction for part in parts), *(rule.described for rule in rules), *metrics]


def with_plug_ins(version: str, cell: Cell) -> str:
    """Add a user's algorithm and metrics to the version of the cell's construction."""
    own = list(filter(None, [cell.algorithm.rule.version, *(m.version for m in cell.metrics)]))
    return f"{version}+{_digest(own)}" if own else version


def name_of(cell: Cell, facts: Mapping[str, Any]) -> str:
    files = [value.digest for _, value in cell.point.params if hasattr(value, "digest")]
    protocol = [cell.tested, cell.t0, *cell.checkpoints]
    protocol += [] if cell.common_key is None else [cell.common_key]
    protocol += [int(cell.picks_key)] if cell.paired else []
    return _digest([facts["identity"], facts["version"], facts["columns"], files, *protocol])
