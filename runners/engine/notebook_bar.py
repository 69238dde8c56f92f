"""A progress bar in a notebook's output. It is plain HTML, and so needs no widget extension."""

import sys
import time
from typing import Any

from ...analysis.wording import duration

_PAUSE = 0.2  # seconds between updates


def in_a_notebook() -> bool:
    shell = "ipykernel" in sys.modules and sys.modules["IPython"].get_ipython()
    return hasattr(shell, "kernel")


class NotebookBar:
    """It has the three methods of tqdm that `Progress` calls."""

    def __init__(self) -> None:
        from IPython.display import display

        show: Any = display
        self._output = show({"text/plain": ""}, raw=True, display_id=True)

    def _show(self, html: str) -> None:
        self._output.update({"text/plain": "", "text/html": html}, raw=True)

    def reset(self) -> None:
        self._done, self._began, self._due = 0.0, time.monotonic(), 0.0
        self._show("<progress></progress> starting")

    def update(self, share: float) -> None:
        if not self._done:  # the time so far was compilation, which predicts nothing
            self._began = time.monotonic()
        self._done, elapsed = min(1.0, self._done + share), time.monotonic() - self._began
        if elapsed >= self._due and self._done:
            self._due, left = elapsed + _PAUSE, elapsed * (1 - self._done) / self._done
            said = f"{self._done:.0%}" + (f", about {duration(left)} left" if elapsed > 1 else "")
            self._show(f'<progress value="{self._done:.3f}"></progress> {said}')

    def close(self) -> None:
        self._show("")
