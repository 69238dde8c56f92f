"""A citation, as it is read from a paper's description and shown in a report."""

import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from ...errors import InputError, match_name
from ..wording import listed

_EXAMPLE = '{"authors": ["M. Hardt", "B. Recht"], "title": "...", "year": 2016}'


class Citation(NamedTuple):
    authors: tuple[str, ...]
    title: str
    key: str
    cited_as: str
    year: int = 0  # unknown for a preprint with no date
    arxiv: str = ""
    proceedings: str = ""
    journal: str = ""
    pages: str = ""
    note: str = ""  # what to say of a work that has no venue

    def __str__(self) -> str:
        venue = self.proceedings or self.journal
        where = ", ".join(filter(None, [venue, self.arxiv and f"arXiv {self.arxiv}"]))
        when = f", {self.year}" if self.year else ""
        return f"{', '.join(self.authors)}. {self.title}. {where or self.note or 'Preprint'}{when}."


def _authors(given: object) -> tuple[str, ...]:
    names = re.split(r",\s*and\s|\sand\s|,", given) if isinstance(given, str) else given
    if not (isinstance(names, list | tuple) and names) or not all(
        isinstance(name, str) and name.strip() and "," not in name for name in names
    ):
        raise InputError(
            f'authors is a list of names, each surname last, as in ["M. Hardt"], not {given!r}.'
        )
    return tuple(" ".join(name.split()) for name in names)


def _default_key(surname: str, year: str, title: str) -> str:
    plain = unicodedata.normalize("NFKD", f"{surname}{year}{title.split()[0]}").lower()
    return re.sub(r"[^a-z0-9]", "", plain) or "paper"


def citation_from(given: object) -> Citation:
    """Check a citation's dict, and derive its key and short form unless it has them."""
    if not isinstance(given, Mapping):
        raise InputError(f"it must be a dict, such as {_EXAMPLE}.")
    fields = {match_name(str(key), Citation._fields, "field"): given[key] for key in given}
    if "authors" not in fields or not str(fields.get("title", "")).strip():
        raise InputError(f"it needs authors and a title, as in {_EXAMPLE}.")
    authors, year = _authors(fields.pop("authors")), str(fields.pop("year", ""))
    if not re.fullmatch(r"([0-9]{4})?", year):
        raise InputError(f"year is a number such as 2016, not {year!r}.")
    for name, value in fields.items():
        if not isinstance(value, str):  # as a number, arXiv's 2303.10750 would lose its last digit
            raise InputError(f"{name} must be text, not {value!r}. Put it in quotes.")
    surnames = [name.split()[-1] for name in authors]
    fields.setdefault("key", _default_key(surnames[0], year, fields["title"]))
    fields["cited_as"] = fields.get("cited_as") or listed(surnames)
    if not re.fullmatch(r"[A-Za-z0-9_:./-]+", fields["key"]):
        raise InputError(f"a key has only letters, digits and _ : . / -, unlike {fields['key']!r}.")
    return Citation(authors, year=int(year or 0), **fields)
