"""The papers, found by listing this folder.

A file or folder that sets PAPER is listed with its claims, and may have studies. Any other file is
like a user's, and is loaded only when it is verified, so that an error in it stops nothing else.
"""

import math
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from ..verify.checked_paper import CheckedPaper

_FILES = sorted(Path(__file__).parent.glob("[!_.]*.py"))

PAPER_FILES = {file.stem: file for file in _FILES if b"\nPAPER = adopt(" not in file.read_bytes()}
PAPERS: list[CheckedPaper] = sorted(
    (
        import_module(f"{__name__}.{each.name}").PAPER
        for each in iter_modules(__path__)
        if each.name not in PAPER_FILES and not each.name.startswith("_")
    ),
    key=lambda paper: (paper.topic, paper.citation.year or math.inf, paper.name),
)
CLAIMS = tuple(claim for paper in PAPERS for claim in paper.claims)
STUDIES = tuple(study for paper in PAPERS for study in paper.studies)
