import mpmath as mp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import bayesdsl
from tests.report.figures import figures

MENDEL = "H0: p = c(9, 3, 3, 1)/16 vs H1: unconstrained; counts = c(315, 108, 101, 32)"


def run(spec, **given):
    return bayesdsl.run(spec, **given).analyses[0]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 10**12), min_size=2, max_size=6).filter(any), st.sampled_from([1, 2.5, 1000]))
def test_against_fifty_digits(counts, a):
    size = len(counts)
    with mp.workdps(50):
        log_beta = lambda shapes: sum(map(mp.loggamma, shapes)) - mp.loggamma(sum(shapes))  # noqa: E731
        exact = log_beta([mp.mpf(y) + a for y in counts]) - log_beta([a] * size) + sum(counts) * mp.log(size)
    found = run(f"H0: equal vs H1: otherwise; counts = c{tuple(counts)}; concentration = {a}")
    assert found.log_bf["H1"][0] == pytest.approx(float(exact), rel=1e-9, abs=1e-9)


def test_mendel():
    found, counts = run(f"{MENDEL}; level = 0.9"), np.array([315, 108, 101, 32])
    assert found.log_bf["H1"][0] == pytest.approx(-8.08506456, abs=1e-7)
    classical = stats.chisquare(counts, np.array([9, 3, 3, 1]) / 16 * 556)
    assert found.statistics["p_value"][0] == pytest.approx(classical.pvalue)
    assert found.tables["shares"]["lower"] == pytest.approx(stats.beta.ppf(0.05, counts + 1, 559 - counts))


def test_names_match_shares_to_categories_and_an_unseen_one_counts():
    typed = run("H0: p = c(1, 6, 3)/10 vs H1: unconstrained; counts = c(1, 3, 0)").log_bf["H1"]
    spec = "H0: p = c(c = 3, b = 6, a = 1)/10 vs H1: unconstrained"
    assert run(f"{spec}; ~ x", data={"x": list("babb")}).log_bf["H1"] == pytest.approx(typed)
    assert run(f"{spec}; n ~ x", data={"x": list("ba"), "n": [3, 1]}).log_bf["H1"] == pytest.approx(typed)
    assert run(f"{spec}; ~ x; weights = n", data={"x": list("ba"), "n": [3, 1]}).log_bf[
        "H1"
    ] == pytest.approx(typed)
    assert run(f"{spec}; counts = c(a = 1, b = 3, c = 0)").log_bf["H1"] == pytest.approx(typed)


def test_each_group_has_every_category_and_its_own_sequence():
    data = {"x": list("abcaab"), "g": list("uuvvuv")}
    found = run("H0: equal vs H1: unconstrained; ~ x; by = g; sequential = TRUE", data=data)
    # By the rule of succession, a, b, a has the chance 1/3 1/4 2/5, and c, a, b has 1/3 1/4 1/5.
    expected = [1, 3 / 4, 9 / 10, 1, 3 / 4, 9 / 20]
    assert np.exp(found.tables["sequential"]["log_bf:H1"]) == pytest.approx(expected)
    assert np.exp(found.log_bf["H1"]) == pytest.approx(expected[2::3])


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("H0: p = c(9, 3, 3, 1) vs H1: unconstrained; counts = c(1, 2, 3, 4)", "add up to 16"),
        ("H0: p = c(1, 1)/2 vs H1: unconstrained; counts = c(1, 2, 3)", "2 shares for 3 categories"),
        ("H0: p = c(a = 1, x = 1)/2 vs H1: unconstrained; counts = c(a = 1, b = 2)", "no share to `b`"),
        ("H0: equal vs H1: p = c(1, 1)/2; counts = c(1, 2)", "the same as"),
        ("H0: equal vs H1: unconstrained; counts = c(0, 0)", "all 0"),
        ("H0: equal vs H1: unconstrained", "needs the counts"),
    ],
)
def test_faults(spec, cause):
    with pytest.raises(bayesdsl.SpecError, match=cause):
        bayesdsl.run(spec)


def test_the_figure_shows_observed_and_stated_shares():
    drawn = figures(bayesdsl.run(MENDEL))["shares"]
    drawn.x.assert_shows(drawn.points[0][:, 0], np.array([315, 108, 101, 32]) / 556)
    drawn.x.assert_shows(drawn.points[1][:, 0], np.array([9, 3, 3, 1]) / 16)
