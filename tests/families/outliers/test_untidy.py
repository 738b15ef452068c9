"""Skewed, gappy, mixed and wide data, and new rows: few false alarms, and gross errors still found."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayesdsl
from bayesdsl import SpecError
from tests.families.outliers.evaluators.test_unmasking import REGRESSION, SAMPLE, outliers, screen
from tests.families.outliers.test_analysis import analyse, by_definition, found, log_odds
from tests.families.outliers.test_report import text
from tests.oracles.outliers import log_odds_by_series

pytestmark = pytest.mark.usefixtures("in_examples")
SKEWED = {
    "lognormal": np.exp,
    "mildly lognormal": lambda z: np.exp(z / 2),
    "gamma": lambda z: special.gammaincinv(2, special.ndtr(z)),
    "counts": lambda z: np.exp(1.5 + z).round(),
    "some zeros": lambda z: np.exp(z) * (np.arange(z.size).reshape(z.shape) % 11 > 0),
    "skewed to the left": lambda z: -np.exp(z),
}


def normal(seed, samples, rows, columns):
    """With correlations of 1/2."""
    rng = np.random.default_rng(seed)
    return (rng.normal(size=(samples, rows, columns)) + rng.normal(size=(samples, rows, 1))) / np.sqrt(2)


def frame(values):
    return pd.DataFrame(values, columns=list("abcdefghij")[: values.shape[1]])


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("hbk", range(1, 15)),
        ("wood", [4, 6, 8, 19]),
        ("stars", [7, 11, 20, 30, 34]),
        ("bushfire", [*range(7, 12), *range(31, 39)]),
    ],
)
def test_the_verdicts_of_the_literature_hold(name, rows):
    analysis = analyse(f'outliers(.); data = "data/{name}.csv"')
    assert found(analysis) == list(rows)
    assert (analysis.facts["populations"], analysis.facts["fits"]) == (1, True)


@pytest.mark.parametrize("shape", SKEWED)
def test_a_long_tail_holds_no_outliers_but_a_gross_error_is_one(shape):
    values = SKEWED[shape](normal(1, 100, 80, 2))
    assert outliers(SAMPLE, values).any(axis=1).mean() <= 0.1
    values[:, 0, 0] = 1000 * np.median(values[..., 0])
    assert outliers(SAMPLE, values[:40])[:, 0].mean() >= 0.95


def test_a_lognormal_sample_is_judged_as_its_logarithm_and_told_in_its_own_units():
    logs = normal(2, 1, 300, 2)[0]
    logs[7] = 8, 1
    raw, logged = analyse(SAMPLE, frame(np.exp(logs))), analyse(SAMPLE, frame(logs))
    assert raw.tables["transformations"]["power"].tolist() == [0, 0]
    np.testing.assert_allclose(log_odds(raw), log_odds(logged), rtol=1e-8)
    line = np.polyfit(*np.delete(logs, 7, axis=0).T[::-1], 1)
    unusual = raw.tables["unusual"]
    assert unusual["value"][unusual["row"] == 8] == pytest.approx([np.exp(8)])
    assert unusual["expected"][unusual["row"] == 8] == pytest.approx([np.exp(np.polyval(line, 1))])


@pytest.mark.parametrize("spec", [SAMPLE, "outliers(a ~ b)"])
def test_stated_symmetry_is_taken_as_written_under_a_warning(spec):
    data = frame(np.exp(normal(3, 1, 200, 2)[0]))
    assert len(found(analyse(f"{spec}; transform = FALSE", data))) > 2
    before, _, _ = text(f"{spec}; transform = FALSE", data).partition("We screened")
    assert "transform = FALSE" in before


def test_scattered_outliers_cannot_choose_a_transformation():
    values = 10 + normal(4, 20, 200, 1)
    values[:, :40] += np.linspace(7, 50, 40)[:, None]
    assert outliers(SAMPLE, values)[:, :40].mean() >= 0.95


@pytest.mark.parametrize("response", [lambda x, e: np.exp(x + e / 2), lambda x, e: 2 * x + np.exp(e * 0.7)])
def test_skewed_errors_of_a_regression_are_seldom_outliers(response):
    errors, x = np.random.default_rng(5).normal(size=(2, 60, 150))
    values = np.stack([response(x, errors), x], axis=2)
    assert outliers(f"{REGRESSION}; transform = FALSE", values[:20]).any(axis=1).mean() > 0.8
    assert outliers(REGRESSION, values).any(axis=1).mean() <= 0.15
    values[:, 0, 0] = 1e4
    assert outliers(REGRESSION, values[:20])[:, 0].all()


@pytest.mark.parametrize("cuts", [[2], [-2.4, -1.9, -1.3, -0.6]])
def test_rare_answers_make_no_outliers(cuts):
    values = np.digitize(normal(6, 40, 200, 6), cuts).astype(float)
    values[:, 0], values[:, 1] = np.arange(6) == 0, np.arange(6) > 0
    assert not outliers(SAMPLE, values).any()


def test_many_zeros_leave_the_other_values_to_be_judged_among_themselves():
    values = np.exp(normal(7, 60, 200, 1)) * (np.arange(200) % 3 == 0)[:, None]
    assert outliers(SAMPLE, values).any(axis=1).mean() <= 0.1
    values[:, 0] = 1e4
    assert outliers(SAMPLE, values[:20])[:, 0].all()


def test_populations_are_told_first_and_screened_apart():
    data = pd.read_csv("data/iris.csv")
    analysis = analyse(SAMPLE, data)
    assert analysis.statistics["population"].tolist() == [2] * 50 + [1] * 100
    setosa = by_definition(data.to_numpy()[:50], np.ones(50, dtype=bool), analysis.facts["k"], slice(40, 43))
    # A population's columns are blurred by a thousandth of their spread.
    np.testing.assert_allclose(log_odds(analysis)[40:43], setosa, rtol=1e-4)
    assert "Results <b>The rows fall into 2 populations, of 100 and 50 rows.</b>" in text(SAMPLE, data)
    data.loc[9, "Petal.Length"] = 2.9  # between the two, and so plain to see only within its own
    assert found(analyse(SAMPLE, data)) == [10]
    geyser = analyse('outliers(.); data = "data/faithful.csv"')
    assert (geyser.facts["populations"], found(geyser)) == (2, [])


@pytest.mark.parametrize("draw", ["uniform", "normal", "exponential", "laplace"])
def test_one_population_is_not_parted(draw):
    values = getattr(np.random.default_rng(8), draw)(size=(40, 100, 2))
    assert screen(SAMPLE, values).facts["populations"] == 1


@pytest.mark.parametrize(("samples", "rows", "columns", "least"), [(30, 100, 5, 0.85), (3, 400, 20, 0.5)])
def test_a_moderate_cluster_is_found(samples, rows, columns, least):
    """With the true mean and covariance, 0.95 and 0.6 of such a cluster exceed k."""
    rng = np.random.default_rng(9)
    values = rng.normal(size=(samples, rows, columns))
    values[:, : rows // 5, 0] += 6
    assert (
        outliers(SAMPLE, values @ rng.normal(size=(samples, columns, columns)))[:, : rows // 5].mean() > least
    )


def test_too_many_outliers_are_a_model_that_does_not_fit():
    data = frame(np.random.default_rng(10).standard_cauchy((300, 4)))
    assert analyse(SAMPLE, data).facts["fits"] is False
    report = text(SAMPLE, data)
    assert "Results <b>The normal model does not fit these data" in report
    assert "We found" not in report


@pytest.mark.parametrize("method", ["unmasked", "published"])
def test_every_row_is_judged_on_the_columns_that_it_has(method):
    data = pd.read_csv("data/airquality.csv").astype(float)
    data.loc[4, "Wind"], data.loc[5] = 3500, np.nan  # the row that is far out lacks two of its four values
    report = bayesdsl.run(f"outliers(.); method = {method}", data=data)
    rows = report.to_dict()["analyses"][0]["rows"]
    assert len(rows) == len(report.to_csv().splitlines()) - 1 == 153
    assert (rows[4]["decision"], report.analyses[0].statistics["unusual"][4]) == ("outlier", "Wind")
    assert report.analyses[0].statistics["reading"][5] == "unscreened"
    assert rows[5]["log_bf"]["outlier"] == 0


def test_gaps_leave_the_published_numbers_of_the_complete_rows_alone():
    data, spec = pd.read_csv("data/airquality.csv"), "outliers(.); method = published"
    complete = data.notna().all(axis=1)
    np.testing.assert_allclose(
        log_odds(analyse(spec, data))[complete], log_odds(analyse(spec, data[complete]))
    )


def test_a_fit_with_gaps_is_the_one_of_greatest_likelihood():
    """With gaps in one column only, that is the other's own fit and a regression on it (Anderson 1957)."""
    a, b = normal(11, 1, 2000, 2)[0].T
    seen = a < 0.5
    slope, intercept = np.polyfit(a[seen], b[seen], 1)
    errors = b - intercept - slope * a
    expected = np.hypot(stats.zscore(a), seen * errors / errors[seen].std())
    distances = analyse(SAMPLE, {"a": a, "b": np.where(seen, b, np.nan)}).statistics["mahalanobis"]
    np.testing.assert_allclose(distances, expected, atol=0.03)


