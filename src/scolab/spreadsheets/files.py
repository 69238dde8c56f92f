"""Read a user's file, and turn its bytes into text."""

import logging
import os
import re
from pathlib import Path

from ..errors import InputError

LARGEST_FILE = 2**28
# The last accepts every byte, so the library never goes on to guess from statistics.
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]


def file_content(name: str | os.PathLike[str]) -> bytes:
    path = Path(os.path.expanduser(name))
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(
                f"{name} is larger than the limit of {LARGEST_FILE // 2**20} MiB. Make it smaller."
            )
        return path.read_bytes()
    except OSError as error:
        cause = (
            "it is a folder. Name a file in it"
            if path.is_dir()
            else f"{error.strerror}. Check the path"
        )
        raise InputError(f"cannot read {name}: {cause}.") from None


def decoded(content: bytes) -> str:
    """Decode by the byte-order mark, or else as UTF-8, or else as Windows-1252."""
    from bs4.dammit import UnicodeDammit

    # The library warns of lost characters when a file is merely empty.
    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)
    text = UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup or ""
    if "\0" in text:
        raise InputError("it is not a text file. Save it as plain text, or a table as CSV.")
    if text.isascii():
        return text
    text = re.sub("[\x80-\x9f]", "\ufffd", text)  # no font can draw these control characters
    return re.sub("[\u00a0\u2009\u202f]", " ", text)
