import pickle
import re

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import bayesdsl
from bayesdsl import SpecError
from tests.oracles.outliers import log_odds_by_series

pytestmark = pytest.mark.usefixtures("in_examples")
CORK = 'outliers(N, E, S, W); data = "data/cork.csv"'
HBK = 'outliers(X1, X2, X3); data = "data/hbk.csv"'


def analyse(spec, data=None):
    return bayesdsl.run(spec, data=data).analyses[0]


def found(analysis):
    return analysis.inputs["row"][analysis.decision == "outlier"].tolist()


def log_odds(analysis):
    return analysis.log_posterior["outlier"] - analysis.log_posterior["ordinary"]


def by_definition(values, kept, k, which=slice(None)):
    """Each row's log odds from the kept rows, in 60 digits."""
    with mp.workdps(60):
        rows, m = [mp.matrix(row.tolist()) for row in values], int(kept.sum())
        inside = [row for row, keep in zip(rows, kept, strict=True) if keep]
        mean = sum(inside[1:], inside[0]) / m
        inverse = sum(((row - mean) * (row - mean).T for row in inside), mp.zeros(len(mean))) ** -1
        distances = [((row - mean).T * inverse * (row - mean))[0] for row in rows[which]]
    return [log_odds_by_series(len(mean), m - 1, 1 / m, distance, k) for distance in distances]


def test_cork_has_the_papers_threshold_and_one_suspect():
    analysis = analyse(CORK)
    assert analysis.facts["k"] == pytest.approx(stats.chi2.ppf(0.95 ** (1 / 28), 4), rel=1e-12)
    assert analysis.facts["p_ordinary"] == pytest.approx(0.95 ** (1 / 28), rel=1e-12)
    assert analysis.statistics["reading"].tolist() == ["ordinary"] * 15 + ["suspect"] + ["ordinary"] * 12
    assert found(analysis) == []
    assert np.array_equal(
        analysis.log_bf["outlier"], analyse(f"{CORK}; method = published").log_bf["outlier"]
    )


def test_distances_are_from_the_rows_that_are_kept():
    analysis, values = analyse(HBK), pd.read_csv("data/hbk.csv").to_numpy()[:, :3]
    assert analysis.statistics["set_aside"].tolist() == [True] * 14 + [False] * 61
    centred = values - values[14:].mean(axis=0)
    squared = (centred @ np.linalg.inv(np.cov(values[14:].T)) * centred).sum(axis=1)
    np.testing.assert_allclose(analysis.statistics["mahalanobis"], np.sqrt(squared), rtol=1e-12)


def test_masking_is_undone_by_default_only():
    assert found(analyse(f"{HBK}; method = published")) == [14]
    assert found(analyse('outliers(Y ~ .); data = "data/hbk.csv"')) == list(range(1, 11))


@pytest.mark.parametrize("method", ["unmasked", "published"])
def test_a_row_a_million_standard_deviations_away_costs_no_accuracy(method):
    values = np.random.default_rng(0).normal(size=(20, 3))
    values[0] += 1e6
    analysis = analyse(f"outliers(.); method = {method}", pd.DataFrame(values, columns=list("abc")))
    kept = np.arange(20) >= (method == "unmasked")
    expected = by_definition(values, kept, analysis.facts["k"])
    np.testing.assert_allclose(log_odds(analysis), expected, rtol=1e-8, atol=1e-8)


def chaloner_brant(design, response, kept, k, row):
    """Their equation: normal tails given the precision, averaged over its gamma posterior."""
    inverse = np.linalg.pinv(design[kept])
    residuals = response - design @ inverse @ response[kept]
    spread = np.linalg.norm(design[row] @ inverse)
    df = kept.sum() - np.linalg.matrix_rank(design[kept])
    precision = stats.gamma(df / 2, scale=2 / (residuals[kept] ** 2).sum())

    def tails(tau):
        shift = residuals[row] * np.sqrt(tau)
        return (stats.norm.sf((k - shift) / spread) + stats.norm.sf((k + shift) / spread)) * precision.pdf(
            tau
        )

    return integrate.quad(tails, *precision.ppf([1e-14, 1 - 1e-14]), epsabs=0, epsrel=1e-10)[0], residuals[
        row
    ]


