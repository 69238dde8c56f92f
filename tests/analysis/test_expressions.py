import contextlib
import math
import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scolab.analysis.expressions import parse_expression
from scolab.errors import InputError

VALUES = {"n": 16.0, "steps": 100.0, "eta": 0.5}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e4", 1e4),
        ("1E+4", 1e4),
        ("2^10", 1024),
        ("2**10", 1024),
        ("2^-3", 0.125),
        ("3*2^2", 12),
        ("-2^2", -4),
        ("2^3^2", 512),
        (" 1/2 ", 0.5),
        (".5", 0.5),
        ("n**1.5", 64),
        ("4*N", 64),
        ("1/sqrt(T)", 0.1),
        ("η*steps − 1", 49),
        ("ceil(log(n))", 3),
    ],
)
def test_arithmetic(text, value):
    assert parse_expression(text, VALUES)(VALUES) == value


@pytest.mark.parametrize(
    "text",
    [
        *(
            "",
            "4n",
            "1 2",
            "m",
            "n.real",
            "n()",
            "sqrt",
            "sqrt(1, 2)",
            "1 if n else 2",
            "[1]",
            "()",
        ),
        *("__import__('os')", "1//2", "1j", "0x10", "True", "'1'", "nan", "inf", "1e999", "1\0"),
        *("1/0", "9**9**9", "(-1)**0.5", "log(0)", "sqrt(*n)", "(" * 99 + "1", "1+" * 5000 + "1"),
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(InputError):
        parse_expression(text, VALUES)(VALUES)


OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
terms = st.recursive(
    st.floats(0, 1e3).map(lambda x: (repr(x), x)) | st.sampled_from(sorted(VALUES.items())),
    lambda inner: st.tuples(inner, st.sampled_from(sorted(OPERATORS)), inner).map(
        lambda t: (f"({t[0][0]}{t[1]}{t[2][0]})", OPERATORS[t[1]](t[0][1], t[2][1]))
    ),
    max_leaves=6,
)


@given(terms)
def test_a_written_formula_has_the_value_it_was_built_with(term):
    assert parse_expression(term[0], VALUES)(VALUES) == term[1]


@given(st.text() | st.text("0123456789.e+-*/^() nTsqrt", max_size=12))
def test_any_text_gives_a_finite_number_or_an_input_error(text):
    with contextlib.suppress(InputError):
        assert math.isfinite(parse_expression(text, VALUES)(VALUES))
