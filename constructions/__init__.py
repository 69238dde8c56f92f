"""The mathematics: one hard instance a file. Importing this needs no Numba."""

from . import lemma12, lemma14, lemma19, lemma20
from .definition import Construction

BUILT_IN: dict[str, Construction] = {
    module.CONSTRUCTION.name: module.CONSTRUCTION for module in (lemma12, lemma14, lemma19, lemma20)
}
