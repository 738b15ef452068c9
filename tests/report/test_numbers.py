import math
import re
from decimal import Decimal, localcontext

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesdsl
from bayesdsl.report.numbers import Numbers
from bayesdsl.report.wording import Words

ENGLISH = Numbers()


def read(text):
    return Decimal(text.replace(",", "").replace("−", "-"))


@pytest.mark.parametrize(
    ("style", "value", "text"),
    [
        ("bf", math.log(5.85) + 328 * math.log(10), "5.85e+328"),
        ("bf", -400 * math.log(10), "1.00e-400"),
        ("bf", math.log(9.9996) + 500 * math.log(10), "1.00e+501"),
        ("bf", 1e300, "10^4.34e+299"),
        ("bf", math.log(0.30502), "0.305"),
        ("bf", 10, "22,000"),
        ("bf", 0, "1.00"),
        ("number", -999.6, "−1,000"),
        ("number", math.nan, "–"),
        ("exact", 51.84, "51.84"),
        ("exact", 2**-0.5, "0.707"),
        ("exact", 0.1 + 0.2, "0.3"),
        ("exact", 1234567, "1,234,567"),
        ("probability", 0.23371, "0.234"),
        ("probability", 0.01464, "0.0146"),
        ("probability", 0.99996, "> 0.999"),
        ("probability", 0.0, "< 0.001"),
        ("log_probability", -1000, "5.1e-435"),
        ("p_value", 0.0004, "< 0.001"),
        ("p_value", 0.0253, "0.025"),
    ],
)
def test_formats(style, value, text):
    assert getattr(ENGLISH, style)(value) == text


def test_a_rounded_zero_has_no_sign():
    assert ENGLISH.fixed(-0.001, 2) == "0.00"


def test_turkish_marks():
    numbers = Words("tr").numbers
    assert [numbers.bf(10), numbers.probability(0.234), numbers.percent(0.95)] == [
        "22\u202f000",
        "0,234",
        "%95",
    ]


@settings(derandomize=True)
@given(st.floats(-1e6, 1e6))
def test_a_bayes_factor_is_right_to_three_digits(log_bf):
    with localcontext(prec=30):
        assert abs(read(ENGLISH.bf(log_bf)) / Decimal(log_bf).exp() - 1) <= Decimal("0.005001")


@settings(derandomize=True)
@given(st.floats(-1e6, 0) | st.floats(-10, 0))
def test_a_probability_is_never_zero_or_one(log_p):
    assert 0 < read(ENGLISH.log_probability(log_p).lstrip("<> ")) < 1


def test_estimates_of_like_precision_share_their_decimals():
    data = {"y": [-1, 1] * 1200, "g": ["a"] * 600 + ["b"] * 1800}
    # The intervals are 1.96 / sqrt(n) either way: 0.16 and 0.09 wide.
    said = str(bayesdsl.run("y ~ g; family = gaussian", data).quote("answer"))
    assert re.search(r"0\.000 \[.0\.0\d\d,.0\.0\d\d\] for a and 0\.000 \[.0\.0\d\d,.0\.0\d\d\] for b", said)


def test_the_end_of_an_interval_is_not_rounded_to_zero():
    # The t interval is 20 ± 2.0452 × 53 / sqrt(30), which is [0.21, 39.79].
    said = str(bayesdsl.run("H0: delta = 0 vs H1: delta != 0; xbar = 20; sd = 53; n = 30").quote("answer"))
    assert "[0.2, 39.8]" in " ".join(said.split())
