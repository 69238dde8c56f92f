"""The papers, found by listing this folder.

A folder sets PAPER, and may have studies. A single file is like a user's, and is loaded only when
it is verified, so that an error in it stops nothing else.
"""

import math
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from ..verify.checked_paper import CheckedPaper

PAPER_FILES = {file.stem: file for file in sorted(Path(__file__).parent.glob("[!_.]*.py"))}
PAPERS: list[CheckedPaper] = sorted(
    (
        import_module(f"{__name__}.{each.name}").PAPER
        for each in iter_modules(__path__)
        if each.ispkg
    ),
    key=lambda paper: (paper.citation.year or math.inf, paper.name),
)
CLAIMS = tuple(claim for paper in PAPERS for claim in paper.claims)
STUDIES = tuple(study for paper in PAPERS for study in paper.studies)
