"""The program that draws a sweep's figure for `runners/engine/drawing.py`, in its own process."""

import os
import pickle
import sys
import warnings
from collections.abc import Sequence

import matplotlib.backends.backend_agg
import matplotlib.backends.backend_pdf  # noqa: F401 (loaded while the command is busy)
from matplotlib.mathtext import MathTextParser

from ..curves import Section
from .canvas import file_of
from .rates import rates_figure


def _side_by_side(sections: Sequence[Section]) -> dict[str, bytes]:
    """Draw the PDF in a fork, which is safe here because this process starts no thread."""
    reading, writing = os.pipe()
    if not (fork := os.fork()):
        try:
            os.close(reading)
            with open(writing, "wb") as pipe:
                pipe.write(file_of(rates_figure(sections), "pdf"))
            os._exit(0)
        finally:
            os._exit(1)
    os.close(writing)
    with open(reading, "rb") as pipe:
        files = {"png": file_of(rates_figure(sections), "png"), "pdf": pipe.read()}
    if os.waitpid(fork, 0)[1]:
        raise ChildProcessError
    return files


def main() -> None:
    """Read pickled sections, and write their figure's pickled files by format."""
    MathTextParser("path").parse("$x$")  # the first formula builds the parser
    sections = pickle.load(sys.stdin.buffer)
    # The command then draws the figure itself, and shows the warning.
    warnings.simplefilter("error", UserWarning)
    if sys.platform == "linux":
        files = _side_by_side(sections)
    else:
        figure = rates_figure(sections)
        files = {form: file_of(figure, form) for form in ("png", "pdf")}
    pickle.dump(files, sys.stdout.buffer)
    sys.stdout.flush()
    os._exit(0)  # the command is waiting, and there is nothing to tidy