@pytest.mark.parametrize("formula", ["len ~ supp * factor(dose)", "len ~ supp:factor(dose)"])
@pytest.mark.parametrize("rows", [60, 50])  # 50 leaves one cell empty
def test_factors_follow_chaloner_and_brant(formula, rows):
    data = pd.read_csv("data/toothgrowth.csv")[:rows]
    data.loc[3, "len"] = 40
    analysis = analyse(f"outliers({formula}); k = 2", data)
    kept = np.arange(rows) != 3
    assert np.array_equal(analysis.statistics["set_aside"], ~kept)
    cells = pd.get_dummies(data["supp"] + data["dose"].astype(str)).to_numpy(float)
    for row in (3, 22, 48):
        probability, residual = chaloner_brant(cells, data["len"].to_numpy(), kept, 2, row)
        assert analysis.posterior["outlier"][row] == pytest.approx(probability, rel=1e-8)
        assert analysis.statistics["residual"][row] == pytest.approx(residual, rel=1e-10)


def test_the_mean_alone_is_one_column():
    data = {"y": np.random.default_rng(1).standard_t(2, 40)}
    published = "; method = published"
    alone = analyse("outliers(y); k = 9" + published, data)
    regressed = analyse("outliers(y ~ 1); k = 3" + published, data)
    np.testing.assert_allclose(regressed.log_bf["outlier"], alone.log_bf["outlier"], rtol=1e-10)


def test_the_conjugate_prior_agrees_with_posterior_sampling():
    rng = np.random.default_rng(2)
    values, mean, scale = (
        rng.normal(size=(8, 2)) * [1, 30],
        np.array([1, -20]),
        np.array([[3, 20], [20, 2000]]),
    )
    prior = (
        "normal_inverse_wishart(mean = c(1, -20), kappa = 2, df = 5, scale = rbind(c(3, 20), c(20, 2000)))"
    )
    analysis = analyse(
        f"outliers(.); k = 2; method = published; prior: {prior}", pd.DataFrame(values, columns=["a", "b"])
    )
    gap = values.mean(axis=0) - mean
    updated = scale + 7 * np.cov(values.T) + 2 * 8 / 10 * np.outer(gap, gap)
    root = np.linalg.cholesky(stats.invwishart(5 + 8, updated).rvs(40_000, rng))
    mu = mean + 0.8 * gap + (root @ rng.normal(size=(40_000, 2, 1)))[..., 0] / np.sqrt(10)
    delta = (np.linalg.solve(root, values.T - mu[..., None]) ** 2).sum(axis=1)
    np.testing.assert_allclose(analysis.posterior["outlier"], (delta > 2).mean(axis=0), atol=0.01)


def test_a_proper_prior_needs_no_more_rows_than_columns():
    spec = "outliers(a, b, c); prior: normal_inverse_wishart(0, 100, 100, 100)"
    assert found(analyse(spec, {"a": [0.1, 9], "b": [0, 0], "c": [-0.3, 0.2]})) == [2]


def test_the_simulation_is_seeded_and_knows_its_error():
    exact = analyse(f"{CORK}; method = published")
    first, again, other = (
        analyse(f"{CORK}; method = published; draws = 20000; seed = {seed}") for seed in (1, 1, 2)
    )
    assert np.array_equal(first.log_bf["outlier"], again.log_bf["outlier"])
    assert not np.array_equal(first.log_bf["outlier"], other.log_bf["outlier"])
    assert (np.abs(first.log_bf["outlier"] - exact.log_bf["outlier"]) <= 4 * first.error).all()
    # The paper's own steps for row 16: Wishart matrices, and a noncentral chi-square tail for each.
    values = pd.read_csv("data/cork.csv").to_numpy(float)
    centred = values - values.mean(axis=0)
    wishart = stats.wishart(27, np.linalg.inv(centred.T @ centred)).rvs(20_000, np.random.default_rng(3))
    tails = stats.ncx2.sf(28 * exact.facts["k"], 4, 28 * centred[15] @ wishart @ centred[15])
    error = first.statistics["standard_error"][15]
    assert error == pytest.approx(tails.std() / np.sqrt(20_000), rel=0.1)
    assert first.posterior["outlier"][15] == pytest.approx(tails.mean(), abs=5 * error)


