"""The citations of this paper, and of those whose upper bounds it restates."""

CITATION = {
    "key": "zhang2023lower",
    "authors": ["P. Zhang", "J. Teng", "J. Zhang"],
    "title": "Lower Generalization Bounds for GD and SGD in Smooth Stochastic Convex Optimization",
    "year": 2023,
    "arxiv": "2303.10758",
}
_ICML = "International Conference on Machine Learning"
LEI_AND_YING = {
    "key": "lei2020fine",
    "authors": ["Y. Lei", "Y. Ying"],
    "title": "Fine-Grained Analysis of Stability and Generalization for Stochastic "
    "Gradient Descent",
    "year": 2020,
    "proceedings": _ICML,
    "pages": "5809--5819",
}
NIKOLAKAKIS = {
    "key": "nikolakakis2022beyond",
    "authors": ["K. E. Nikolakakis", "F. Haddadpour", "A. Karbasi", "D. S. Kalogerias"],
    "title": "Beyond Lipschitz: Sharp Generalization and Excess Risk Bounds for Full-Batch GD",
    "year": 2022,
    "arxiv": "2204.12446",
}
CITED = (
    {  # The lemmas are numbered here as in the arXiv text.
        "key": "zhang2025generalization",
        "authors": CITATION["authors"],
        "title": "Generalization Lower Bounds for GD and SGD in Smooth Stochastic Convex "
        "Optimization",
        "year": 2025,
        "proceedings": "International Conference on Artificial Intelligence and Statistics, "
        "PMLR 258",
        "pages": "334--342",
        "cited_as": "The published version",
    },
    {
        "key": "hardt2016train",
        "authors": ["M. Hardt", "B. Recht", "Y. Singer"],
        "title": "Train Faster, Generalize Better: Stability of Stochastic Gradient Descent",
        "year": 2016,
        "proceedings": _ICML,
        "pages": "1225--1234",
    },
    LEI_AND_YING,
    NIKOLAKAKIS,
    {
        "key": "srebro2010optimistic",
        "authors": ["N. Srebro", "K. Sridharan", "A. Tewari"],
        "title": "Optimistic Rates for Learning with a Smooth Loss",
        "year": 2010,
        "arxiv": "1009.3896",
    },
)
