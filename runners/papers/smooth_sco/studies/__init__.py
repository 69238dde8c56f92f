"""The studies of the paper's statements that no plain sweep can test."""

from ....verify.built_in import Study
from ..statements import AUTHORS, NAME

_OTHER_NAMES = {"conjecture": ("leak",)}

STUDIES = tuple(
    Study(
        f"{NAME}/{name}",
        f"{AUTHORS}, {statements}",
        statement,
        formula,
        f"{__name__}.{name.replace('-', '_')}",
        other_names=_OTHER_NAMES.get(name, ()),
    )
    for name, statements, statement, formula in (
        (
            "overfitting",
            "Section 3",
            "without realizability the best horizon grows as √n and leaves a risk of order 1/√n; "
            "with it the risk levels off at order 1/n",
            r"\min_{\eta T}\left(\frac{1}{\eta T}+\frac{\eta T}{n}\right)=\frac{2}{\sqrt{n}},"
            r"\qquad\inf_{\eta T}\left(\frac{1}{\eta T}+\frac{1}{n}\right)=\frac{1}{n}",
        ),
        (
            "phase-diagram",
            "Section 4",
            "optimization error dominates at short horizons, and the sample's error at long ones",
            r"\frac{1}{\eta T}\leq\frac{\eta T}{n}\Leftrightarrow\eta T\geq\sqrt{n},"
            r"\qquad\frac{1}{\eta T}\leq\frac{1}{n}\Leftrightarrow\eta T\geq n",
        ),
        (
            "anti-concentration",
            "Lemmas 12 and 13",
            "with constant probability the sample's mean strays, and one run's risk is of order "
            "ηT/n",
            r"P\left(\bar{z}\leq-\frac{1}{2\sqrt{n}}\right)=\Omega(1),"
            r"\qquad P\left(F(\bar{w}_T)\geq\frac{\eta T}{64\,n}\right)=\Omega(1)",
        ),
        (
            "witness",
            "Lemma 17",
            "among n^n/n! copies, one holds each coordinate once with constant probability",
            r"P(\mathrm{some\ copy\ is\ a\ witness})=1-\left(1-\frac{n!}{n^n}\right)^k",
        ),
        (
            "witness-paths",
            "Lemmas 14 and 15",
            "on a witness x keeps a constant share of its start, and drags y away from 0",
            r"\mathbb{E}\,y_{t+1}=\frac{\sqrt{\alpha}\,(1-(1-r)^t)}{1+\alpha n},"
            r"\quad r=\eta(\alpha+1/n)",
        ),
        (
            "one-dimension",
            "Lemmas 9 and 10",
            "on a realizable problem in one dimension the distance to the minimiser never grows",
            r"|w_{t+1}-w^*|\leq|w_t-w^*|",
        ),
        (
            "premises",
            "Lemmas 4 and 16",
            "a realizable smooth loss has weak growth, and lemma14's is convex, realizable and "
            "smooth",
            r"\|\nabla f(w,z)\|^2\leq 2L\,(f(w,z)-f(w^*,z))",
        ),
        (
            "conjecture",
            "the conjecture",
            "on every realizable smooth convex problem the excess risk is O(1/n), however far the "
            "horizon exceeds n (tested on scolab's own leak, which is not peer-reviewed)",
            r"\mathbb{E}\,F(\bar{w}_T)-F(w^*)=O\left(\frac{1}{n}\right)\quad(\eta T\geq n)",
        ),
    )
)