@pytest.mark.parametrize("subject", ["a, b", "a ~ b + kind"])
def test_groups_and_sweeps_are_separate_analyses_in_file_order(subject):
    rng = np.random.default_rng(4)
    data = pd.DataFrame(rng.standard_t(2, size=(90, 2)), columns=["a", "b"])
    data["site"] = rng.choice(list("xyz"), 90)
    data["kind"] = np.where(data["site"] == "x", rng.choice(list("qr"), 90), rng.choice(list("pqr"), 90))
    whole = analyse(f"outliers({subject}); by = site; p_none = c(0.5, 0.99)", data)
    assert whole.inputs["row"].tolist() == np.arange(1, 91).repeat(2).tolist()
    for site, part in data.groupby("site"):
        for p_none in (0.5, 0.99):
            rows = (whole.inputs["site"] == site) & (whole.inputs["p_none"] == p_none)
            alone = analyse(f"outliers({subject}); p_none = {p_none}", part)
            np.testing.assert_allclose(log_odds(whole)[rows], log_odds(alone), rtol=1e-9, atol=1e-9)


def test_rows_keep_their_numbers_and_names_when_some_have_gaps():
    data = pd.read_csv("data/hbk.csv").assign(tag=np.arange(75) + 500, remark="none")
    data.loc[[0, 4], "X2"] = np.nan
    analysis = analyse("outliers(.); id = tag", data)
    assert analysis.facts["columns"] == ("X1", "X2", "X3", "Y")
    assert found(analysis) == list(range(1, 15))
    assert analysis.inputs["tag"][:4].tolist() == [500, 501, 502, 503]
    assert analysis.notes[0].values["columns"] == ("remark",)


def test_the_unusual_column_is_the_one_that_breaks_the_correlation():
    rng = np.random.default_rng(5)
    values = rng.normal(size=(200, 1)) + 0.1 * rng.normal(size=(200, 9))
    values[:3] = 2
    values[0, 3] = 0  # the least extreme of its row
    values[1, [1, 2]] = 4, -1
    values[2] = 2 + 5 * np.arange(-4, 5)
    analysis = analyse("outliers(.)", pd.DataFrame(values, columns=list("abcdefghi")))
    first, second, third, fourth = analysis.statistics["unusual"][:4]
    assert (first, second, fourth) == ("d", "c, b", "")
    assert third.endswith("…")
    kept, others = values[~analysis.statistics["set_aside"]], np.arange(9) != 3
    weights = np.linalg.lstsq(np.column_stack([np.ones(len(kept)), kept[:, others]]), kept[:, 3])[0]
    assert analysis.tables["unusual"]["expected"][0] == pytest.approx(weights @ [1, *values[0, others]])


def test_other_priors_are_counted_as_if_they_had_been_asked_for():
    data = {"y": np.random.default_rng(6).standard_t(3, 300)}
    table = analyse("outliers(y); method = published", data).tables["robustness"]
    asked = [
        len(found(analyse(f"outliers(y); method = published; p_none = {p}", data))) for p in table["p_none"]
    ]
    assert table["n_outliers"].tolist() == asked
    assert len(set(asked)) > 1


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("outliers(a, b, same)", "`same` is constant"),
        ("outliers(a, c, b, total)", "`total` is a linear function of `a` and `b`"),
        ("outliers(c ~ a + b + total)", "`total` is a linear function of `a` and `b`"),
        ("outliers(total ~ a + b + c)", "`total` is fitted exactly by `a` and `b`"),
        ("outliers(a ~ factor(b))", "too few rows to fit `factor(b)`"),
        ("outliers(a, huge)", "`huge` holds a value more than 1e100 times its spread"),
        ("outliers(a + far, b + far); method = published", "other rows are lost in rounding error"),
        ("outliers(a, a)", "`a` is named twice"),
        ("outliers()", "takes columns, or one formula"),
        ("outliers(a, k = 3)", "settings stand outside the brackets"),
        ("outliers(a ~ b + (1 | site))", "cannot take random terms"),
        ("outliers(cbind(a, b) ~ c)", "takes one response"),
        ("outliers(a); k = 3; p_none = 0.9", "give one of them"),
        ("outliers(a); p_none = 1", "`p_none` must be a probability"),
        ("outliers(a); id = nme", "has no column `nme`"),
        ("outliers(a); seed = 1", "`seed` is not used"),
        ("outliers(a); draws = 1e7", "rows times draws"),
        ("outliers(a); prior: normal(0, 1)", "takes a normal-inverse-Wishart prior"),
        ("outliers(a ~ b); prior: normal_inverse_wishart(0, 1, 3, 1)", "reference prior only"),
        ("outliers(a, b); prior: normal_inverse_wishart(1:3, 1, 3, 1)", "one value for each column"),
        ("outliers(a, b); prior: normal_inverse_wishart(0, 1, 1, 1)", "`df` must be greater than 1"),
        ("outliers(a, b); prior: normal_inverse_wishart(0, 1, 3, rbind(1:3))", "must be 2 by 2"),
        ("outliers(a, b); prior: normal_inverse_wishart(0, 1, 3, rbind(1:2, 0:1))", "symmetric"),
        ("outliers(a, b); prior: normal_inverse_wishart(0, 1, 3, rbind(1:2, 2:1))", "positive definite"),
    ],
)
def test_faults_name_their_cause(spec, message):
    a, b, c = np.random.default_rng(7).normal(size=(3, 30))
    first = np.arange(30) == 0
    data = {"a": a, "b": b, "c": c, "total": a + b, "same": np.full(30, 0.1), "site": ["x"] * 26 + ["y"] * 4}
    with pytest.raises(SpecError, match=re.escape(message)) as caught:
        analyse(spec, data | {"huge": c + 1e200 * first, "far": 1e15 * first})
    assert caught.value.span is not None


