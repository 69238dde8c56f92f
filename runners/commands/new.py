"""The `scolab new` command."""

import argparse
import os
from pathlib import Path

from ...errors import InputError, is_file_name, match_name, shell_word
from ..core.measures import require_free_name
from .copies import copy_of

SUMMARY = "write a construction, algorithm, metric or paper to start from, or copy a built-in"
TEMPLATES = Path(__file__).with_name("templates")
TEMPLATE = TEMPLATES / "construction.txt"
# The commands to try next, for each kind of file.
_NEXT = {
    "construction": ("check {}", "sweep --construction {}"),
    "sparse": ("check {}", "sweep --construction {}"),
    "algorithm": ("sweep --construction lemma19 --algorithm sgd,{} --n 8:64:4 --trials 200",),
    "metric": ("sweep --construction lemma19 --metric {} --n 8:64:4",),
    "paper": ("verify {}",),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE.py", help="The file to write. It must not exist.")
    parser.add_argument(
        "--kind", metavar="KIND", help=f"One of {', '.join(_NEXT)}. Default: construction."
    )
    parser.add_argument(
        "--from",
        dest="original",
        metavar="NAME",
        help="Write an editable copy of this built-in convex construction, such as lemma19.",
    )


def run(args: argparse.Namespace) -> int:
    kind = "construction" if args.kind is None else match_name(args.kind, _NEXT, "kind")
    if args.original is not None and kind != "construction":
        raise InputError(f"--from copies a construction. Leave out either it or --kind {kind}.")
    if not is_file_name(args.file):
        stem = Path(args.file).stem or f"my_{kind}"
        raise InputError(f"the file's name must end in .py, as in `scolab new {stem}.py`.")
    path = Path(os.path.expanduser(args.file.strip()))
    if path.stem in ("scolab", "numpy"):
        raise InputError(
            f"{path.name} would hide the package that it imports. Choose another name."
        )
    if kind == "metric":
        require_free_name(path.stem)
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and is left as it is. Choose another name.")
    if args.original is None:
        content = (TEMPLATES / f"{kind}.txt").read_bytes()
    else:
        content = copy_of(args.original, path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(content)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}. Choose another place.") from None
    print(f"Wrote {path}. Edit it, then:")
    for command in _NEXT[kind]:
        print("  scolab", command.format(shell_word(str(path))))
    return 0
