"""Pack cells for Dask's workers, with the user's own code inside."""

import io
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from types import ModuleType
from typing import Any

from ...constructions.user_code.importing import imported_modules, users_modules
from ...constructions.user_code.ownership import is_python, is_users_module
from ...constructions.user_code.reach import Reach
from ...errors import InputError
from ..cells import Cell
from .cache_key import users_plug_ins

_SET_BY_THE_IMPORT = ("__builtins__", "__loader__", "__spec__", "__path__")


def _imported_while_running(cells: Sequence[Cell]) -> dict[str, ModuleType]:
    # A module imported by name shows only in a call, and each function has been called by now.
    modules = Reach(users_plug_ins(cells)).modules | imported_modules()
    return {name: modules[name] for name in modules.keys() & users_modules()}


def _fill(module: ModuleType, names: dict[str, Any]) -> None:
    vars(module).update(names)


def _empty_module(name: str) -> ModuleType:
    return ModuleType(name)


def packed(cells: Sequence[Cell], backend: str) -> bytes:
    import cloudpickle

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            """Pickle a user's module by hand: cloudpickle fails on namespaces and import cycles."""
            if not (is_users_module(value) and is_python(value)):
                return super().reducer_override(value)
            names = {k: v for k, v in vars(value).items() if k not in _SET_BY_THE_IMPORT}
            if "__path__" in vars(value):
                names["__path__"] = []  # its submodules are sent too
            return _empty_module, (value.__name__,), names, None, None, _fill

    modules, content = _imported_while_running(cells), io.BytesIO()
    with ExitStack() as stack:
        for name in users_modules() - cloudpickle.list_registry_pickle_by_value():
            if (module := sys.modules[name]).__name__ == name and getattr(module, "__file__", None):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            Pickler(content).dump((list(cells), backend, modules))
        except Exception as error:
            raise InputError(
                f"your code cannot be sent to the workers: {error}. Make that object "
                "inside the function that uses it."
            ) from error
    return content.getvalue()
