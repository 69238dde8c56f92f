"""The output folder: checked before the work, and written whole after it."""

import json
import os
import platform
import tempfile
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path

from .. import __version__
from ..errors import InputError

FORMAT_VERSION = 1
RECORD = "run.json"
FILES = ("results.csv", "fits.csv", "rates.png", "rates.pdf", "trials.csv")


def file_names(with_trials: bool) -> list[str]:
    return [name for name in FILES if with_trials or name != "trials.csv"]


def folder_named(typed: str) -> Path:
    if not typed.strip():
        raise InputError("--out is empty. Give a folder's name, or leave the flag out.")
    return Path(os.path.expanduser(typed))


def versions() -> dict[str, str]:
    packages = ("numpy", "numba", "scipy", "pandas", "matplotlib")
    found = {"scolab": __version__, "python": platform.python_version()}
    return found | {name: version(name) for name in packages}


def _written_before(folder: Path) -> set[str]:
    """The files that an earlier run's record lists as its own."""
    try:
        record = json.loads((folder / RECORD).read_text(encoding="utf-8-sig"))
        if record["program"] == "scolab" and record["format_version"] <= FORMAT_VERSION:
            return {RECORD, *record["files"]} & {RECORD, *FILES}
    except (OSError, ValueError, TypeError, KeyError):
        pass
    return set()


def _unwritable(folder: Path, error: OSError) -> InputError:
    cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
    return InputError(f"cannot write to the folder {folder}: {cause}. Choose another with --out.")


def prepare(folder: Path, names: list[str]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise _unwritable(folder, error) from None
    ours = _written_before(folder)
    for name in (*names, RECORD):
        if os.path.lexists(folder / name) and (name not in ours or (folder / name).is_dir()):
            raise InputError(
                f"{folder / name} is not from a run of this version of scolab, and would be "
                "overwritten. Move it, or choose another folder with --out."
            )


def write(
    folder: Path, writers: Mapping[str, Callable[[Path], object]], record: Mapping[str, object]
) -> None:
    """Replace the earlier run's files, but only once all the new ones are on the disk."""
    outdated = _written_before(folder) - {RECORD, *writers}
    about = {"program": "scolab", "format_version": FORMAT_VERSION, **record}
    text = json.dumps(about | {"versions": versions(), "files": list(writers)}, indent=2)
    try:
        with tempfile.TemporaryDirectory(dir=folder, prefix=".scolab-") as staging:
            Path(staging, RECORD).write_text(text + "\n", encoding="utf-8")
            for name, writer in writers.items():
                writer(Path(staging, name))
            for name in outdated:
                (folder / name).unlink(missing_ok=True)
            for name in (RECORD, *writers):
                Path(staging, name).replace(folder / name)
    except OSError as error:
        raise _unwritable(folder, error) from None
