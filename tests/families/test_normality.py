"""Notes on responses that a normal model does not suit."""

import numpy as np
import pytest
from scipy import stats

import bayesdsl

T_TEST = "H0: delta = 0 vs H1: delta != 0; y ~ a"
SIZE = 120
A, B = np.resize(["u", "v"], SIZE), np.repeat(["u", "v"], SIZE // 2)
EVEN = np.random.default_rng(1).permutation(np.arange(SIZE) + 0.5) / SIZE  # quantiles, in no order
NORMAL = stats.norm.ppf(EVEN)


def misfits(spec, y, **columns):
    report = bayesdsl.run(spec, {"y": y, "a": A[: len(y)], "b": B[: len(y)], **columns})
    return [note for note in report.analyses[0].notes if note.key in ("piled", "skewed", "wild")], report


@pytest.mark.parametrize(
    ("y", "key", "said", "mended"),
    [
        (stats.geom.ppf(EVEN, 0.4) - 1, "piled", "40% of the values are 0", "family = negative_binomial"),
        (stats.binom.ppf(EVEN, 10, 0.95) / 10, "piled", "are 1, the highest", "family = binomial"),
        (np.digitize(EVEN, [0.05, 0.1, 0.25, 0.5]) + 1, "piled", "50% of the values", "family = ordinal"),
        (np.maximum(NORMAL, 0) + 2, "piled", "are 2, the lowest", "ordered(cut("),
        (np.exp(NORMAL), "skewed", f"skewness {stats.skew(np.exp(NORMAL)):.2f}", "`log()`"),
        (np.append(NORMAL[1:] + 10, 45), "wild", "reach 45", "with and without them"),
    ],
)
def test_a_formula_names_the_shape_and_what_to_write(y, key, said, mended):
    (note,), report = misfits("y ~ a * b", y)
    text = " ".join(report.to_text().split())
    assert (note.key, note.warning) == (key, True)
    assert said in text
    assert mended in text
    assert "`rank()`" in " ".join(misfits(T_TEST, y)[1].to_text().split())


def test_skew_is_a_warning_only_where_an_interaction_is_tested():
    assert [note.warning for note in misfits("y ~ a + b", np.exp(NORMAL))[0]] == [False]


@pytest.mark.parametrize(
    ("spec", "y"),
    [
        ("y ~ a * b", np.digitize(NORMAL, [-1.5, -0.5, 0.5, 1.5]) + 1),
        ("y ~ a * b", 400 + stats.gamma.ppf(EVEN, 2, scale=70)),
        ("log(y) ~ a * b", np.exp(NORMAL)),
        ("y ~ a; family = negative_binomial", stats.geom.ppf(EVEN, 0.4) - 1),
        ("mutate(y = ordered(cut(y, c(-1, 0, 1, Inf)))); y ~ a", np.maximum(NORMAL, 0)),
        (T_TEST.replace("y ~", "rank(y) ~"), np.append(NORMAL[1:], 45)),
        ("H0: mu = 1 vs H1: mu != 1; y ~ 1", stats.expon.ppf(EVEN)),
    ],
)
def test_data_that_suit_their_model_get_no_note(spec, y):
    assert not misfits(spec, y)[0]


def test_normal_samples_seldom_get_one():
    rng, test = np.random.default_rng(2), bayesdsl.prepare(T_TEST)
    sizes = np.resize([8, 12, 20, 40, 100], 300)
    analyses = [test({"y": rng.normal(3, 1, n), "a": A[:n]}).analyses[0] for n in sizes]
    assert sum(note.key in ("piled", "skewed", "wild") for each in analyses for note in each.notes) <= 2


def test_a_wild_difference_is_named():
    y, before = np.append(NORMAL[1:], 30), np.zeros(SIZE)
    (note,), _ = misfits("H0: delta = 0 vs H1: delta != 0; y - before ~ 1", y, before=before)
    assert note.values == {"name": "y − before", "value": 30}


def test_weights_count_as_rows():
    y, weights = np.repeat([0, 1, 2, 3, 4], 2), np.repeat([30, 10, 5, 3, 2], 2)
    (note,), _ = misfits("y ~ a; weights = w", y, w=weights)
    assert note.values["share"] == pytest.approx(0.6)
