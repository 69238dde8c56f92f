"""The paper's statements that are no plain sweep, and the sources that it cites."""

from typing import NamedTuple

from ..verification.bench import Study
from .paper import AUTHORS, PAPER

STUDIES = tuple(
    Study(f"{PAPER}/{name}", f"{AUTHORS}, {statements}", statement, formula, name.replace("-", "_"))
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
    )
)


class Source(NamedTuple):
    key: str
    cited_as: str
    authors: str
    title: str
    year: int
    arxiv: str = ""
    proceedings: str = ""
    pages: str = ""

    def __str__(self) -> str:
        where = f"arXiv {self.arxiv}" if self.arxiv else self.proceedings
        return f"{self.authors.replace(' and ', ', ')}. {self.title}. {where}, {self.year}."

    @property
    def bibtex(self) -> str:
        fields = {"author": self.authors, "title": f"{{{self.title}}}", "year": self.year}
        if self.arxiv:
            fields |= {
                "eprint": self.arxiv,
                "archivePrefix": "arXiv",
                "note": f"arXiv:{self.arxiv}",
            }
        else:
            fields |= {"booktitle": self.proceedings, "pages": self.pages}
        body = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
        return f"@{'misc' if self.arxiv else 'inproceedings'}{{{self.key},\n{body}}}\n"


_ICML = "International Conference on Machine Learning"
SOURCES = (
    Source(
        "zhang2023lower",
        AUTHORS,
        "P. Zhang and J. Teng and J. Zhang",
        "Lower Generalization Bounds for GD and SGD in Smooth Stochastic Convex Optimization",
        2023,
        arxiv="2303.10758",
    ),
    Source(
        "hardt2016train",
        "Hardt, Recht and Singer",
        "M. Hardt and B. Recht and Y. Singer",
        "Train Faster, Generalize Better: Stability of Stochastic Gradient Descent",
        2016,
        proceedings=_ICML,
        pages="1225--1234",
    ),
    Source(
        "lei2020fine",
        "Lei and Ying",
        "Y. Lei and Y. Ying",
        "Fine-Grained Analysis of Stability and Generalization for Stochastic Gradient Descent",
        2020,
        proceedings=_ICML,
        pages="5809--5819",
    ),
    Source(
        "nikolakakis2022beyond",
        "Nikolakakis, Haddadpour, Karbasi and Kalogerias",
        "K. E. Nikolakakis and F. Haddadpour and A. Karbasi and D. S. Kalogerias",
        "Beyond Lipschitz: Sharp Generalization and Excess Risk Bounds for Full-Batch GD",
        2022,
        arxiv="2204.12446",
    ),
    Source(
        "srebro2010optimistic",
        "Srebro, Sridharan and Tewari",
        "N. Srebro and K. Sridharan and A. Tewari",
        "Optimistic Rates for Learning with a Smooth Loss",
        2010,
        arxiv="1009.3896",
    ),
)
