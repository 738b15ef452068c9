"""Formulas with too many submodels to list, and estimates that are averaged over models."""

import itertools

import numpy as np
import pytest
from scipy import stats

import bayesdsl
from bayesdsl import limits


def predictors(count, rows=80):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(count, rows)) + rng.normal(size=rows) / 2
    return {f"x{at}": column for at, column in enumerate(x)} | {"y": x[0] + x[1] / 4 + rng.normal(size=rows)}


@pytest.mark.parametrize(
    "spec",
    [
        "y ~ .; model_prior = beta_binomial(1, 2)",
        "y ~ (x0 + x1 + x2 + x3)^2; keep = ~ x4",
        "y ~ g * x0 + x1 + x2",
    ],
)
def test_a_search_agrees_with_the_whole_list(spec, monkeypatch):
    data = predictors(9) | ({"g": np.tile(list("ab"), 40)} if "g" in spec else {})
    whole = bayesdsl.run(spec, data=data).analyses[0]
    monkeypatch.setattr(limits, "LISTED_REGRESSIONS", 8)
    monkeypatch.setattr(limits, "LISTED_MODELS", 8)
    monkeypatch.setattr(limits, "LISTED_ANCOVAS", 8)
    searched = bayesdsl.run(spec, data=data).analyses[0]
    found, expected = (each.tables["effects"] for each in (searched, whole))
    np.testing.assert_allclose(found["prior"], expected["prior"])
    np.testing.assert_allclose(
        found["posterior"], expected["posterior"], atol=searched.facts["inclusion_error"] + 1e-3
    )
    np.testing.assert_allclose(found["log_bf_matched"], expected["log_bf_matched"], atol=0.2)
    best = whole.decision[0]
    assert searched.decision[0] == best and searched.posterior[best] == pytest.approx(
        whole.posterior[best], rel=0.03
    )
    for column in ("estimate", "lower", "upper"):
        np.testing.assert_allclose(
            *(each.tables["averaged"][column] for each in (searched, whole)), atol=0.03
        )


def test_exports_hold_the_leading_models_and_every_run_is_the_same():
    report, again = (
        bayesdsl.run("y ~ .; model_prior = bernoulli(0.1)", data=predictors(30)) for _ in range(2)
    )
    (row,) = report.to_dict()["analyses"][0]["rows"]
    assert 1000 <= len(row["log_bf"]) == len(report.to_csv().splitlines()) - 1 <= 1001
    assert 0.3 < sum(row["posterior"].values()) < 0.99
    assert report.to_text() == again.to_text()
    assert "each inclusion probability to within 0.0" in " ".join(report.to_text().split())


def test_averaged_slopes_against_a_grid_over_g_in_every_model():
    data, n = predictors(3, 30), 30
    x, y = np.column_stack([data[f"x{at}"] for at in range(3)]), data["y"] - data["y"].mean()
    x, g = x - x.mean(axis=0), np.exp(np.linspace(-6, 25, 400))
    prior, shrink = stats.invgamma.pdf(g, 0.5, scale=n / 16) * g, g / (1 + g)
    parts, total = [], 0
    for model in map(np.array, itertools.product([False, True], repeat=3)):
        inverse = np.linalg.inv(x[:, model].T @ x[:, model])
        slopes = inverse @ x[:, model].T @ y
        rest = y @ y - shrink * (y @ x[:, model] @ slopes)
        weight = prior * (1 + g) ** (-model.sum() / 2) * (rest / (y @ y)) ** (-(n - 1) / 2)
        total += weight.sum()
        if model[1]:
            at = int(model[0])
            parts.append([weight, shrink * slopes[at], np.sqrt(shrink * rest / (n - 1) * inverse[at, at])])
    weight, location, scale = np.hstack(parts) / [[total], [1], [1]]
    table = bayesdsl.run("y ~ .; level = 0.9", data=data).analyses[0].tables["averaged"]
    assert [table["inclusion"][1], table["estimate"][1]] == pytest.approx(
        [weight.sum(), weight @ location], rel=1e-4
    )
    assert weight @ stats.t.sf(table["upper"][1], n - 1, location, scale) == pytest.approx(0.05, abs=1e-3)
