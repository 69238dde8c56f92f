"""The claims of Ma, Sui, Teng, Wang, Xu and Yang, "Generalization Bounds of Stochastic Gradient
Descent in Homogeneous Neural Networks"."""

from ...verify.built_in import BuiltInPaper, Study, module_of

_NAME = "homogeneous"
_MODELS = ("example3", "radial", "network")
AUTHORS = "Ma, Sui, Teng, Wang, Xu and Yang"
_SCHEDULES = (
    "SGD trains better with a step 1/√t than with 1/t, and about as well with 1/(t‖w‖)",
    r"\eta_t\propto\frac{1}{\sqrt{t}},\quad\frac{1}{t},\quad\frac{1}{t\,\|w_t\|}",
)


def _study(
    name: str, cited: str, statement: str, formula: str, runs: str, extra: str = ""
) -> Study:
    module = module_of(__name__, name)
    constructions = tuple(runs.split())
    about = f"{_NAME}/{name}", f"{AUTHORS}, {cited}", statement, formula
    models = tuple(each for each in constructions if each in _MODELS)
    return Study(*about, module, constructions, other_names=models, extra=extra)


_STUDIES = (
    _study(
        "lemma1",
        "Lemma 1",
        "on an H-homogeneous loss the direction moves by an effective step, and the norm obeys a "
        "recursion",
        r"e=\eta\,\|w\|^{H-2},\quad\langle w,\nabla\ell(w)\rangle=H\ell(w),\quad"
        r"\frac{\|w_{t+1}\|^2}{\|w_t\|^2}=1+e^2\|\nabla\ell(v)\|^2-2He\,\ell(v)",
        "example3 radial network",
    ),
    _study(
        "lemma3",
        "Lemma 3",
        "an effective step of order 1/t allows a nominal step of order at least t^((H−4)/2)",
        r"e_t=\frac{2c_2}{H\,\mathrm{lo}\,t}\ \Rightarrow\ \eta_t=\Omega\left(t^{(H-4)/2}\right)",
        "example3 radial",
    ),
    _study(
        "theorem2",
        "Theorem 2 and Example 3",
        "a nominal step 1/√t converges polynomially where a step 1/t converges logarithmically",
        r"\ell(v_T)-\mathrm{lo}\leq C\,T^{-c\lambda}\quad\mathrm{against}\quad"
        r"C\,(\log T)^{-c\lambda}",
        "example3",
    ),
    _study(
        "gap-bounds",
        "Theorems 1 and 4, Corollary 1 and Proposition 3",
        "under an effective step of order 1/t the generalization gap is bounded",
        r"\mathbb{E}\,\mathrm{gap}\leq\frac{T}{n}\left(1+\frac{1}{m_1}\right)"
        r"\left(\frac{L\,m_2}{T}\right)^{1/(m_1+1)}",
        "radial",
    ),
    _study(
        "corollary1",
        "Corollary 1",
        "Theorem 1 carries over to a loss whose derivative at w is within a factor of that at v",
        r"0<\rho_t=\frac{\ell'(\Phi(w_t))}{\ell'(\Phi(v_t))}\leq k_1",
        "network",
    ),
    _study(
        "corollary2",
        "Corollary 2 and Figure 2",
        "when the training loss reaches the least population loss, the population loss does too",
        r"T_a=\min\{t:\mathbb{E}\hat{L}(v_t)\leq\mathrm{lo}\},\qquad"
        r"\lim_{n\to\infty}\mathbb{E}\,L(v_{T_a})=\mathrm{lo}",
        "radial",
    ),
    _study("schedules", "Figure 2", *_SCHEDULES, "network radial"),
    _study("schedules-digits", "Figure 2", *_SCHEDULES, "network", extra="digits"),
    _study(
        "figure1",
        "Figure 1",
        "a ResNet-18 reaches a higher training and test accuracy with a step 1/√t than with 1/t "
        "(tested on scikit-learn's digits, and not on CIFAR-10)",
        r"\eta_t\propto\frac{1}{\sqrt{t}}\quad\mathrm{against}\quad\frac{1}{t}",
        "resnet18 homogeneous_resnet18",
        extra="torch digits",
    )._replace(only_in_full=True),
    _study(
        "stability",
        "Definition 2 and Proposition 3, after Hardt, Recht and Singer",
        "outputs on neighbouring samples stay near each other, which bounds the gap",
        r"\mathbb{E}\,\mathrm{gap}\leq L\,\mathbb{E}\,\|w_T-w_T'\|\leq"
        r"\frac{2L^2}{n}\sum_t\eta_t\quad(\mathrm{convex})",
        "lemma12 radial",
    ),
)

PAPER = BuiltInPaper(
    name=_NAME,
    citation={
        "key": "ma_generalization",
        "authors": ["W. Ma", "Y. Sui", "J. Teng", "B. Wang", "J. Xu", "J. Yang"],
        "title": "Generalization Bounds of Stochastic Gradient Descent in Homogeneous "
        "Neural Networks",
    },
    claims=(),
    studies=_STUDIES,
)
