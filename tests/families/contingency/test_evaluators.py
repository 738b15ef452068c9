import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from bayesdsl.errors import SpecError
from bayesdsl.families.contingency import SAMPLING
from bayesdsl.families.contingency.evaluators.contingency import classical, evidence
from tests.oracles import contingency as oracle

TABLE = [[3, 9, 4], [8, 2, 6]]
quick = settings(max_examples=25, deadline=None, derandomize=True)
small_tables = arrays(
    int, array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=3), elements=st.integers(0, 4)
).filter(np.any)
concentrations = st.sampled_from([1, 1.01, 2.5, 40, 1e6])


def log_bf(table, sampling, concentration=1):
    result = evidence(np.array([table], float), sampling, np.array([concentration], float))
    return result.log_marginal[0, 1] - result.log_marginal[0, 0]


def close(expected):
    return pytest.approx(expected, rel=1e-10, abs=1e-10)


@pytest.mark.parametrize(
    ("table", "sampling", "expected"),
    [  # BayesFactor's contingencyTableBF(priorConcentration = 2.5)
        (TABLE, "joint", 1.73724537507999),
        (TABLE, "rows", 1.6210944508801),
        (TABLE, "cols", 1.57155090993284),
        (TABLE, "poisson", 1.88434777304689),
        ([[3, 9], [8, 2]], "both", 1.78373354295351),
    ],
)
def test_agrees_with_bayesfactor(table, sampling, expected):
    assert log_bf(table, sampling, 2.5) == close(expected)


@pytest.mark.parametrize("sampling", SAMPLING.choices)
@quick
@given(table=small_tables, a=concentrations)
def test_small_tables_agree_with_the_oracle(sampling, table, a):
    assert log_bf(table, sampling, a) == close(oracle.log_bf(table.tolist(), sampling, a))


@pytest.mark.parametrize("sampling", ["joint", "rows", "cols", "poisson"])
@pytest.mark.parametrize("n", [1e8, 1e11])
def test_huge_counts_near_independence_lose_no_digits(sampling, n):
    table = np.random.default_rng(1).poisson(n * np.outer([0.2, 0.8], [0.1, 0.3, 0.6]))
    result = evidence(table[None].astype(float), sampling, np.array([1.5]))
    assert abs(result.log_marginal[0, 1] - oracle.log_bf(table.tolist(), sampling, 1.5)) < result.error < 1e-8


@pytest.mark.parametrize(
    ("table", "a"),
    [([[130, 95], [70, 160]], 1.3), ([[130, 95], [7, 1600]], 500), (np.eye(4, dtype=int), 3)],
)
def test_fixed_margins_agree_with_listing_every_table(table, a):
    assert log_bf(table, "both", a) == close(oracle.log_bf(np.array(table).tolist(), "both", a))


def test_fixed_margins_with_huge_counts():
    # At a = 2 a table weighs the product of its y + 1, and the sum of (k + 1)^2 (m - k + 1)^2 is known.
    half = 25_000_000
    every = ((2 * half + 2) ** 5 - (2 * half + 2)) // 30
    table = [[half, half], [half, half]]
    expected = math.log((half + 1) ** 4 * (2 * half + 1) / every)
    assert log_bf(table, "both", 2) - log_bf(table, "both", 1) == close(expected)


@quick
@given(table=small_tables, a=concentrations, sampling=st.sampled_from(SAMPLING.choices))
def test_reordering_and_transposing_change_nothing(table, a, sampling):
    turned = {"rows": "cols", "cols": "rows"}.get(sampling, sampling)
    assert log_bf(table[::-1].T, turned, a) == close(log_bf(table, sampling, a))


@pytest.mark.parametrize("sampling", SAMPLING.choices)
def test_a_batch_equals_its_rows(sampling):
    tables, a = np.random.default_rng(2).poisson(6, (4, 2, 2)).astype(float), np.array([1, 2, 1, 7.5])
    singly = [log_bf(table, sampling, value) for table, value in zip(tables, a, strict=True)]
    assert evidence(tables, sampling, a).log_marginal[:, 1] == close(singly)


def test_classical_statistics_agree_with_r():
    found = classical(np.array([TABLE], float))
    assert found["chi2"] == close([7.127272727272727])
    assert found["p_value"] == close([0.0283355986037179])
    assert found["cramers_v"] == close([math.sqrt(7.127272727272727 / 32)])


def test_classical_statistics_leave_out_empty_lines():
    found = classical(np.array([[[3, 0, 9], [8, 0, 2]], [[1, 2, 3], [0, 0, 0]]], float))
    assert found["df"].tolist() == [1, 0]
    assert np.isnan(found["p_value"]).tolist() == [False, True]


def test_an_empty_table_is_refused_by_row():
    with pytest.raises(SpecError, match="no observations") as caught:
        evidence(np.array([np.eye(2), np.zeros((2, 2))]), "joint", np.ones(2))
    assert caught.value.row == 1


def test_fixed_margins_past_the_limit_are_refused():
    with pytest.raises(SpecError, match="too many tables"):
        log_bf(np.full((6, 6), 1e6), "both")
