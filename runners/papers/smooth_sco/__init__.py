"""The claims of Zhang, Teng and Zhang, "Lower Generalization Bounds for GD and SGD in Smooth
Stochastic Convex Optimization" (arXiv 2303.10758), and the sweeps that test them."""

from ...verify.built_in import BuiltInPaper, NamedInstance, SummaryTable
from . import lemmas, long_training, theorems
from .sources import CITATION, CITED
from .statements import CAVEAT, NAME
from .studies import STUDIES

_IN_TABLE1 = (name for rows in theorems.TABLE1.values() for _, names, _ in rows for name in names)

PAPER = BuiltInPaper(
    name=NAME,
    citation=CITATION,
    cited=CITED,
    caveat=CAVEAT,
    claims=(*theorems.CLAIMS, *lemmas.CLAIMS, *long_training.CLAIMS),
    studies=STUDIES,
    instances=(
        # The paper gives these constructions' SGD cases lemmas of their own.
        NamedInstance("lemma13", ("lemma12",), ("sgd",), "anti_concentration_sgd"),
        NamedInstance("lemma15", ("lemma14",), ("sgd",), "k_copies_sgd"),
        *theorems.THEOREMS,
    ),
    table=SummaryTable(frozenset(f"{NAME}/{name}" for name in _IN_TABLE1), f"{__name__}.table1"),
    beside_ceiling=(
        *((name, name, {}) for name in ("lemma20", "lemma19", "rare", "hinge", "regression")),
        ("leak", "leak", {"d": 2}),
        ("lemma14 spread", "lemma14", {"start": "spread", "copies": 4}),
        ("lemma14 witness", "lemma14", {"start": "witness"}),
    ),
)
