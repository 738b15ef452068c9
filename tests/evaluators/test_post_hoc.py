import numpy as np
import pytest
from scipy import integrate, stats

from bayesdsl.evaluators import post_hoc

RNG = np.random.default_rng(1)
SCORES = RNG.normal(size=(3, 8)) + np.array([[0], [0.5], [2]]) + 3 * RNG.normal(size=8)
LEVELS, SUBJECTS = np.indices(SCORES.shape).reshape(2, -1)
PAIRS = [(0, 1), (0, 2), (1, 2)]


def test_prior_odds_are_those_of_westfall_johnson_and_utts():
    assert [round(post_hoc.prior_odds(levels), 3) for levels in (2, 3, 4, 5)] == [1, 0.587, 0.414, 0.32]


def test_independent_groups():
    pairs = post_hoc.pairs(SCORES.ravel()[1:], LEVELS[1:], None)
    groups = [SCORES[0, 1:], *SCORES[1:]]
    np.testing.assert_allclose(pairs.t, [stats.ttest_ind(groups[a], groups[b]).statistic for a, b in PAIRS])
    np.testing.assert_allclose(pairs.difference, [groups[a].mean() - groups[b].mean() for a, b in PAIRS])
    t, size = pairs.t[1], 7 * 8 / 15
    marginal = integrate.quad(
        lambda d: stats.nct.pdf(t, 13, d * size**0.5) * stats.cauchy.pdf(d, 0, 0.7), -6, 4
    )
    assert pairs.log_bf(0.7)[1] == pytest.approx(np.log(marginal[0] / stats.t.pdf(t, 13)), abs=1e-7)


def test_a_factor_within_subjects_is_paired_on_the_subjects_means():
    trials = np.concatenate([SCORES.ravel() - 1, SCORES.ravel() + 1])
    shuffled = RNG.permutation(48)
    pairs = post_hoc.pairs(trials[shuffled], np.tile(LEVELS, 2)[shuffled], np.tile(SUBJECTS, 2)[shuffled])
    assert pairs.paired.all()
    np.testing.assert_allclose(pairs.t, [stats.ttest_rel(SCORES[a], SCORES[b]).statistic for a, b in PAIRS])


def test_a_factor_between_subjects_counts_each_subject_once():
    pairs = post_hoc.pairs(SCORES.ravel(), SUBJECTS // 4, SUBJECTS)
    expected = stats.ttest_ind(*SCORES.mean(axis=0).reshape(2, 4))
    assert not pairs.paired.any()
    assert (pairs.t[0], pairs.df[0]) == pytest.approx((expected.statistic, 6))


def test_a_pair_with_no_spread_has_no_test():
    pairs = post_hoc.pairs(np.array([1.0, 2, 3, 5]), np.array([0, 1, 2, 2]), None)
    assert np.isnan(pairs.log_bf(0.7)).tolist() == [True, False, False]
