import numpy as np
import pytest

import bayesdsl
from bayesdsl.results.scales import SCALES


def analysis(points, more):
    """One observation of 0 with unit variance: a point mu has the log likelihood -mu^2 / 2."""
    stated = " vs ".join(f"{name}: mu = {point}" for name, point in zip("abc", points, strict=False))
    return bayesdsl.run(f"{stated}; sigma2 = 1; n = 1; xbar = 0; {more}").analyses[0]


def test_posterior_is_prior_times_likelihood():
    result = analysis(["sqrt(2 * log(4))", 0, "sqrt(2 * log(2))"], "P(a) = 0.7; P(b) = 0.1")
    assert result.posterior.matrix[0] == pytest.approx(np.array([0.7, 0.4, 0.4]) / 1.5)
    assert result.decision.tolist() == ["a"]
    assert [column[0] for column in result.leaders] == [1, 2, pytest.approx(np.log(2))]


def test_a_tie_is_undecided():
    assert analysis(["sqrt(2 * log(4))", 0], "P(a) = 0.8").decision.tolist() == [None]


def test_huge_bayes_factors_stay_finite():
    result = analysis([500, 0], "")
    assert result.posterior.matrix.tolist() == [[0, 1]]
    assert result.log_posterior["a"][0] == -125_000


@pytest.mark.parametrize(
    ("scale", "grades"),
    [
        (
            "jeffreys",
            ["none", "slight", "substantial", "substantial", "strong", "strong", "decisive", "decisive"],
        ),
        (
            "kass_raftery",
            ["none", "bare_mention", "positive", "positive", "positive", "strong", "strong", "very_strong"],
        ),
        (
            "lee_wagenmakers",
            ["none", "anecdotal", "moderate", "moderate", "strong", "very_strong", "extreme", "extreme"],
        ),
    ],
)
def test_scales_read_the_same_in_both_directions(scale, grades):
    log_bf = np.log([1, 2, 3.2, 10, 12, 50, 101, 151])
    assert SCALES[scale].grade(log_bf).tolist() == SCALES[scale].grade(-log_bf).tolist() == grades
