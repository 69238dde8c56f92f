"""A job is a command's work, validated and ready to run. It runs in a Lab and gives a Result."""

import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from ..analysis.figures.look import Look
from ..errors import InputError, shell_word
from .engine import output
from .engine.placement import Placement
from .engine.store import Store
from .lab import Lab
from .result import Result

R = TypeVar("R", bound=Result)
_FILES_NAMED = 5


@dataclass(frozen=True, kw_only=True)
class Job(ABC, Generic[R]):
    placement: Placement
    record: Mapping[str, object]  # for run.json, with the command's `kind`

    @property
    @abstractmethod
    def name(self) -> str:
        """The name of the job's folder under results/, unless --out gives another."""

    @property
    @abstractmethod
    def files(self) -> Sequence[str]:
        """The files that the job will write, the most important first."""

    @abstractmethod
    def compute(self, lab: Lab) -> R:
        """Do the work. This may import the heavy libraries, which validating a job must not."""

    @contextmanager
    def lab(self, show_progress: bool, folder: Path | None) -> Iterator[Lab]:
        """Open a lab for a caller in Python, with the store in `folder` if one is given."""
        if folder:
            output.make(folder)
        with Store.opened(folder) as store, Lab.opened(self.placement, store, show_progress) as lab:
            yield lab

    def run(self, show_progress: bool = True, folder: Path | None = None) -> R:
        with self.lab(show_progress, folder) as lab:
            return self.compute(lab)

    def folder(self, out: str | None) -> Path:
        return Path("results", self.name) if out is None else output.folder_named(out)

    def run_as_command(self, out: str | None, look: Look) -> R:
        """Run the job with its folder's store, write its files there, and print its summary."""
        began, folder, kind = time.perf_counter(), self.folder(out), str(self.record["kind"])
        if "device" in self.record:
            print(f"Running on {self.record['device']}", file=sys.stderr)
        stems = [name.removesuffix(".png") for name in self.files if name.endswith(".png")]
        printable = [f"{stem}.{form}" for stem in stems for form in ("pdf", "tex") if look.style]
        names = list(dict.fromkeys([*self.files, *printable]))
        output.prepare(folder, kind, names)
        with Store.opened(folder) as store:  # this locks the folder until the files are written
            output.clear_leftovers(folder)
            output.require_replaceable(folder, kind)
            with Lab.opened(self.placement, store, show_progress=True) as lab:
                result = self.compute(lab)
            try:
                faults = result._write(folder, look)
            finally:  # the numbers are shown even if the disk has filled
                print(result.summary)
        shown = [name for name in names if not name.endswith(".json") and (folder / name).exists()]
        more = len(shown) + 1 - _FILES_NAMED
        rest = f"{more} more files" if more > 1 else output.RECORD
        print(f"\nWrote {', '.join(shown[:_FILES_NAMED])} and {rest} in {folder}", flush=True)
        print(f"Done in {time.perf_counter() - began:.1f} s", file=sys.stderr)
        if faults:
            again = f" `scolab plot {shell_word(str(folder))}` takes that." * (kind != "verify")
            raise InputError(" ".join(faults) + again)
        return result
