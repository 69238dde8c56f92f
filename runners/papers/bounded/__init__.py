"""scolab's own results on a bounded domain: ηT/n is tight, and with smooth losses ηT/n^1.5 is.

They are not peer-reviewed, and not known to be new. Both instances have exponential dimension.
"""

from ...verify.built_in import BuiltInPaper, Study, module_of
from .. import amir, bassily
from .rates import NONSMOOTH, SMOOTH
from .statements import CITATION, NAME, SOURCE, STATUS

_BOTH = "root_lattice", "gate"


def _study(name: str, statement: str, formula: str, *constructions: str) -> Study:
    module = module_of(__name__, name)
    return Study(f"{NAME}/{name}", SOURCE, statement, formula, module, constructions)


_STUDIES = (
    _study(
        "three-horizons",
        "Lipschitz losses overfit at a horizon of n, smooth ones at n^1.5, and realizable smooth "
        "ones at n²",
        r"\eta T\approx n,\quad n^{1.5},\quad n^2",
        *_BOTH,
        "lattice",
    ),
    _study(
        "rivals",
        "root_lattice and gate have the slope 1 in T, and in n their own rate's, and not the "
        "other's or that of ηT/n²",
        r"\eta T/n,\quad\eta T/n^{1.5},\quad\eta T/n^2",
        *_BOTH,
    ),
    _study(
        "lower-bounds",
        "with no repeat, a good enough fit of root_lattice has an excess risk of at least "
        "0.43·√(K/(n + 1)) − 3/√n, and GD on gate at least k/(64(n + 1)) − 2/n^1.5",
        r"F(\hat{w})-F(w^*)\geq0.43\sqrt{\frac{K}{n+1}}-\frac{3}{\sqrt{n}},\qquad"
        r"F(\hat{w})-F(w^*)\geq\frac{k}{64\,(n+1)}-\frac{2}{n^{1.5}}",
        *_BOTH,
    ),
    _study(
        "upper-bound",
        "on every smooth convex problem on a bounded domain, projected GD's excess risk is "
        "O(1/(ηT) + 1/√n + ηT/n^1.5), with explicit constants",
        r"\mathbb{E}\,F(w_{T+1})-F(w^*)\leq\frac{R^2}{\eta T}+\frac{2GR}{\sqrt{n}}"
        r"+\frac{4LRG\,\eta T}{n^{1.5}}+\frac{(4L^2R^2+12G^2)\,\eta T}{n^2}",
        "gate",
    ),
    _study(
        "discovered",
        "with no hint, `scolab discover` finds the exponents of all three rates",
        r"\eta T/n,\quad\eta T/n^{1.5},\quad\eta T/n^2",
        *_BOTH,
        "lattice",
    ),
)

PAPER = BuiltInPaper(
    name=NAME,
    citation=CITATION,
    cited=(amir.CITATION, bassily.CITATION),
    caveat=f"{STATUS} The proofs, in docs/bounded.md, cover fewer levels and a smaller k than the "
    "defaults, on which the slopes are measured. On root_lattice they cover only the "
    "average iterate.",
    claims=(NONSMOOTH, SMOOTH),
    studies=_STUDIES,
)
