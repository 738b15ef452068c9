"""The search against sums over every model, for made-up weights that are hard in different ways."""

from itertools import combinations

import numpy as np
import pytest
from scipy import special

from bayesdsl.evaluators import model_space
from bayesdsl.evaluators.model_search import search


def check(log_weight, terms):
    contains = model_space.containment(terms)
    asked = []
    found = search(lambda models: asked.append(models) or log_weight(models), contains, 3)
    masks = model_space.submodels(contains, 2**20)
    logs = log_weight(every := model_space.holds(masks, len(terms)))
    exact = np.vstack(model_space.sides(masks, contains, logs[None]))
    chances = [special.expit(sides[0] - sides[1]) for sides in (found.log_sides, exact)]
    assert np.abs(chances[0] - chances[1]).max() <= max(found.error, 1e-4) <= 0.01
    np.testing.assert_allclose(found.log_sides, exact, atol=0.3)
    assert found.log_total == pytest.approx(special.logsumexp(logs), abs=0.03)
    np.testing.assert_array_equal(found.leading, every[np.argsort(-logs)[:3]])
    asked = model_space.masks(np.vstack(asked))
    assert len(set(asked)) == len(asked) and set(asked) <= set(masks)


def test_terms_that_stand_in_for_each_other():
    gains = np.random.default_rng(0).normal(size=12) + np.r_[-8, -8, 40, np.zeros(9)]
    check(lambda models: models @ gains + 30 * models[:, :2].any(axis=1), [[name] for name in range(12)])


def test_interactions_that_are_far_stronger_or_weaker_than_their_margins():
    terms = [term for size in (1, 2) for term in combinations(range(5), size)]
    gains = np.random.default_rng(1).normal(-1, 1, 15) + np.r_[-5, -5, 20, 0, -15, 30, np.zeros(9)]
    check(lambda models: models @ gains, terms)


def test_a_hundred_independent_terms():
    gains = np.random.default_rng(2).normal(size=100)
    found = search(lambda models: models @ gains, np.zeros((100, 100), bool), 1)
    np.testing.assert_allclose(found.log_sides[0] - found.log_sides[1], gains, atol=1e-9)
    assert found.log_total == pytest.approx(np.logaddexp(0, gains).sum(), abs=1e-6)


def test_three_way_interactions_by_the_chains_alone(monkeypatch):
    monkeypatch.setattr("bayesdsl.evaluators.model_search.MOST_SUMMED", 50)
    terms = [term for size in (1, 2, 3) for term in combinations(range(5), size)][:19]
    gains = np.random.default_rng(3).normal(0, 1, 19) - 2 * (np.arange(19) < 5)
    check(lambda models: models @ gains - 0.05 * models.sum(axis=1) ** 2 + models.sum(axis=1), terms)


def test_a_total_that_stands_in_for_its_five_parts():
    """No chain gets from one to the other a term at a time."""
    gains = np.random.default_rng(4).normal(-2, 1, 14)

    def log_weight(models):
        return models @ gains + 40 * (models[:, 0] | models[:, 1:6].all(axis=1))

    check(log_weight, [[name] for name in range(14)])
