"""Validate the output folder before the work, and write all its files or none afterwards.

A run replaces only what it can make again: the unedited files of the same job. Any other earlier
files are moved to a numbered folder inside.
"""

import errno
import hashlib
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
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from ... import __version__
from ...analysis.wording import listed
from ...errors import InputError
from ...spreadsheets import as_text

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
RECORD = "run.json"
STORING = ("sweep", "stability", "trajectory", "schedules", "verify", "ceiling")
LAYOUT = "figure.json"
CLAIMS = "figures.json"  # the curves of a verification
CHECKER = "check_certificate.py"
_STAGING = ".scolab-staging-"
_REPLACED = "replaced-files"
# An edited run.json must not make a run delete any other kind of file.
_OUR_NAMES = re.compile(
    rf"\w[\w .+-]*\.(csv|png|pdf|html|md|tex|bib|svg|json)|{re.escape(CHECKER)}"
)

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


def folder_beside(source: Path, command: str, typed: str | None) -> Path:
    """Return the folder for what a command makes of a folder or a file, unless --out gives one."""
    if typed is not None:
        return folder_named(typed)
    return source / command if source.is_dir() else Path("results", f"{source.stem}-{command}")


def versions() -> dict[str, str]:
    packages = ("numpy", "numba", "scipy", "pandas", "matplotlib")
    found = {"scolab": __version__, "python": platform.python_version()}
    return found | {name: version(name) for name in packages}


class _EarlierRun(NamedTuple):
    """What a folder's record says of the run that wrote it."""

    names: frozenset[str] = frozenset()  # of its files, without the record
    digests: Mapping[str, str] = MappingProxyType({})  # of those files as they were written
    job: object = None
    command: str = ""


def _job_of(record: Mapping[str, Any]) -> object:
    return record["kind"], record.get("job", record.get("command"))


def _earlier_run(folder: Path, kind: str) -> _EarlierRun | None:
    try:
        record = json.loads((folder / RECORD).read_text(encoding="utf-8-sig"))
        if record["program"] != "scolab" or record["format_version"] > FORMAT_VERSION:
            return None
        names = frozenset(filter(_OUR_NAMES.fullmatch, record["files"]))
        digests, command = dict(record.get("digests", {})), str(record.get("command", ""))
        earlier = _EarlierRun(names - {RECORD}, digests, _job_of(record), command)
    except (OSError, ValueError, TypeError, KeyError):
        return None
    # A merge's table can be made again from the store.
    if record["kind"] != kind and not (record["kind"] == "merge" and kind in STORING):
        raise InputError(
            f"{folder} holds the results of `scolab {record['kind']}`, which would be lost. Choose "
            "another folder with --out."
        )
    return earlier


def _written_before(folder: Path, kind: str) -> set[str]:
    """Return the files that an earlier run's record lists as its own, and the record."""
    earlier = _earlier_run(folder, kind)
    return {RECORD, *earlier.names} if earlier else set()


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _recorded(folder: Path, key: str) -> str:
    try:
        return str(json.loads((folder / RECORD).read_text("utf-8-sig"))[key])
    except (OSError, ValueError, KeyError, TypeError):
        return ""


def kind_of(folder: Path) -> str:
    """Return the name of the command that wrote this folder, or "" if none did."""
    return _recorded(folder, "kind")


def command_of(table: Path) -> str:
    """Return the command line that wrote a results table, or "" if that is not known."""
    return _recorded(table.parent, "command") if table.name == "results.csv" else ""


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


def _swap_in(
    staging: Path, folder: Path, earlier: Path, new: Collection[str], outdated: Collection[str]
) -> None:
    """Move all the staged files into the folder and the old ones to `earlier`, or none at all."""
    _require_closed(folder, {RECORD, *new, *outdated})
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


def _numbered(folder: Path, stem: str) -> Path:
    candidates = (folder / f"{stem}-{number}" for number in count(1))
    return next(candidate for candidate in candidates if not os.path.lexists(candidate))


def _set_aside(staging: Path, folder: Path) -> Path:
    """Keep results that could not be moved into place, as they may have taken hours."""
    return staging.rename(_numbered(folder, "new-results"))


def _stage(staging: Path, files: Mapping[str, Content]) -> None:
    for name, content in files.items():
        if isinstance(content, bytes):
            (staging / name).write_bytes(content)
        else:
            content(staging / name)
        with (staging / name).open("rb+") as file:
            os.fsync(file.fileno())


def _worth_keeping(
    folder: Path, earlier: _EarlierRun, going: Collection[str], new: Mapping[str, str], same: bool
) -> str:
    """Describe the files that are `going`, or return "" if replacing them loses nothing.

    `new` has the digests of the files that replace them, and `same` is true if the job is the same.
    """
    found = {name: digest_of(folder / name) for name in sorted(going) if (folder / name).is_file()}
    lost = [name for name, digest in found.items() if digest != new.get(name)]
    edited = [name for name in lost if earlier.digests.get(name, found[name]) != found[name]]
    # A record with no digests cannot vouch for its files.
    if not (edited or (lost and not (same and earlier.digests))):
        return ""
    whose = "The earlier files" if same else f"The files of `{earlier.command}`"
    return whose + (f", with your edits to {listed(edited)}," if edited else "")


def write(
    folder: Path,
    kind: str,
    files: Mapping[str, Content],
    record: Mapping[str, object],
    keep: bool = False,
) -> str:
    """Write a run's files in place of the earlier run's, once all the new ones are on the disk.

    Two runs are the same job if their records have the same `job`, or else the same `command`. With
    `keep`, the same job's files with other names stay. Return a sentence on where any earlier files
    have been moved to.
    """
    about = {"program": "scolab", "format_version": FORMAT_VERSION, "kind": kind, **record}
    earlier = _earlier_run(folder, kind) or _EarlierRun()
    same, others = earlier.job == _job_of(about), earlier.names - files.keys()
    kept = sorted(others) if keep and same else []
    staging = folder / f"{_STAGING}{uuid.uuid4().hex[:8]}"
    try:
        staging.mkdir()
        _stage(staging, files)
        digests = {name: digest_of(staging / name) for name in files}
        moved = _worth_keeping(folder, earlier, earlier.names - {*kept}, digests, same)
        digests |= {name: earlier.digests[name] for name in kept if name in earlier.digests}
        about |= {"versions": versions(), "files": [*files, *kept], "digests": digests}
        _stage(staging, {RECORD: (json.dumps(about, indent=2) + "\n").encode()})
        room = _numbered(folder, "earlier") if moved else staging / _REPLACED
        try:
            _swap_in(staging, folder, room, files, others - {*kept})
        except _HeldOpenError as error:
            raise InputError(
                f"{error} Nothing is lost: the earlier files are unchanged, and the new ones are "
                f"in {_set_aside(staging, folder)}."
            ) from None
        except OSError as error:
            if not room.exists():  # they were all moved back
                raise
            places = [str(_set_aside(staging, folder)), *([str(room)] if moved else [])]
            raise InputError(
                f"cannot replace the files in {folder}: {error.strerror}. Those that are missing "
                f"there, new and earlier, are in {listed(places)}."
            ) from None
    except OSError as error:
        raise _unwritable(folder, error) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return moved and f"{moved} are now in {room}."


def require_replaceable(folder: Path, kind: str) -> None:
    """Refuse, before the work, if a file of the earlier run is open in another program."""
    try:
        _require_closed(folder, _written_before(folder, kind))
    except OSError as error:
        raise _unwritable(folder, error) from None
