"""Read the subscripts of `np.einsum`."""

import re


def read_subscripts(subscripts: str) -> tuple[list[str], str] | None:
    """Return the letters of each operand and of the result, or None if they are not plain."""
    if not re.fullmatch(r"[a-zA-Z,]*(->[a-zA-Z]*)?", text := subscripts.replace(" ", "")):
        return None
    given, arrow, result = text.partition("->")
    once = sorted(letter for letter in given if letter != "," and given.count(letter) == 1)
    return given.split(","), result if arrow else "".join(once)
