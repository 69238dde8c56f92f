"""The optional dependencies, which are looked for without being imported."""

from importlib.util import find_spec

from .errors import InputError

_MODULES = {
    "digits": ("sklearn",),
    "dask": ("distributed",),
    "parquet": ("pyarrow",),
    "xlsx": ("openpyxl",),
    "torch": ("torch",),
}


def lacking(extra: str) -> str:
    """Return how to install an extra, or an empty string if it is installed."""
    if all(map(find_spec, _MODULES[extra])):
        return ""
    return f'needs the {extra} extra. Install it with: pip install ".[{extra}]"'


def require(extra: str, what: str) -> None:
    if fix := lacking(extra):
        raise InputError(f"{what} {fix}")
