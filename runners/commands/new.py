"""The `scolab new` command."""

import argparse
import os
from pathlib import Path

from ...errors import InputError, is_file_name, shell_word

SUMMARY = "write a working construction file, as a template for your own"
TEMPLATE = Path(__file__).with_name("template.txt")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE.py", help="The file to write. It must not exist.")


def run(args: argparse.Namespace) -> int:
    if not is_file_name(args.file):
        stem = Path(args.file).stem or "my_instance"
        raise InputError(f"a construction's file ends in .py, as in `scolab new {stem}.py`.")
    path = Path(os.path.expanduser(args.file.strip()))
    if path.stem in ("scolab", "numpy"):
        raise InputError(
            f"{path.name} would hide the package that it imports. Choose another name."
        )
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and is left as it is. Choose another name.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(TEMPLATE.read_bytes())
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}. Choose another place.") from None
    typed = shell_word(str(path))
    print(f"Wrote {path}. Edit it, then:")
    print(f"  scolab check {typed}\n  scolab sweep --construction {typed}")
    return 0
