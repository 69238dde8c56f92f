"""The program that draws a sweep's figure for `runners/engine/drawing.py`, in its own process."""

import gc
import os
import pickle
import signal
import sys
import warnings

import matplotlib.backends.backend_agg
import matplotlib.backends.backend_pdf  # noqa: F401 (loaded while the command is busy)
from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser

from .canvas import Canvas, file_of
from .rates import rates_figure


def _side_by_side(figure: Figure) -> dict[str, bytes]:
    """Draw the PDF in a fork, which is safe here because this process starts no thread."""
    reading, writing = os.pipe()
    if not (fork := os.fork()):
        try:
            os.close(reading)
            with open(writing, "wb") as pipe:
                pipe.write(file_of(figure, "pdf"))
            os._exit(0)
        finally:
            os._exit(1)
    try:
        os.close(writing)
        with open(reading, "rb") as pipe:
            files = {"png": file_of(figure, "png"), "pdf": pipe.read()}
    except BaseException:
        os.kill(fork, signal.SIGKILL)
        raise
    finally:
        _, failed = os.waitpid(fork, 0)
    if failed:
        raise ChildProcessError
    return files


def main() -> None:
    """Read pickled sections, and write their figure's pickled files by format."""
    MathTextParser("path").parse("$x$")  # the first formula builds the parser
    sections = pickle.load(sys.stdin.buffer)
    # After a warning or a caution the command draws the figure itself, and so shows it.
    warnings.simplefilter("error", UserWarning)
    figure = rates_figure(sections)
    if sys.platform == "linux":
        files = _side_by_side(figure)
    else:
        files = {form: file_of(figure, form) for form in ("png", "pdf")}
    if isinstance(figure, Canvas) and figure.undrawn:
        sys.exit(1)
    pickle.dump(files, sys.stdout.buffer)
    # This shortens the exit. `os._exit` would leave the folder that Matplotlib makes with no home.
    gc.freeze()
