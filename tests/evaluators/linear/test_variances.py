import numpy as np
import pytest
from scipy import integrate, stats

from bayesdsl.evaluators.linear import effect_sampling
from tests.evaluators.linear.designs import engine, one_row
from tests.oracles import linear as oracle

BOTH = np.array([[False], [True]])


def groups(sizes, sds, means):
    a = np.repeat(np.arange(len(sizes)), sizes)
    return {"a": a, "y": np.take(means, a) + np.take(sds, a) * np.random.default_rng(1).normal(size=len(a))}


@pytest.mark.parametrize(
    "table",
    [
        groups([4, 12], [3, 1], [4, 0]),
        groups([3, 4], [1, 4], [0, 20]),
        groups([5, 8, 9], [3, 1, 1], [2, 0, 1]),
    ],
)
def test_bayes_factors(table):
    found = engine(table, ["a"], unequal=True).evidence(BOTH, one_row())
    expected = oracle.cell_variances_log_bf(table, ["a"]) - oracle.cell_variances_log_bf(table, [])
    assert abs(np.diff(found.log_marginal).item() - expected) < found.error[0] + 5e-4 < 0.011


def test_many_cells_are_sampled_in_two_ways_that_agree(monkeypatch):
    table = groups(np.arange(30, 48), np.linspace(1, 2, 18), np.linspace(0, 0.5, 18))
    first = engine(table, ["a"], unequal=True).evidence(BOTH, one_row(), rough=True)
    monkeypatch.setattr("bayesdsl.evaluators.linear.evidence.MOST_EFFECTS", 0)
    second = engine(table, ["a"], unequal=True).evidence(BOTH, one_row(), rough=True)
    assert first.log_marginal == pytest.approx(second.log_marginal, abs=first.error[0] + second.error[0])


def test_two_groups_have_welchs_test():
    table = groups([6, 20], [3, 1], [2, 0])
    tests = engine(table, ["a"], unequal=True).f_tests(BOTH[1])
    welch = stats.ttest_ind(table["y"][:6], table["y"][6:], equal_var=False)
    assert (tests["F"][0], tests["df2"][0]) == pytest.approx((welch.statistic**2, welch.df), rel=2e-3)


@pytest.mark.parametrize("sizes", [[4, 7], [40, 300]])
def test_the_check_of_two_variances(sizes):
    table = groups(sizes, [1.5, 1], [0, 0])
    ratio = table["y"][: sizes[0]].var(ddof=1) / table["y"][sizes[0] :].var(ddof=1)
    density = stats.f(sizes[0] - 1, sizes[1] - 1).pdf
    # The first group's share of the variance is sin^2 of a uniform angle.
    mean = integrate.quad(lambda t: density(ratio / np.tan(t) ** 2) / np.tan(t) ** 2, 0, np.pi / 2)[0] / (
        np.pi / 2
    )
    assert engine(table, ["a"]).unequal_variances() == pytest.approx(np.log(mean / density(ratio)), abs=2e-3)


def test_the_check_is_for_cells_of_unequal_size():
    assert np.isnan(engine(groups([9, 9], [9, 1], [0, 0]), ["a"]).unequal_variances())
    assert engine(groups([5, 20], [1, 0], [0, 0]), ["a"]).unequal_variances() == np.inf


def test_constant_cells_and_single_rows_share_a_variance():
    table = groups([1, 4, 12, 30], [1, 0, 4, 1], [0, 0, 0, 0])
    found = engine(table, ["a"], unequal=True).evidence(BOTH, one_row())
    assert np.diff(found.log_marginal) < 0


def test_many_cells_share_variances_by_their_size():
    """Small, noisy cells pass for an effect if the variances are pooled."""
    table = groups([4] * 15 + [30] * 15, [4] * 15 + [1] * 15, [0] * 30)
    pooled, relaxed = engine(table, ["a"]), engine(table, ["a"], unequal=True)
    assert pooled.unequal_variances() > 10
    assert np.diff(pooled.evidence(BOTH, one_row()).log_marginal) > 3
    assert np.diff(relaxed.evidence(BOTH, one_row(), rough=True).log_marginal) < 0


def test_responses_are_sampled_together_as_the_oracle_weighs_each():
    # The last has a constant cell, so its cells share variances in another way than the others'.
    tables = [groups([3, 12, 15], sds, [2, 0, 1]) for sds in ([3, 1, 1], [1, 1, 4], [0, 1, 3])]
    together = tables[0] | {"y": np.column_stack([table["y"] for table in tables])}
    found = engine(together, ["a"], unequal=True).evidence(BOTH, one_row())
    log_bf = np.diff(found.log_marginal)[:, 0]
    for table, value, error in zip(tables[:2], log_bf, found.error, strict=False):
        expected = oracle.cell_variances_log_bf(table, ["a"]) - oracle.cell_variances_log_bf(table, [])
        assert value == pytest.approx(expected, abs=error)
    alone = engine(tables[2], ["a"], unequal=True).evidence(BOTH, one_row())
    assert log_bf[2] == pytest.approx(np.diff(alone.log_marginal).item(), abs=found.error[2] + alone.error[0])


def test_kernels_agree_with_the_oracle(monkeypatch):
    monkeypatch.setattr(effect_sampling, "_UNEVEN", 2)  # so that every long run has them
    table = groups([2, 3, 4], [0.05, 2, 0.3], [0, 3, 1])
    found = engine(table, ["a"], unequal=True).evidence(BOTH, one_row())
    expected = [oracle.cell_variances_log_bf(table, terms, reach=14) for terms in ([], ["a"])]
    assert np.diff(found.log_marginal) == pytest.approx(np.diff([expected]), abs=found.error[0])


def test_many_small_cells_get_an_answer():
    """Without the interaction, the fit can pass through any few of the narrowest cells."""
    sizes = [4, 4, 3, 3, 3, 2, 4, 5, 2, 4, 4, 4, 2, 3, 3, 4]
    means = [
        0.53,
        -1.87,
        -1.45,
        1.79,
        2.69,
        1.34,
        1.15,
        -1.23,
        2.36,
        0.95,
        -0.46,
        1.06,
        2.06,
        5.43,
        4.18,
        4.76,
    ]
    sds = [2.5, 0.7, 0.4, 0.6, 0.6, 0.07, 0.04, 0.7, 0.09, 0.4, 2.2, 0.6, 0.3, 1, 2, 0.7]
    cell, z = np.repeat(np.arange(16), sizes), np.concatenate([stats.zscore(range(n), ddof=1) for n in sizes])
    y = np.take(means, cell) + np.take(sds, cell) * z
    table, models = {"a": cell // 4, "b": cell % 4, "y": y}, np.array([[0, 0], [1, 0], [0, 1], [1, 1]], bool)
    assert engine(table, ["a", "b"], unequal=True).evidence(models, one_row()).error < 0.01
