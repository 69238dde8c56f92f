"""The papers, found by listing this folder.

A file or folder that sets PAPER is listed with its claims, and may have studies. Any other file is
like a user's, and is loaded only when it is verified, so that an error in it stops nothing else.
"""

import math
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from ..verify.built_in import BuiltInPaper

_FILES = sorted(Path(__file__).parent.glob("[!_.]*.py"))
_MARKER = b"\nPAPER = BuiltInPaper("

PAPER_FILES = {file.stem: file for file in _FILES if _MARKER not in file.read_bytes()}
PAPERS: list[BuiltInPaper] = sorted(
    (
        import_module(f"{__name__}.{module.name}").PAPER
        for module in iter_modules(__path__)
        if module.name not in PAPER_FILES and not module.name.startswith("_")
    ),
    key=lambda paper: (paper.topic, paper.reference.year or math.inf, paper.name),
)
CLAIMS = tuple(claim for paper in PAPERS for claim in paper.claims)
STUDIES = tuple(study for paper in PAPERS for study in paper.studies)
