"""Find an algorithm or a metric: a built-in by listing its folder, and a user's by its path."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import Generic, NamedTuple, TypeVar

from ...constructions.core.validation import checked_name
from ...constructions.user_code.fingerprint import version_of_plug_in
from ...constructions.user_code.loading import defined_in
from ...errors import InputError, is_file_name, match_name, normalise_name

_T = TypeVar("_T")


class Identity(NamedTuple):
    name: str
    version: str  # empty for a built-in, whose source is part of every cell's version


@dataclass(frozen=True)
class Folder(Generic[_T]):
    """The built-in plug-ins of one kind. Each file is imported only when it is asked for."""

    kind: type[_T]
    package: ModuleType

    @property
    def word(self) -> str:
        return self.kind.__name__.lower()

    @cached_property
    def names(self) -> list[str]:
        return [found.name for found in iter_modules(self.package.__path__)]

    def module(self, name: str) -> ModuleType:
        return import_module(f"{self.package.__name__}.{name}")

    def is_users(self, given: object) -> bool:
        return not isinstance(given, str) or is_file_name(given)

    def built_in(self, typed: str) -> tuple[_T, Identity]:
        if normalise_name(typed) not in self.names and os.path.isfile(f"{typed}.py"):
            raise InputError(f"unknown {self.word} {typed!r}. For your file, write {typed}.py.")
        name = match_name(typed, self.names, self.word)
        return getattr(self.module(name), self.word), Identity(name, "")

    def users(self, given: object) -> tuple[_T, Identity]:
        """Load a user's file or take their object, renamed if it could pass for a built-in."""
        if isinstance(given, str | os.PathLike):
            path = Path(os.path.expanduser(str(given).strip()))
            (found, source), stem = defined_in(path, self.kind), path.stem
        elif isinstance(given, self.kind):
            found, source, stem = given, "", ""
        else:
            raise InputError(
                f"give a name, a file that ends in .py or a scolab.{self.kind.__name__}, not "
                f"{given!r}."
            )
        name = checked_name(self.word, getattr(found, "name", ""), stem)
        # This is the spelling that survives a table's being saved by a spreadsheet and read back.
        name = re.sub(r"\W", "_", name.lower())
        name = f"my_{name}" if name in self.names else name
        return found, Identity(name, version_of_plug_in(name, found, source))
