from itertools import pairwise, permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesdsl.families.order.evaluators import order
from bayesdsl.numerics.partial_orders import extended, forests, outside
from tests.oracles.order import log_bf_chain

FREE = frozenset()


def sample(sizes, means, seed=0):
    codes = np.repeat(np.arange(len(sizes)), sizes)
    return np.array(means)[codes] + np.random.default_rng(seed).normal(size=len(codes)), codes


def chain(members):
    return extended(FREE, pairwise(members))


def log_bf(y, codes, orders, scale=0.5):
    pieces = [piece for each in orders for piece in forests(each)]
    return order.log_bf(
        order.summarise(y, codes), order.Constraint(np.arange(codes.max() + 1), pieces), scale
    )


@pytest.mark.parametrize(
    ("sizes", "means", "scale"),
    [
        ([2, 2], [0, 1], 0.5),
        ([5000, 3000], [30, 0], 0.5),
        ([10, 10, 10], [0, 0.5, 1], 0.5),
        ([300, 2, 300], [0, 0, 0.1], 0.02),
        ([2, 3, 2], [4, 0, 1], 5),
        ([200, 40, 900], [10, 5, 0], 0.5),
    ],
)
def test_chains_agree_with_brute_force_also_against_the_data(sizes, means, scale):
    y, codes = sample(sizes, means)
    found, error = log_bf(y, codes, [chain(range(len(sizes)))], scale)
    assert abs(found - log_bf_chain(y, codes, scale, step=0.02 * len(sizes) - 0.01)) < error < 1e-6


def test_equal_groups_are_merged():
    y, codes = sample([6, 9, 7], [0, 1, 0.2])
    classes = np.array([0, 1, 0])
    found, _ = order.log_bf(order.summarise(y, codes), order.Constraint(classes, [chain([0, 1])]), 0.5)
    assert found == pytest.approx(log_bf_chain(y, classes[codes], step=0.03), abs=1e-7)


@given(st.lists(st.integers(2, 40), min_size=3, max_size=4), st.floats(0, 3), st.integers(0, 99))
@settings(max_examples=6)
def test_all_the_chains_average_to_no_constraint(sizes, effect, seed):
    y, codes = sample(sizes, effect * np.arange(len(sizes)), seed)
    logs = [log_bf(y, codes, [chain(each)])[0] for each in permutations(range(len(sizes)))]
    assert np.logaddexp.reduce(logs) - np.log(len(logs)) == pytest.approx(
        log_bf(y, codes, [FREE])[0], abs=1e-6
    )


def test_heavy_tails_from_very_few_rows_are_not_missed():
    y, codes = sample([2, 2], [30, 0])
    (rising, _), (falling, error) = (log_bf(y, codes, [chain(each)], 10) for each in ([0, 1], [1, 0]))
    assert abs(np.logaddexp(rising, falling) - np.log(2) - log_bf(y, codes, [FREE], 10)[0]) < error < 1e-6


def test_an_order_of_many_groups_and_its_complement_make_up_the_whole():
    y, codes = sample([8, 12, 9, 10, 7, 11], 0.4 * np.arange(6))
    rising = chain(range(6))
    (inside, error), (rest, rest_error) = log_bf(y, codes, [rising]), log_bf(y, codes, outside([rising]))
    whole = np.logaddexp(inside, rest + np.log(719)) - np.log(720)
    assert abs(whole - log_bf(y, codes, [FREE])[0]) < max(error, rest_error) < 1e-3


def test_the_complement_of_a_certain_order_keeps_its_digits():
    y, codes = sample([400, 400], [0, 5])
    assert log_bf(y, codes, outside([chain([0, 1])]))[0] == pytest.approx(log_bf_chain(-y, codes), abs=1e-6)


def test_units_and_shifts_change_nothing():
    y, codes = sample([5, 7, 6], [0, 1, 0])
    rising = [chain(range(3))]
    assert log_bf(1e200 * (y + 1e4), codes, rising)[0] == pytest.approx(log_bf(y, codes, rising)[0], abs=1e-9)


@pytest.mark.parametrize("slope", [0, 0.6, 3])
def test_a_complement_is_the_same_by_subtraction_and_scales_do_not_affect_each_other(slope):
    y, codes = sample([8, 12, 9, 10], slope * np.arange(4))
    rising, scales = chain(range(4)), np.array([0.05, 0.5, 4])
    rest = order.Constraint(np.arange(4), list(outside([rising])), [rising])
    found, _ = order.log_bf(order.summarise(y, codes), rest, scales)
    assert found == pytest.approx([log_bf(y, codes, rest.orders, scale)[0] for scale in scales], abs=1e-6)
