"""Mixed models in which the smaller groups of subjects have variances of their own."""

import numpy as np
import pytest
from scipy import stats

import bayesdsl
from tests.evaluators.linear.designs import engine, one_row, without
from tests.oracles import linear as oracle


def split_plot(sizes, sds, repeats=1, seed=0, times=2):
    """Groups `a` of subjects, each measured at the times `b`. A group's SD scales all of its variation."""
    rng, group = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    who, b, _ = np.indices((len(group), times, repeats)).reshape(3, -1)
    y = (rng.normal(size=len(group))[who] + rng.normal(size=len(who))) * np.take(sds, group[who])
    return {"a": group[who], "b": b, "id": who, "x": rng.normal(size=len(who)), "y": y}


def labelled(table):
    return table | {name: [f"{name}{code}" for code in table[name]] for name in ("a", "b")}


@pytest.mark.parametrize(
    ("table", "terms"),
    [
        (without(split_plot([3, 7], [3, 1]), 9), ["id", "a", "b"]),
        (split_plot([3, 4], [2, 1], repeats=2, seed=1), ["id", "b:id", "a", "x"]),
        (split_plot([3, 5, 4], [2, 1, 1], seed=2), ["id", "a"]),
    ],
)
def test_bayes_factors(table, terms):
    models = np.array([[name.endswith("id") for name in terms], [True] * len(terms)])
    found = engine(table, terms, unequal=True).evidence(models, one_row(oracle.HALF_CAUCHY))
    for model, log_bf in zip(models, found.log_marginal[0], strict=True):
        expected, se = oracle.group_variances_log_bf(table, np.array(terms)[model].tolist(), table["a"] == 0)
        assert abs(log_bf - expected) < found.error[0] + 4 * se < 0.06


def test_the_f_tests_are_welchs_tests_of_the_subjects_means_and_differences():
    table = split_plot([8, 20], [3, 1])
    first, second = table["y"].reshape(-1, 2).T
    tests = engine(table, ["id", "a", "b", "a:b"], unequal=True).f_tests(np.ones(4, bool))
    for place, values in ((0, first + second), (2, first - second)):
        welch = stats.ttest_ind(values[:8], values[8:], equal_var=False)
        assert (tests["F"][place], tests["df2"][place]) == pytest.approx(
            (welch.statistic**2, welch.df), rel=0.01
        )


def test_a_small_group_with_a_wide_spread_gives_no_false_evidence():
    """Pooling gives these data, which have no effect, strong evidence for one."""
    spec, data = "y ~ a * b + (1 | id)", labelled(split_plot([10, 40], [3, 1], seed=10))
    pooled, default = (bayesdsl.run(each, data=data) for each in (f"{spec}; var_equal = TRUE", spec))
    assert pooled.analyses[0].log_bf["a"] > np.log(10)
    assert default.analyses[0].log_bf["a"] < np.log(3)
    assert "the smaller groups were given variances of their own" in " ".join(default.to_text().split())
    assert "Normal quantile plot" in default.to_html()


@pytest.mark.parametrize(("sizes", "sds"), [([20, 20], [3, 1]), ([10, 40], [1, 3]), ([10, 40], [1, 1])])
def test_variances_are_pooled_where_that_overstates_nothing(sizes, sds):
    spec, data = "y ~ a * b + (1 | id)", labelled(split_plot(sizes, sds))
    pooled, default = (
        bayesdsl.run(each, data=data).analyses[0] for each in (f"{spec}; var_equal = TRUE", spec)
    )
    np.testing.assert_array_equal(default.log_bf.matrix, pooled.log_bf.matrix)


def test_a_group_with_no_spread_at_all_leaves_the_variances_pooled_and_gets_a_warning():
    table = split_plot([10, 40], [3, 0])
    spec, data = "y ~ a * b + (1 | id)", labelled(table)
    pooled, default = (
        bayesdsl.run(each, data=data).analyses[0] for each in (f"{spec}; var_equal = TRUE", spec)
    )
    np.testing.assert_array_equal(default.log_bf.matrix, pooled.log_bf.matrix)
    assert any(note.warning for note in default.notes)
