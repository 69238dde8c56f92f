import pytest
from matplotlib.mathtext import MathTextParser

from scolab.analysis.bounds import Rate


@pytest.mark.parametrize(
    ("formula", "text", "latex"),
    [
        ("tau/n^2", "ηT/n²", r"\eta T/n^{2}"),
        ("1/(eta*T) + eta/n", "1/(ηT) + η/n", r"1/(\eta T)+\eta/n"),
        ("log(n)^3", "log³n", r"\log^{3} n"),
        ("log(2*n)**2*d", "log²(2n)·d", r"\log^{2} (2 n)\cdot d"),
        ("tau^2", "(ηT)²", r"(\eta T)^{2}"),
        ("1/sqrt(n) - sqrt(tau)^3", "1/√n − (√(ηT))³", r"1/\sqrt{n}-\sqrt{\eta T}^{3}"),
        ("n^-0.5*T^4", "n^(−0.5)·T^4", r"n^{-0.5}\cdot T^{4}"),
        ("n*2*pi", "n·2·pi", r"n\cdot 2\cdot \pi"),
        ("1e-8*my_k", "(1e-08)·my_k", r"(\mathrm{1e-08})\cdot \mathrm{my\_k}"),
        ("max(1/n, ceil(eta))", "max(1/n, ceil(η))", r"\max(1/n, \lceil \eta\rceil)"),
        ("1/(n - (d - 1))", "1/(n − (d − 1))", "1/(n-(d-1))"),
    ],
)
def test_a_rate_is_written_from_its_formula(formula, text, latex):
    assert Rate.parse(formula, ["d", "my_k"]) == Rate(formula, text, latex)
    MathTextParser("path").parse(f"${latex}$")


def test_a_table_s_column_tau_is_not_taken_for_the_horizon():
    assert Rate.parse("1/tau", ["tau"]).text == "1/τ"