@pytest.mark.parametrize("share", [0.05, 0.3])
def test_gaps_raise_no_false_alarms_and_hide_no_error(share):
    values = normal(12, 100, 60, 4)
    values[np.random.default_rng(13).random(values.shape) < share] = np.nan
    assert outliers(SAMPLE, values).any(axis=1).mean() <= 0.07
    values[:, 0, :2] = 10, np.nan
    assert outliers(SAMPLE, values[:30])[:, 0].all()


def test_a_row_that_lacks_a_predictor_is_judged_by_the_regression_on_the_others():
    data = frame(normal(14, 1, 40, 3)[0]).assign(kind=list("xy") * 20)
    data.loc[0, ["c", "kind"]] = np.nan
    whole, without = (analyse(f"outliers(a ~ {terms}); k = 2", data) for terms in ("b + c + kind", "b"))
    np.testing.assert_allclose(log_odds(whole)[0], log_odds(without)[0], rtol=1e-9)
    assert whole.statistics["fitted"][0] == pytest.approx(
        np.polyval(np.polyfit(data.b[1:], data.a[1:], 1), data.b[0])
    )


def test_rows_that_lack_their_group_form_one():
    data = frame(normal(15, 1, 40, 2)[0]).assign(site=["x", None] * 20)
    data.loc[3, "a"] = 50
    analysis = analyse("outliers(.); by = site", data)
    assert (analysis.inputs["site"][3], found(analysis)) == ("NA", [4])


