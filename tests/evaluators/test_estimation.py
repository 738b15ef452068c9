import numpy as np
import pytest
from scipy import integrate, special, stats

import bayesdsl
from bayesdsl.families.contingency.evaluators.odds_ratio import odds_ratio
from bayesdsl.families.regression.variance_explained import variance_explained

CHANCES = {"median": 0.5, "lower": 0.025, "upper": 0.975}


def chance_of_odds_ratio(shapes, bound):
    (a, b), (c, d) = shapes

    def given(quantile):
        second = special.logit(special.betaincinv(c, d, quantile))
        return special.betainc(a, b, special.expit(second + np.log(bound)))

    return integrate.quad(given, 0, 1, epsabs=1e-9, limit=200)[0]


def chance_of_share(r2, n, p, scale, bound):
    """Straight from the model: given g and sigma the slopes are normal, so |X beta|^2 is noncentral chi^2."""
    g = np.exp(np.arange(-12, 60, 0.2))[:, None]
    s = g / (1 + g)
    log_weight = stats.invgamma.logpdf(g, 0.5, scale=n * scale**2 / 2) + np.log(g)
    log_weight += (n - p - 1) / 2 * np.log1p(g) - (n - 1) / 2 * np.log1p(g * (1 - r2))
    z = np.linspace(-6, 6, 121)
    total = stats.chi2.ppf(special.ndtr(z), n - 1) / (1 - s * r2)  # the sum of squares over sigma^2
    below = special.chndtr(n * bound / (1 - bound) / s, p, s * r2 * total)
    return special.softmax(log_weight[:, 0]) @ below @ special.softmax(-(z**2) / 2)


@pytest.mark.parametrize(
    "shapes", [[[1, 1], [1, 1]], [[49, 28], [44, 49]], [[1, 500], [30, 2]], [[3, 1.5], [9000, 4000]]]
)
def test_the_odds_ratio_has_its_stated_chances(shapes):
    found = odds_ratio(np.array(shapes, float), 0.95)._asdict()
    assert {name: chance_of_odds_ratio(shapes, found[name][0]) for name in CHANCES} == pytest.approx(
        CHANCES, abs=1e-6
    )


def test_huge_counts_give_woolfs_interval():
    found = odds_ratio(np.array([[2e14, 1e14], [1e14, 1e14]]), 0.95)._asdict()
    assert np.log(found["upper"] / 2) == pytest.approx([1.959964 * np.sqrt(3.5e-14)], rel=1e-5)


@pytest.mark.parametrize(
    "given",
    [(0.518, 34, 6, 0.354), (0, 20, 1, 0.354), (0.7, 5, 2, 1), (0.2, 900, 3, 0.5), (0.3, 200, 40, 0.05)],
)
def test_the_share_explained_has_its_stated_chances(given):
    found = variance_explained(*given, 0.95)._asdict()
    assert {name: chance_of_share(*given, found[name][0]) for name in CHANCES} == pytest.approx(
        CHANCES, abs=1e-6
    )


@pytest.mark.parametrize(
    ("lang", "sentence"),
    [
        (
            "en",
            "in row “1” against row “2”) is estimated at 1.00 (posterior median; 95% credible interval [0.0",
        ),
        ("tr", "satırına oranı), 1,00 olarak tahmin edilmiştir (sonsal ortanca; %95 sonsal aralık [0,0"),
    ],
)
def test_the_answer_gives_the_odds_ratio(lang, sentence):
    spec = f"H0: independent vs H1: associated; table = rbind(c(1, 1), c(1, 1)); lang = {lang}"
    assert sentence in " ".join(str(bayesdsl.run(spec)).split())


def test_the_answer_estimates_under_the_hypothesis_with_slopes():
    report = bayesdsl.run("some: beta != 0 vs none: beta = 0; R2 = 0.518; n = 34; predictors = 6")
    median = report.analyses[0].tables["estimate"]["median"][0]
    assert chance_of_share(0.518, 34, 6, np.sqrt(2) / 4, median) == pytest.approx(0.5, abs=1e-6)
    told = f"Under H_some, the share of variance explained is estimated at {median:.2f}"
    assert told in " ".join(str(report).split())
