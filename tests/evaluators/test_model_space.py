from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import comb
from scipy.stats import betabinom

from bayesdsl.evaluators import model_space

MOST = 2**22


def submodels(terms):
    return model_space.submodels(model_space.containment(terms), MOST)


def changes(terms, log_bf):
    """The prior log odds of each term, and its ln BF across all models and across matched ones."""
    contains = model_space.containment(terms)
    prior, posterior = (model_space.sides(submodels(terms), contains, logs) for logs in (0 * log_bf, log_bf))
    return prior.log_odds[0], *np.vstack(
        [posterior.log_odds - prior.log_odds, posterior.matched_log_odds - prior.matched_log_odds]
    )


def factorial(factors, order):
    return [set(term) for size in range(1, order + 1) for term in combinations(range(factors), size)]


TERMS = st.sets(st.frozensets(st.integers(0, 4), min_size=1), min_size=1, max_size=8).map(
    lambda terms: sorted(terms, key=lambda term: (len(term), sorted(term)))
)


@given(TERMS)
@settings(max_examples=60)
def test_submodels_are_the_subsets_that_respect_marginality(terms):
    expected = []
    for held in product([False, True], repeat=len(terms)):
        model = [term for term, there in zip(terms, held, strict=True) if there]
        if all(other in model for term in model for other in terms if other < term):
            expected.append(sum(there << place for place, there in enumerate(held)))
    assert submodels(terms).tolist() == sorted(expected)


@pytest.mark.parametrize(("factors", "dedekind"), [(2, 6), (3, 20), (4, 168), (5, 7581)])
def test_full_factorials_have_one_model_fewer_than_the_dedekind_number(factors, dedekind):
    assert len(submodels(factorial(factors, factors))) == dedekind - 1


def test_too_many_are_not_listed():
    assert submodels(factorial(100, 1)) is submodels(factorial(6, 6)) is None


def test_beta_binomial_gives_model_sizes_that_distribution():
    by_size = comb(6, range(7)) * np.exp(model_space.ModelPrior("beta_binomial", (2, 5)).log_weights(6))
    np.testing.assert_allclose(by_size / by_size.sum(), betabinom.pmf(range(7), 6, 2, 5), rtol=1e-12)


def test_inclusion_in_a_two_way_design():
    null, a, b, additive, full = bf = np.array([1, 2, 30, 90, 45.0])
    matched = [(a + additive) / (null + b), (b + additive) / (null + a), full / additive]
    overall = [
        (a + additive + full) / 3 / ((null + b) / 2),
        (b + additive + full) / 3 / ((null + a) / 2),
        full / ((null + a + b + additive) / 4),
    ]
    np.testing.assert_allclose(
        np.exp(changes(factorial(2, 2), np.log([bf]))), [[3 / 2, 3 / 2, 1 / 4], overall, matched]
    )


def test_inclusion_stays_finite_far_beyond_the_range_of_floats():
    expected = [1e6 + np.log1p(np.exp(-2)) - np.log1p(np.exp(-3)), -2]
    found = changes(factorial(2, 1), np.array([[0, 1e6, -3, 1e6 - 2]]))[1]
    np.testing.assert_allclose(found, expected, atol=1e-9, rtol=0)
