"""Validate the output folder before the work, and write all its files or none afterwards."""

import errno
import json
import os
import platform
import re
import shutil
import tempfile
import uuid
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from ... import __version__
from ...errors import InputError
from ...spreadsheets import as_text

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
RECORD = "run.json"
STORING = ("sweep", "stability", "trajectory", "schedules", "verify", "ceiling")
LAYOUT = "figure.json"
_STAGING = ".scolab-staging-"
_EARLIER = "earlier-files"
# An edited run.json must not make a run delete any other kind of file.
_OUR_NAMES = re.compile(r"\w[\w .+-]*\.(csv|png|pdf|html|md|tex|bib|svg|json)")

Content: TypeAlias = bytes | Callable[[Path], object]  # the bytes, or a function that writes them


def as_csv(table: "pd.DataFrame") -> Content:
    def write(path: Path) -> None:
        texts = [name for name, kind in table.dtypes.items() if kind.kind in "OT"]
        risky = [k for k in texts if any(as_text(v) is not v for v in table[k].unique())]
        safe = table.assign(**{str(name): table[name].map(as_text) for name in risky})
        safe.rename(columns=as_text).to_csv(path, index=False)

    return write


def folder_named(typed: str) -> Path:
    if not typed.strip():
        raise InputError("--out is empty. Give a folder's name, or leave the flag out.")
    return Path(os.path.expanduser(typed))


def versions() -> dict[str, str]:
    packages = ("numpy", "numba", "scipy", "pandas", "matplotlib")
    found = {"scolab": __version__, "python": platform.python_version()}
    return found | {name: version(name) for name in packages}


def _written_before(folder: Path, kind: str) -> set[str]:
    """Return the files that an earlier run's record lists as its own."""
    try:
        record = json.loads((folder / RECORD).read_text(encoding="utf-8-sig"))
        if record["program"] != "scolab" or record["format_version"] > FORMAT_VERSION:
            return set()
        earlier, names = record["kind"], {RECORD, *filter(_OUR_NAMES.fullmatch, record["files"])}
    except (OSError, ValueError, TypeError, KeyError):
        return set()
    # A merge's table can be made again from the store.
    if earlier != kind and not (earlier == "merge" and kind in STORING):
        raise InputError(
            f"{folder} holds the results of `scolab {earlier}`, which would be lost. Choose "
            "another folder with --out."
        )
    return names


def kind_of(folder: Path) -> str:
    """Return the name of the command that wrote this folder, or "" if none did."""
    try:
        return str(json.loads((folder / RECORD).read_text("utf-8-sig"))["kind"])
    except (OSError, ValueError, KeyError, TypeError):
        return ""


def _unwritable(folder: Path, error: OSError) -> InputError:
    cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
    full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    fix = "Free some space, and run the same command" if full else "Choose another with --out"
    return InputError(f"cannot write to the folder {folder}: {cause}. {fix}.")


def make(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise _unwritable(folder, error) from None


def clear_leftovers(folder: Path) -> None:
    """Remove the staging folders of killed runs. The caller must hold the folder's lock."""
    for staging in folder.glob(f"{_STAGING}*"):
        shutil.rmtree(staging, ignore_errors=True)


def prepare(folder: Path, kind: str, names: Collection[str]) -> None:
    """Create the folder, and check that the command `kind` may write these files in it."""
    make(folder)
    ours = _written_before(folder, kind)
    for name in (*names, RECORD):
        if os.path.lexists(folder / name) and (name not in ours or (folder / name).is_dir()):
            raise InputError(
                f"{folder / name} is not from a run of this version of scolab, and would be "
                "overwritten. Move it, or choose another folder with --out."
            )


class _HeldOpenError(InputError):
    """A file is open in a program such as Excel, so Windows will not move, replace or delete it."""


def _move(source: Path, target: Path, shown: Path) -> None:
    try:
        os.replace(source, target)
    except OSError as error:
        if not isinstance(error, PermissionError) and error.errno != errno.EBUSY:
            raise
        raise _HeldOpenError(
            f"cannot replace {shown}: it is open in another program, such as Excel, or is "
            "protected. Close it, and run the same command."
        ) from None


def _require_closed(folder: Path, names: Collection[str]) -> None:
    for path in (folder / name for name in sorted(names)):
        if os.path.lexists(path):
            _move(path, path, path)  # which changes nothing, but fails as a real move would


def _swap_in(staging: Path, folder: Path, new: Collection[str], outdated: Collection[str]) -> None:
    """Move all the staged files into the folder, or none of them."""
    _require_closed(folder, {RECORD, *new, *outdated})
    earlier = staging / _EARLIER
    earlier.mkdir()
    with ExitStack() as undo:
        undo.callback(earlier.rmdir)
        for name in (*new, *outdated):
            if os.path.lexists(folder / name):
                _move(folder / name, earlier / name, folder / name)
                undo.callback(os.replace, earlier / name, folder / name)
        # After a kill at any moment, the folder must hold a record that lists its files.
        had_record = (folder / RECORD).exists()
        if had_record:
            shutil.copyfile(folder / RECORD, earlier / RECORD)
            undo.callback((earlier / RECORD).unlink, missing_ok=True)
        for name in (RECORD, *new):
            _move(staging / name, folder / name, folder / name)
            if name == RECORD and had_record:
                undo.callback(os.replace, earlier / name, folder / name)
            undo.callback(os.replace, folder / name, staging / name)
        undo.pop_all()


def _set_aside(staging: Path, folder: Path) -> Path:
    """Keep results that could not be moved into place, as they may have taken hours."""
    candidates = (folder / f"new-results-{number}" for number in count(1))
    return staging.rename(
        next(candidate for candidate in candidates if not os.path.lexists(candidate))
    )


def write(
    folder: Path,
    kind: str,
    files: Mapping[str, Content],
    record: Mapping[str, object],
    keep: bool = False,
) -> None:
    """Replace the earlier run's files, but only once all the new ones are on the disk.

    With `keep`, earlier files with other names stay.
    """
    outdated = _written_before(folder, kind) - {RECORD, *files}
    kept, outdated = (sorted(outdated), set()) if keep else ([], outdated)
    about = {"program": "scolab", "format_version": FORMAT_VERSION, "kind": kind, **record}
    text = json.dumps(about | {"versions": versions(), "files": [*files, *kept]}, indent=2)
    staging = folder / f"{_STAGING}{uuid.uuid4().hex[:8]}"
    try:
        staging.mkdir()
        (staging / RECORD).write_text(text + "\n", encoding="utf-8")
        for name, content in files.items():
            if isinstance(content, bytes):
                (staging / name).write_bytes(content)
            else:
                content(staging / name)
        for staged in staging.iterdir():
            with staged.open("rb+") as file:
                os.fsync(file.fileno())
        try:
            _swap_in(staging, folder, files, outdated)
        except _HeldOpenError as error:
            raise InputError(
                f"{error} Nothing is lost: the earlier files are unchanged, and the new ones are "
                f"in {_set_aside(staging, folder)}."
            ) from None
    except OSError as error:
        if (staging / _EARLIER).exists():  # they could not all be moved back
            raise InputError(
                f"cannot replace the files in {folder}: {error.strerror}. Those that are missing "
                f"there, new and earlier, are in {_set_aside(staging, folder)}."
            ) from None
        raise _unwritable(folder, error) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def require_replaceable(folder: Path, kind: str) -> None:
    """Refuse, before the work, if a file of the earlier run is open in another program."""
    try:
        _require_closed(folder, _written_before(folder, kind))
    except OSError as error:
        raise _unwritable(folder, error) from None
