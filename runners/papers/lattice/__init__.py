"""scolab's own result: on `lattice`, GD and SGD attain the upper bound ηT/n².

It is not peer-reviewed, and not known to be new. Its dimension is exponential in ηT/n.
"""

from ...verify.built_in import BuiltInPaper, Study, SummaryTable, module_of
from ..smooth_sco import sources
from .rates import LOWER, UPPER
from .statements import CAVEAT, CITATION, NAME, SOURCE


def _study(name: str, statement: str, formula: str, *others: str) -> Study:
    module = module_of(__name__, name)
    return Study(f"{NAME}/{name}", SOURCE, statement, formula, module, (NAME, *others))


_STUDIES = (
    _study(
        "three-instances",
        "as the horizon grows, n·risk stays level on lemma19, and grows in proportion on lattice",
        r"n\,\left(\mathbb{E}\,F(\bar{w}_T)-F(w^*)\right)=\Theta\left(\frac{\eta T}{n}\right)"
        r"\quad(n\leq\eta T\leq n^2)",
        "lemma19",
        "leak",
    ),
    _study(
        "explicit-bound",
        "at m = n² and η ≤ 1 the excess risk is at least K/(384(n + 1)) if K ≤ n/2 and ηT ≥ 96nK, "
        "and at least 1/(32(n + 1)) if K = 1",
        r"\mathbb{E}\,F(\hat{w})-F(w^*)\geq\frac{K}{384\,(n+1)}\quad(K\leq n/2,\ \eta T\geq 96nK)",
    ),
    _study(
        "sgd-against-gd",
        "on lattice SGD's mean iterate is GD's, so its expected risk is no smaller",
        r"\mathbb{E}\left[F(\hat{w}_{\mathrm{SGD}})\mid S\right]\geq F(\hat{w}_{\mathrm{GD}})",
    ),
    _study(
        "under-ceiling",
        "on lattice the risk of GD's last iterate is under the computed worst case",
        r"\mathbb{E}\,F(w_{T+1})-F(w^*)\leq\mathrm{ceiling}(\eta,T,n)",
    ),
)

PAPER = BuiltInPaper(
    name=NAME,
    citation=CITATION,
    cited=(sources.CITATION, sources.LEI_AND_YING, sources.NIKOLAKAKIS),
    caveat=CAVEAT,
    claims=(LOWER, UPPER),
    studies=_STUDIES,
    beside_ceiling=tuple((f"{NAME} K={k}", NAME, {"levels": k}) for k in (1, 2)),
    # Its rows are part of the first paper's Table 1.
    table=SummaryTable(
        frozenset(f"{NAME}/{name}" for name in ("long-horizon", "long-horizon-upper")),
        f"{sources.__package__}.table1",
    ),
)
