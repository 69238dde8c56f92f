"""Read a user's construction from a Python file."""

import sys
import types
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from ..errors import InputError
from .adoption import adopt
from .blame import blamed, is_users
from .interface import Construction
from .problem import Problem

_MODULE = "_scolab_construction"


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Let the file import its neighbours. They are neither kept nor cached as bytecode, which
    Python would take for current after an edit within the same second."""
    known, cached = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.dont_write_bytecode = cached
        sys.path.remove(str(folder))
        for name in set(sys.modules) - known:
            file = getattr(sys.modules[name], "__file__", None)
            if file and folder in Path(file).resolve().parents and is_users(file):
                del sys.modules[name]


def _execute(path: Path) -> types.ModuleType:
    try:
        source = path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"there is no file {path}. `scolab new {path}` writes one.") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    if b"\0" in source:
        raise InputError(f"{path} is not UTF-8 text. Save it again with that encoding.")
    module = types.ModuleType(_MODULE)
    module.__file__ = str(path)
    # Standard output is for the results.
    with _importing_from(path.resolve().parent), redirect_stdout(sys.stderr):
        sys.modules[_MODULE] = module  # where a dataclass looks for its own module
        try:
            exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            raise blamed(error, f"cannot load {path}") from error
        finally:
            sys.modules.pop(_MODULE, None)
    return module


def load(path: Path) -> Problem:
    names = vars(_execute(path))
    found = {name: value for name, value in names.items() if isinstance(value, Construction)}
    if not found:
        raise InputError(
            f"{path} defines no construction. End it with construction = scolab.Construction(...); "
            "`scolab new FILE.py` writes an example."
        )
    if len(set(found.values())) > 1 and "construction" not in found:
        raise InputError(
            f"{path} defines several constructions ({', '.join(found)}). Call the one to run "
            "`construction`."
        )
    return adopt(found.get("construction") or next(iter(found.values())), file=path.stem)