def test_columns_can_be_left_out_of_the_dot():
    assert found(analyse('outliers(. - y); data = "data/hbk.csv"')) == list(range(1, 15))
    assert analyse('outliers(. - y); data = "data/hbk.csv"').log_bf.matrix == pytest.approx(
        analyse(HBK).log_bf.matrix
    )
    with pytest.raises(SpecError, match="no column `Z`"):
        analyse('outliers(. - Z); data = "data/hbk.csv"')


def test_a_column_taken_out_of_a_regression_is_found_as_in_any_formula():
    teeth = '; data = "data/toothgrowth.csv"'
    assert analyse("outliers(len ~ . - Dose)" + teeth).facts["terms"] == ("supp",)
    with pytest.raises(SpecError, match="no column `typo`"):
        analyse("outliers(len ~ . - typo)" + teeth)
    with pytest.raises(SpecError, match="is the response"):
        analyse("outliers(len ~ len + dose)" + teeth)


def test_a_lone_faulty_cell_is_named_alone_in_a_small_sample():
    """The rest of such a row is ordinary, so at the 1% level few rows should have a second name."""
    samples, size = 300, 30
    values = np.random.default_rng(0).normal(size=(samples * size, 10))
    values[::size, 0] = 1000
    frame = pd.DataFrame(values, columns=list("abcdefghij")).assign(site=np.arange(samples).repeat(size))
    named = analyse("outliers(.); by = site", frame).statistics["unusual"][::size]
    assert np.sum(named != "a") <= stats.binom.ppf(0.999, samples, 0.01)


def test_a_shared_prior_of_a_parameter_is_left_to_the_other_tests():
    spec = f"prior: delta ~ cauchy(0, 1); test; H0: delta = 0 vs H1: delta > 0; t = 2; n = 9; test; {CORK}"
    shared = bayesdsl.run(spec).analyses[1]
    np.testing.assert_array_equal(shared.log_bf["outlier"], analyse(CORK).log_bf["outlier"])


def test_a_column_that_numbers_the_rows_gets_a_warning_unless_it_is_the_id():
    y = np.random.default_rng(0).normal(size=(2, 40))
    data = {"subject no": np.delete(np.arange(101, 143), [3, 20]), "a": np.sort(y[0]), "b": y[1]}
    assert "write `id = `subject no``" in " ".join(bayesdsl.run("outliers(.)", data=data).to_text().split())
    assert not analyse("outliers(.); id = `subject no`", data).notes


@pytest.mark.parametrize(
    ("subject", "reason"), [("a, b, c", "needs at least 5"), ("a ~ b + c", "at least 5")]
)
def test_a_group_that_cannot_be_screened_spares_the_others(subject, reason):
    data = pd.DataFrame(np.random.default_rng(7).normal(size=(60, 3)), columns=list("abc"))
    data["site"] = ["tiny"] * 4 + ["whole"] * 36 + ["flat"] * 20
    data.loc[40:, "b"] = 1.0
    report = bayesdsl.run(f"outliers({subject}); by = site", data=data)
    rows = report.to_dict()["analyses"][0]["rows"]
    assert reason in rows[0]["reason"]
    assert "`b` is constant" in rows[59]["reason"]
    alone = analyse(f"outliers({subject})", data[4:40])
    np.testing.assert_allclose(report.analyses[0].log_bf["outlier"][4:40], alone.log_bf["outlier"], rtol=1e-9)
    assert "tiny" in report.to_text()


def test_a_report_can_come_back_from_a_worker():
    report = bayesdsl.run(HBK)
    assert pickle.loads(pickle.dumps(report)).to_markdown() == report.to_markdown()
