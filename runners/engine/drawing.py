"""Have a second process load Matplotlib while a command works, and then draw its figure.

A thread would not do, as importing, drawing and most of compiling hold the GIL. If that process
fails in any way the command draws the figure itself, and so reports any true error.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ...analysis.curves import Section

# It is ended by an exception, since a kill could leave the lock on Matplotlib's list of fonts.
_PROGRAM = """
import gc, sys
gc.disable()
sys.path[:] = sys.argv[1:]
import signal
signal.signal(signal.SIGTERM, signal.default_int_handler)
from scolab.analysis.figures.painter import main
main()
"""
_owners: list[ExitStack] = []
_waiting: list[subprocess.Popen[bytes]] = []


@contextmanager
def painter_allowed() -> Iterator[None]:
    """Let `start_painter` act in this block, which a library's caller never enters."""
    with ExitStack() as owner:
        _owners.append(owner)
        owner.callback(_owners.clear)
        owner.callback(_waiting.clear)
        yield


def start_painter() -> None:
    """Prepare a process for one call of `painted`. It ends with the block, or with this process."""
    if _waiting or not _owners:
        return
    with suppress(OSError):
        painter = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        _waiting.append(_owners[0].enter_context(painter))
        _owners[0].callback(painter.terminate)


def painted(stem: str, sections: Sequence["Section"]) -> dict[str, bytes]:
    """Return the PNG and the PDF of these sections by name, or nothing if no process drew them."""
    with suppress(Exception):
        answer, _ = _waiting.pop().communicate(pickle.dumps(sections))
        return {f"{stem}.{form}": content for form, content in pickle.loads(answer).items()}
    return {}
