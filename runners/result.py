"""Every job returns a result: a summary and some files, with one way to save them."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping

from .engine import output


class Result(ABC):
    """The outcome of a job. Printing it shows `summary`, the text that the command prints."""

    def __init__(self, summary: str, record: Mapping[str, object]) -> None:
        self.summary: str = summary
        self._record = record  # for run.json, with the command's `kind`

    def __repr__(self) -> str:
        return self.summary

    @abstractmethod
    def _files(self) -> Mapping[str, output.Content]:
        """Return the tables and figures by file name. Figures are drawn only when saved."""

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the files that the command writes."""
        path, kind = output.folder_named(os.fspath(folder)), str(self._record["kind"])
        files = self._files()
        output.prepare(path, kind, files)  # a file may have appeared there during the work
        output.write(path, kind, files, self._record)
