"""scolab: a laboratory for generalization bounds of GD and SGD."""

from pathlib import Path as _Path

__version__ = "0.1.0"
__all__ = ["__version__"]

# In a checkout the three sub-packages lie at the repository's root; a wheel has them here.
_here = _Path(__file__).resolve().parent
if not (_here / "runners").is_dir():
    __path__.append(str(_here.parents[1]))
