"""Show progress and the time left, as a bar in a terminal or a notebook, or as lines in a log."""

import sys
import time
from typing import Any

from ...analysis.wording import duration
from .notebook_bar import NotebookBar, in_a_notebook

_FIRST_LINE, _LONGEST_PAUSE = 10.0, 300.0  # seconds


class Progress:
    def __init__(self, wanted: bool = True) -> None:
        self.is_shown = wanted
        self._bar: Any = None
        if wanted and in_a_notebook():
            self._bar = NotebookBar()
        elif wanted and sys.stderr.isatty():
            from tqdm import tqdm

            layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
            self._bar = tqdm(
                total=1 + 1e-6, bar_format=layout, leave=False, miniters=0, smoothing=0
            )
        self._logged = wanted and self._bar is None
        self.restart(1.0)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *error: Any) -> None:
        self._logged = False
        if self._bar is not None:
            self._bar.close()

    def restart(self, whole: float) -> None:
        self._whole, self._done, self._began, self._due = whole, 0.0, time.monotonic(), _FIRST_LINE
        if self._bar is not None:
            self._bar.reset()

    def update(self, work: float) -> None:
        if not self._done:  # the time so far was compilation, which predicts nothing
            self._began = time.monotonic()
        self._done += work / self._whole
        if self._bar is not None:
            self._bar.update(work / self._whole)
        elapsed = time.monotonic() - self._began
        if self._logged and elapsed >= self._due and 0 < self._done < 1:
            self._due = elapsed + min(max(_FIRST_LINE, elapsed / 10), _LONGEST_PAUSE)
            left = duration(elapsed * (1 - self._done) / self._done)
            line = f"{self._done:.0%} done in {duration(elapsed)}, about {left} left"
            print(line, file=sys.stderr, flush=True)
