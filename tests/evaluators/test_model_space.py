from itertools import combinations, product
from math import comb

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import betabinom

from bayesdsl.evaluators import model_space

MOST = 2**22


def margins_of(terms):
    return [sum(1 << place for place, other in enumerate(terms) if other < term) for term in terms]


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
    assert model_space.submodels(margins_of(terms)).tolist() == sorted(expected)
    assert model_space.count(margins_of(terms), MOST) == (len(expected), True)


@pytest.mark.parametrize(("factors", "dedekind"), [(2, 6), (3, 20), (4, 168), (5, 7581)])
def test_full_factorials_have_one_model_fewer_than_the_dedekind_number(factors, dedekind):
    assert model_space.count(margins_of(factorial(factors, factors)), MOST) == (dedekind - 1, True)


def test_counts_too_large_to_list():
    assert model_space.count([0] * 500, MOST) == (2**500, True)
    two_way = sum(comb(12, k) * 2 ** comb(k, 2) for k in range(13))
    assert model_space.count(margins_of(factorial(12, 2)), MOST) == (two_way, True)
    bound, exact = model_space.count(margins_of(factorial(6, 6)), MOST)
    assert not exact and MOST < bound <= 7_828_353


def test_beta_binomial_gives_model_sizes_that_distribution():
    models = model_space.submodels([0] * 6)
    by_size = np.bincount(np.bitwise_count(models), np.exp(model_space.beta_binomial(models, 6, 2, 5)))
    np.testing.assert_allclose(by_size, betabinom.pmf(range(7), 6, 2, 5), rtol=1e-12)


def test_inclusion_in_a_two_way_design():
    margins = margins_of(factorial(2, 2))
    null, a, b, additive, full = bf = np.array([1, 2, 30, 90, 45.0])
    found = model_space.inclusion(
        model_space.submodels(margins), margins, np.log(np.full(5, 0.2)), np.log([bf])
    )
    matched = [(a + additive) / (null + b), (b + additive) / (null + a), full / additive]
    overall = [
        (a + additive + full) / 3 / ((null + b) / 2),
        (b + additive + full) / 3 / ((null + a) / 2),
        full / ((null + a + b + additive) / 4),
    ]
    np.testing.assert_allclose(np.exp(found.log_bf_matched[0]), matched)
    np.testing.assert_allclose(np.exp(found.log_bf_all[0]), overall)
    np.testing.assert_allclose(np.exp(found.prior_odds), [3 / 2, 3 / 2, 1 / 4])


def test_inclusion_stays_finite_far_beyond_the_range_of_floats():
    log_bf = np.array([[0, 1e6, -3, 1e6 - 2]])
    found = model_space.inclusion(np.arange(4), [0, 0], np.log(np.full(4, 0.25)), log_bf)
    expected = [1e6 + np.log1p(np.exp(-2)) - np.log1p(np.exp(-3)), -2]
    np.testing.assert_allclose(found.log_bf_all[0], expected, atol=1e-9, rtol=0)
