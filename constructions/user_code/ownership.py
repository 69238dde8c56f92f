"""Tell the user's own code from installed libraries, by the metadata that installers write."""

import csv
import hashlib
import os
import re
import site
import sys
import sysconfig
import types
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path, PurePosixPath

from ...loaded_code import PACKAGE, ROOT

_PYTHON = {Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "platstdlib")}
_PYTHON.add(Path(sys.base_exec_prefix, "DLLs").resolve())
_SCOLAB = {PACKAGE, *(ROOT / name for name in ("constructions", "runners", "analysis"))}

loaded_files: set[str] = set()  # a construction's file is the user's, even among scolab's own


def _paths_of(record: Path) -> set[str]:
    """Return the paths that a distribution installed. A final / stands for a whole tree."""
    distribution = metadata.Distribution.at(record)
    if listing := distribution.read_text("RECORD"):
        files = {row[0].replace("\\", "/") for row in csv.reader(listing.splitlines()) if row}
        folders = {PurePosixPath(name) for name in {file.rpartition("/")[0] for file in files}}
        return files | {str(each) for folder in folders for each in (folder, *folder.parents)}
    # Setuptools leaves NAME.egg-info, with no version, beside the sources of an editable install.
    if "-" not in record.stem and str(record.parent) not in site.getsitepackages():
        return set()
    # Linux distributions often remove the list of files.
    names = (distribution.read_text("top_level.txt") or record.stem.partition("-")[0]).split()
    return {f"{spelling}/" for name in names for spelling in (name, name.lower())}


@cache
def _installed_in(folder: Path, modified: int) -> dict[str, tuple[Path, ...]]:
    """Map each installed path to the metadata of its distributions. `modified` keys the cache."""
    owners: dict[str, tuple[Path, ...]] = {}
    for name in sorted(os.listdir(folder)):
        if name.endswith((".dist-info", ".egg-info")):
            record = folder / name
            for path in _paths_of(record):
                owners[path] = (*owners.get(path, ()), record)
    return owners


def _records_of(path: Path) -> tuple[Path, ...]:
    for depth, folder in enumerate(path.parents, start=1):
        with suppress(OSError, UnicodeError):
            owners, inner = _installed_in(folder, folder.stat().st_mtime_ns), path.parts[-depth:]
            tree = inner[0].partition(".")[0] + "/"
            if records := owners.get("/".join(inner)) or owners.get(tree):
                return records
    return ()


def _release(distribution: metadata.Distribution) -> str:
    release = f"{distribution.name} {distribution.version}"
    # A package from a folder or a repository is often installed again under the same number.
    if distribution.read_text("direct_url.json"):
        rows = (distribution.read_text("RECORD") or "").splitlines()
        release += " " + hashlib.sha256("".join(sorted(rows)).encode()).hexdigest()[:16]
    return release


@cache
def _releases(record: Path) -> str:
    """Name a distribution's release, and those of all that it requires."""
    found, asked = set(), set()
    pending: list[metadata.Distribution] = [metadata.Distribution.at(record)]
    while pending:
        distribution = pending.pop()
        found.add(_release(distribution))
        for requirement in distribution.requires or ():
            name = re.split(r"[^\w.-]", requirement)[0]
            if name not in asked and not re.search(r";.*\bextra\b", requirement):
                asked.add(name)
                with suppress(metadata.PackageNotFoundError, ValueError):
                    pending.append(metadata.Distribution.from_name(name))
    return ", ".join(sorted(found))


@cache
def _owners(absolute: str) -> tuple[Path | str, ...]:
    """Return who installed this path: scolab, Python, some distributions, or nobody."""
    path = Path(absolute).resolve()
    if not _SCOLAB.isdisjoint(path.parents):
        return ("scolab",)
    for folder in _PYTHON.intersection(path.parents):
        if path.relative_to(folder).parts[0] not in ("site-packages", "dist-packages"):
            return ("Python",)
    # Nix and Spack link to packages from a common folder, so the metadata may be at either end.
    return _records_of(Path(absolute)) or _records_of(path)


def is_users(file: str) -> bool:
    """Return whether this file is the user's code, as a file of an editable install is."""
    # Cython's tracebacks name sources that were never installed.
    if file.startswith("<frozen") or (file.endswith((".pyx", ".pxi")) and not os.path.exists(file)):
        return False
    return os.path.abspath(file) in loaded_files or not _owners(os.path.abspath(file))


def release_of(file: str) -> str:
    """Return text that changes when the library that holds this file is upgraded."""
    owners = _owners(os.path.abspath(file))
    return "; ".join(each if isinstance(each, str) else _releases(each) for each in owners)


def locations_of(module: object) -> list[str]:
    """Return a module's file, or a namespace package's folders. A built-in module has neither."""
    names = vars(module) if isinstance(module, types.ModuleType) else {}
    if isinstance(file := names.get("__file__"), str):
        return [file]
    try:
        return list(names.get("__path__", ()))
    except (KeyError, TypeError):  # a namespace package looks for its parent, which may be gone
        return [str(names["__name__"])]


def is_python(module: types.ModuleType) -> bool:
    """Return whether a module is Python code or a namespace package, and not an extension."""
    return not str(vars(module).get("__file__")).endswith(tuple(EXTENSION_SUFFIXES))


def is_users_module(module: object) -> bool:
    """Return whether this is the user's module. One made by hand, with no file, is."""
    if not isinstance(module, types.ModuleType):
        return False
    if locations := locations_of(module):
        return any(map(is_users, locations))
    package = module.__name__.partition(".")[0]
    if package != module.__name__ and package in sys.modules:
        return is_users_module(sys.modules[package])
    return package not in sys.stdlib_module_names