@pytest.mark.parametrize(("rows", "columns"), [(10, 9), (20, 60)])
def test_wide_data_get_an_answer(rows, columns):
    values = normal(16, 60, rows, columns)
    assert outliers(SAMPLE, values).any(axis=1).mean() <= 0.1
    values[:, 0, 0] = 40
    analysis = screen(SAMPLE, values[:20])
    assert (analysis.decision[::rows] == "outlier").all()
    assert all(names.startswith("x0") for names in analysis.statistics["unusual"][::rows])


def test_the_shrinkage_prior_is_the_most_probable_of_its_kind():
    rows, columns = 12, 10
    values = normal(17, 1, rows, columns)[0]
    analysis = analyse(SAMPLE, frame(values))
    centred = values - values.mean(axis=0)
    # Each variance is steadied by one squared median absolute deviation, counted as half a row.
    variances = ((centred**2).sum(axis=0) + stats.median_abs_deviation(values) ** 2) / (rows - 0.5)

    def log_likelihood(strength):
        df, scale = strength + columns + 1, strength * np.diag(variances)
        gammas = special.multigammaln((df + rows - 1) / 2, columns) - special.multigammaln(df / 2, columns)
        posterior = np.linalg.slogdet(scale + centred.T @ centred)[1]
        return gammas + df / 2 * np.linalg.slogdet(scale)[1] - (df + rows - 1) / 2 * posterior

    strength = max(np.geomspace(0.1, 1e5, 500), key=log_likelihood)
    assert analysis.facts["shrinkage"] == pytest.approx(strength, rel=0.1)
    squared = (centred @ np.linalg.inv(strength * np.diag(variances) + centred.T @ centred) * centred).sum(
        axis=1
    )
    expected = np.sqrt(squared * (strength + columns + rows))
    np.testing.assert_allclose(analysis.statistics["mahalanobis"], expected, rtol=0.02)


