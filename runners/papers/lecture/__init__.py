"""Three figures for a lecture on the nonsmooth lower bounds, each with its checks."""

from ...verify.built_in import BuiltInPaper, Study, module_of
from .. import amir, shalev_shwartz, vansover_hager


def _study(name: str, source: str, statement: str, formula: str, construction: str) -> Study:
    module = module_of(__name__, name)
    return Study(f"lecture/{name}", source, statement, formula, module, (construction,))


_STUDIES = (
    _study(
        "gd-against-one-pass",
        "Amir, Koren and Livni",
        "at T = n and η = 1/√n, GD's excess risk stays level as n grows, and that of one pass of "
        "SGD falls",
        r"\mathrm{GD:}\ \Omega(1)\qquad\mathrm{one\ pass:}\ O(1/\sqrt{n})",
        "amir",
    ),
    _study(
        "epochs",
        "Vansover-Hager, Koren and Livni",
        "SGD overfits once it has seen every sample: after one epoch if it shuffles, and after "
        "about ln n epochs if it draws with replacement",
        r"\mathbb{E}\,F(\hat{w})-F(w^*)=\Omega(\eta\sqrt{T})\quad(T\geq 2n)",
        "amir",
    ),
    _study(
        "erm-ridge-sgd",
        "Shalev-Shwartz et al.",
        "ERM's excess risk stays level as n grows, and those of ridge and of one pass of SGD are "
        "under 1/√n",
        r"\mathrm{ERM:}\ \Omega(1)\qquad\mathrm{ridge,\ one\ pass:}\ O(1/\sqrt{n})",
        "shalev_shwartz",
    ),
)

PAPER = BuiltInPaper(
    name="lecture",
    citation={
        "key": "scolab-nonsmooth",
        "authors": ["scolab"],
        "title": "The nonsmooth classics",
        "note": "In scolab's docs/constructions.md",
        "cited_as": "scolab's lecture figures",
    },
    cited=(amir.CITATION, vansover_hager.CITATION, shalev_shwartz.CITATION),
    claims=(),
    topic="nonsmooth",
    studies=_STUDIES,
)
