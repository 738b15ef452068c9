import numpy as np
import pytest

from bayesdsl.results.analysis import Analysis
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.scales import SCALES


def analysis(log_marginal, prior):
    marginal = np.array([log_marginal], dtype=float)
    return Analysis(
        "comparison",
        "any",
        list("abc")[: len(prior)],
        Evidence(marginal, np.zeros(1), "exact"),
        np.log([prior]),
        {},
    )


def test_posterior_is_prior_times_likelihood():
    result = analysis(np.log([1, 4, 2]) + 1e6, [0.7, 0.1, 0.2])
    assert result.posterior.matrix[0] == pytest.approx(np.array([0.7, 0.4, 0.4]) / 1.5)
    assert result.decision.tolist() == ["a"]
    assert [column[0] for column in result.leaders] == [1, 2, pytest.approx(np.log(2))]


def test_a_tie_is_undecided():
    assert analysis([0, np.log(4)], [0.8, 0.2]).decision.tolist() == [None]


def test_huge_bayes_factors_stay_finite():
    result = analysis([0, 1e5], [0.5, 0.5])
    assert result.posterior.matrix.tolist() == [[0, 1]]
    assert result.log_posterior["a"][0] == -1e5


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
