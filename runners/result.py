"""Every job returns a result: a summary, tables and figures, with one way to save them."""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from ..analysis.figures.look import USUAL, Look, NoRoomError
from ..errors import InputError
from .engine import output
from .engine.folder_lock import FolderLock
from .engine.store import FILE
from .options import FigureOptions, public
from .planning.looks import look_from

if TYPE_CHECKING:
    from ..analysis.figures.drawings import Drawing


class Result(ABC):
    """The outcome of a job. Printing it shows `summary`, the text that the command prints."""

    def __init__(self, summary: str, record: Mapping[str, object]) -> None:
        self.summary: str = summary
        self._record = record  # for run.json, with the command's `kind`

    def __repr__(self) -> str:
        return self.summary

    @abstractmethod
    def _tables(self) -> Mapping[str, output.Content]:
        """Return every file but the figures, by name."""

    @abstractmethod
    def _drawings(self) -> Mapping[str, "Drawing"]:
        """Return what each figure shows, by the stem of its files."""

    def _usual_figures(self) -> Mapping[str, output.Content]:
        return self._figures(USUAL)[0]

    def _figures(self, look: Look) -> tuple[dict[str, output.Content], list[str]]:
        """Return the figures' files, and a sentence on each that does not fit its room."""
        from ..analysis.figures.drawings import caution_of, figure_of, files_of

        files: dict[str, output.Content] = {}
        faults = []
        for stem, drawing in self._drawings().items():
            try:
                figure = figure_of(drawing, look)
                fault = caution_of(figure)
                files |= files_of(stem, figure, look)
            except NoRoomError as error:
                fault = f"{error} It is drawn in the usual style instead."
                files |= files_of(stem, figure_of(drawing), USUAL)
            faults += [f"{stem}.pdf: {fault}"] * bool(fault)
        return files, faults

    def _write(self, path: Path, look: Look) -> list[str]:
        """Write every file, even if a figure does not fit, and return what is wrong with those.

        The caller must hold the folder's lock.
        """
        kind = str(self._record["kind"])
        figures, faults = (self._usual_figures(), []) if look == USUAL else self._figures(look)
        every = {**self._tables(), **figures}
        files = {
            name: every[name] for name in sorted(every, key=lambda name: name == output.LAYOUT)
        }
        output.prepare(path, kind, files)  # a file may have appeared there during the work
        if moved := output.write(path, kind, files, self._record):
            print(moved, file=sys.stderr)
        return faults

    @public
    def save(self, folder: str | os.PathLike[str], **look: Unpack[FigureOptions]) -> None:
        """Write the files that the command writes. The keywords are those of `scolab plot`."""
        path, chosen = output.folder_named(os.fspath(folder)), look_from(look)
        output.make(path)
        with FolderLock(path / FILE):
            faults = self._write(path, chosen)
        if faults:
            raise InputError(f"the files are in {folder}, but see {' '.join(faults)}")
