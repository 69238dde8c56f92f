"""The `scolab run` command."""

import argparse
import hashlib
import os
import re
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...errors import (
    InputError,
    errors_prefixed,
    flags_as_keys,
    is_file_name,
    match_name,
    normalise_name,
)
from ...spreadsheets import decoded, file_content
from ..catalogue import terms_of
from ..experiments.sweep import Experiment
from ..options import TOML_KEYS
from ..planning.grid import CORE
from ..planning.looks import look_from
from . import flags

SUMMARY = "run the sweep that a TOML file describes"
EPILOG = """\
The keys are the flags of `scolab sweep`, with a [params] table for --set:

  construction = "lemma19"
  n = "16:1024:7"
  horizon = "4*n"
  sampling = ["replacement", "reshuffle"]

  [params]
  d = "4*n"
"""
_SPELLINGS = {"T": "steps", "set": "params", "algorithms": "algorithm", "parameters": "params"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EPILOG
    parser.add_argument("file", metavar="FILE.toml", help="The file that describes the sweep.")
    out = "the file's `out`, or results/<FILE>"
    flags.add(parser, "dry_run", "workers", "scheduler", out=out)
    flags.add_style(parser)


def _with_backslashes_kept(text: str) -> str:
    """Double lone backslashes, so that TOML does not read a Windows path as escape sequences."""
    escape = r'\\(?:\\|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|"(?![ \t]*(?:$|[,\]#]))|\s)|(\\)'
    return re.sub(escape, lambda found: found[0] * (2 if found[1] else 1), text, flags=re.M)


def _document(content: bytes) -> dict[str, Any]:
    try:
        return tomllib.loads(_with_backslashes_kept("\n".join(decoded(content).splitlines())))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"it is not valid TOML: {error}. Text and formulas go in straight quotes, as in "
            'n = "16:1024:7".'
        ) from None


def _beside(path: Path, key: str, value: object) -> str:
    if not (isinstance(value, str) and value.strip()):
        raise InputError(f"{key} must be a name in quotes, not {value!r}.")
    return str(path.parent / os.path.expanduser(re.sub(r"(?<=.)\\+", "/", value)))


def _with_files_beside(path: Path, key: str, value: object) -> object:
    """Make each Python file that a value names, alone or in a list or a table, relative to path."""
    if isinstance(value, list):
        return [_with_files_beside(path, key, item) for item in value]
    if isinstance(value, dict):
        return {name: _with_files_beside(path, key, item) for name, item in value.items()}
    if not (isinstance(value, str) and any(map(is_file_name, value.split(",")))):
        return value
    if "," in value and not os.path.isfile(_beside(path, key, value)):
        return _with_files_beside(path, key, [item.strip() for item in value.split(",")])
    return _beside(path, key, value)


def read_options(path: Path, content: bytes) -> dict[str, Any]:
    """Read a sweep's options from TOML. Paths in the file are relative to its own folder."""
    options: dict[str, Any] = {}
    for typed, value in _document(content).items():
        if typed in _SPELLINGS:
            raise InputError(f"unknown key {typed!r}. Write {_SPELLINGS[typed]!r}.")
        key = match_name(typed, TOML_KEYS, "key")
        if key in options:
            raise InputError(f"{key} is given twice. Give it once.")
        if key == "construction" and isinstance(value, str):
            value = terms_of(value)
        if key in ("construction", "algorithm", "metric"):
            value = _with_files_beside(path, key, value)
        if key == "out":
            value = _beside(path, key, value)
        options[key] = value
    for table in ("hyper", "best", "worst"):
        for typed in options[table] if isinstance(options.get(table), dict) else ():
            if typed in TOML_KEYS and (table == "hyper" or typed not in CORE):
                raise InputError(f"{typed} does not belong in [{table}]. Move its line above that.")
    params = options.get("params")
    for typed in params if isinstance(params, dict) else ():
        if typed in TOML_KEYS:
            raise InputError(f"{typed} is not a parameter. Move its line above [params].")
        data = params[typed] if params and normalise_name(typed) == "data" else None
        if isinstance(data, str) and os.path.isfile(beside := _beside(path, typed, data)):
            options["params"][typed] = beside
    return options


def run(args: argparse.Namespace) -> int:
    path = Path(os.path.expanduser(args.file))
    if is_file_name(args.file):
        raise InputError(f"`run` takes a TOML file. Try: scolab sweep --construction {args.file}")
    content = file_content(path)
    with errors_prefixed(str(path)), flags_as_keys():
        options = read_options(path, content) | {"dry_run": args.dry_run}
        if args.workers or args.scheduler:
            options |= {"workers": args.workers, "scheduler": args.scheduler, "threads": None}
        look = look_from(options | {k: v for k in ("style", "width") if (v := vars(args)[k])})
        experiment = Experiment.checked(options, args.command_line)
    # The command line is the same whatever the file says, so it does not tell the jobs apart.
    job = f"{args.command_line} {hashlib.sha256(content).hexdigest()[:16]}"
    experiment = replace(experiment, record={**experiment.record, "job": job})
    out = options.get("out", str(Path("results", path.stem))) if args.out is None else args.out
    experiment.run_or_preview(out, args.dry_run, look)
    return 0