def test_each_new_row_is_judged_as_if_it_alone_joined_the_reference():
    values = normal(21, 1, 43, 3)[0]
    values[41, 1], values[42, 2] = 30, np.nan
    analysis = bayesdsl.run(SAMPLE, data=frame(values[:40]), newdata=frame(values[40:])).analyses[0]
    assert (len(analysis), found(analysis)) == (3, [2])
    k, every = stats.chi2.ppf(0.95 ** (1 / 40), [3, 2]), np.ones(41, dtype=bool)
    assert log_odds(analysis)[0] == pytest.approx(by_definition(values[:41], every, k[0], slice(-1, None))[0])
    assert log_odds(analysis)[1] == pytest.approx(
        by_definition(values[:42], np.arange(42) < 40, k[0], slice(-1, None))[0]
    )
    pair = values[[*range(40), 42], :2]
    pair -= pair.mean(axis=0)
    distance = pair[-1] @ np.linalg.solve(pair.T @ pair, pair[-1])
    assert log_odds(analysis)[2] == pytest.approx(log_odds_by_series(2, 39, 1 / 41, distance, k[1]))


def test_new_rows_cannot_mask_one_another_and_meet_their_own_group(tmp_path):
    reference = frame(normal(19, 1, 60, 2)[0]).assign(site=["low", "high"] * 30)
    reference.loc[1::2, "a"] += 20
    today = pd.DataFrame({"a": 20.0, "b": 0.0, "site": ["low"] * 50 + ["high", "new"], "tag": range(52)})
    today.to_csv(file := tmp_path / "today.csv", index=False)
    report = bayesdsl.run(
        f'outliers(a, b); by = site; id = tag; newdata = "{file.as_posix()}"', data=reference
    )
    assert report.analyses[0].decision.tolist() == ["outlier"] * 50 + ["ordinary", None]
    assert "against a reference sample of 60 rows" in " ".join(report.to_text().split())
    with pytest.raises(SpecError, match="today"):
        report.save(file)
    with pytest.raises(SpecError, match="no column `b`"):
        bayesdsl.run("outliers(a, b)", data=reference, newdata=today[["a"]])


def test_a_frames_row_labels_name_the_rows():
    data = pd.read_csv("data/states.csv", index_col="state")
    data.loc["Ohio", "life"] = 7.1
    assert "outliers: rows Alaska and Ohio." in text(SAMPLE, data)


@pytest.mark.parametrize("spec", [SAMPLE, "outliers(a ~ .)", f"{SAMPLE}; method = published"])
def test_weights_count_as_repeated_rows(spec):
    values = np.exp(normal(20, 1, 60, 3)[0] / 2)
    values[0, 0], values[1, 1] = 900, np.nan
    counts = np.arange(60) % 3 + 1
    weighted = analyse(f"{spec}; weights = n", frame(values).assign(n=counts))
    repeated = analyse(spec, frame(values.repeat(counts, axis=0)))
    np.testing.assert_allclose(log_odds(weighted).repeat(counts), log_odds(repeated), rtol=1e-2)
    np.testing.assert_allclose(weighted.tables["descriptives"]["sd"], repeated.tables["descriptives"]["sd"])


def test_huge_weights_are_not_copied():
    x = np.append(np.linspace(-5, 5, 101), 12)
    counts = np.ceil(1e11 * stats.norm.pdf(x))
    analysis = analyse("outliers(x); weights = n", {"x": x, "n": counts})
    assert (analysis.facts["n"], found(analysis)) == (counts.sum(), [102])
    np.testing.assert_allclose(analysis.statistics["mahalanobis"], np.abs(x), atol=0.01)
