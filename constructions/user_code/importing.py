"""Import the user's modules as they are now, and never from a cache that may be stale."""

import atexit
import hashlib
import inspect
import shutil
import sys
import tempfile
import traceback
import types
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path

from .ownership import is_python, is_users, is_users_module, locations_of

CONSTRUCTION_MODULE = "_scolab_construction"

folders: list[str] = []  # of the construction files that were loaded, the latest first
_imported: set[str] = set()  # the names of the user's modules that a construction has imported
_neighbours: dict[str, types.ModuleType] = {}  # the modules of the latest file, by their paths


@cache
def _scratch_folder() -> Path:
    folder = Path(tempfile.gettempdir(), f"scolab-{uuid.uuid4().hex}")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@contextmanager
def empty_numba_cache() -> Iterator[None]:
    """Give an empty cache to functions that are defined with `cache=True` in this block.

    Numba's cache overlooks an edit to a callee in another file, or to the data behind a global.
    """
    import numba

    usual = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_scratch_folder() / uuid.uuid4().hex)
    try:
        yield
    finally:
        numba.config.CACHE_DIR = usual


class FreshLoader(SourceFileLoader):
    """Ignores cached bytecode, which Python takes for current after an edit within one second."""

    digest = ""  # of the source that ran

    def _read(self) -> tuple[bytes, str]:
        source = self.get_data(self.path)
        return source, hashlib.sha256(source).hexdigest()

    def is_outdated(self) -> bool:
        try:
            return self._read()[1] != self.digest
        except OSError:
            return True

    def create_module(self, spec: ModuleSpec) -> types.ModuleType | None:
        """Reuse the module imported at the top of the file for an import inside a function."""
        kept = _neighbours.get(self.path)
        return kept if kept and kept.__name__ == spec.name else None

    def exec_module(self, module: types.ModuleType) -> None:
        if _neighbours.pop(self.path, None) is module:
            return
        source, self.digest = self._read()
        with empty_numba_cache():
            exec(compile(source, self.path, "exec", dont_inherit=True), vars(module))


def source_digest(module: object) -> str:
    """Return the digest of a module's source, if a construction imported it."""
    loader = getattr(module, "__loader__", None)
    return loader.digest if isinstance(loader, FreshLoader) else ""


def is_users_spec(spec: ModuleSpec) -> bool:
    locations = [spec.origin] if spec.has_location else spec.submodule_search_locations
    return any(is_users(str(location)) for location in locations or ())


class _Finder:
    """Serves the imports that a construction makes, and leaves all others to Python."""

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None = None, target: types.ModuleType | None = None
    ) -> ModuleSpec | None:
        stack = traceback.walk_stack(inspect.currentframe())
        callers = {str(frame.f_globals.get("__name__")) for frame, _ in stack} - {__name__}
        if not any(
            caller.startswith(("scolab.constructions.", "scolab.runners.core."))
            for caller in callers
        ):
            return None
        others = [each for each in sys.meta_path if each is not cls and hasattr(each, "find_spec")]
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if spec is None and path is None:
            spec = PathFinder.find_spec(name, folders)
        if spec and is_users_spec(spec):
            if type(spec.loader) is SourceFileLoader:
                spec.loader = FreshLoader(name, str(spec.origin))
            # An extension module cannot be loaded a second time.
            if isinstance(spec.loader, FreshLoader) or not spec.has_location:
                _imported.add(name)
        return spec


def imported_modules() -> dict[str, types.ModuleType]:
    """Return the user's modules that constructions have imported and Python still holds."""
    return {name: sys.modules[name] for name in sorted(_imported) if name in sys.modules}


def forget_imports() -> None:
    """Make the next import of each of those modules read its file again."""
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    for name, module in imported_modules().items():
        del sys.modules[name]
        # `from package import module` would find it here.
        package, _, last = name.rpartition(".")
        if package not in _imported and getattr(sys.modules.get(package), last, None) is module:
            delattr(sys.modules[package], last)
    _imported.clear()
    _neighbours.clear()
    PathFinder.invalidate_caches()


def forget_edited_imports() -> None:
    """Forget all the user's imports if one was edited, as the others may hold parts of it."""
    loaders = (each.__loader__ for each in (*imported_modules().values(), *_neighbours.values()))
    edited = any(isinstance(each, FreshLoader) and each.is_outdated() for each in loaders)
    if edited or _Finder not in sys.meta_path:
        forget_imports()


def provide(modules: dict[str, types.ModuleType]) -> None:
    """On a worker, let these modules answer a construction's imports in place of earlier ones."""
    if any(sys.modules.get(name) is not module for name, module in modules.items()):
        forget_imports()
        sys.modules.update(modules)
        _imported.update(modules)


def users_modules() -> set[str]:
    """Return the names of all the user's modules in this process that are written in Python."""
    return {
        name
        for name, module in list(sys.modules.items())
        if name not in ("__main__", "__mp_main__")
        and locations_of(module)
        and is_python(module)
        and is_users_module(module)
    }


@contextmanager
def importing_from(folder: Path) -> Iterator[dict[str, types.ModuleType]]:
    """Let a file import its neighbours, whatever was imported before. Afterwards the yielded
    dictionary holds the user's modules that it imported, and `sys.modules` does not."""
    forget_imports()
    beside = {path.name.removesuffix(".py") for path in folder.glob("*")}
    aside = {
        name: sys.modules.pop(name) for name in users_modules() if name.partition(".")[0] in beside
    }
    folders[:] = dict.fromkeys([str(folder), *folders])
    modules: dict[str, types.ModuleType] = {}
    # A module that the file loads by its path bypasses FreshLoader, and would leave bytecode.
    usual, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.path.insert(0, str(folder))
    try:
        yield modules
    finally:
        sys.dont_write_bytecode = usual
        sys.path.remove(str(folder))
        modules.update(imported_modules())
        forget_imports()
        _neighbours.update({str(each.__file__): each for each in modules.values()})
        sys.modules.update(aside)
