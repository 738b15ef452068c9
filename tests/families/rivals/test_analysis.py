import math

import numpy as np
import pytest

import bayesdsl
from tests.oracles import rivals as oracle

PAIR = "H0: x ~ poisson vs H1: x ~ geometric"
THREE = PAIR + " vs H2: x ~ negative_binomial"
X = [0, 3, 1, 7, 2, 2, 0]
SAMPLE = f"; x = c{tuple(X)}"


def analysis(spec, **tables):
    return bayesdsl.run(spec, **tables).analyses[0]


def papers_log_bf01(x):
    n, s = len(x), sum(x)
    factorials = sum(math.lgamma(value + 1) for value in x)
    return math.lgamma(n + s + 0.5) - factorials - (s + 0.5) * math.log(n) - math.lgamma(n)


@pytest.mark.parametrize("method", ["", "; method = published"])
@pytest.mark.parametrize("x", [(0, 0), (2, 2), tuple(X)])
def test_the_pair_gives_the_papers_formula(x, method):
    found = analysis(f"{PAIR}; x = c{x}{method}")
    assert found.log_bf["H1"] == pytest.approx([-papers_log_bf01(x)], abs=1e-12)
    assert found.outcome.method == "reference"


def test_a_third_rival_keeps_the_fractional_value_and_reports_the_papers():
    three, pair = analysis(THREE + SAMPLE), analysis(PAIR + SAMPLE + "; method = fractional")
    expected = oracle.precise("geometric", X) - oracle.precise("poisson", X)
    assert [three.log_bf["H1"][0], pair.log_bf["H1"][0]] == pytest.approx([expected, expected])
    assert three.notes[0].values["log_bf"] == pytest.approx(papers_log_bf01(X))


def test_a_column_by_group_skips_missing_values():
    data = {"y": [2, 0, None, 2, 0], "site": ["b", "a", "a", "b", "a"]}
    found = analysis("g: y ~ geometric vs p: y ~ poisson; by = site", data=data)
    assert found.log_bf["p"] == pytest.approx([papers_log_bf01([0, 0]), papers_log_bf01([2, 2])])
    fits = found.tables["fits"]
    assert fits["by:site"].tolist() == ["a", "a", "b", "b"]
    assert fits["fitted"] == pytest.approx([1, 0, 1 / 3, 2])


@pytest.mark.parametrize(
    ("lang", "method"), [("en", "fractional Bayes factor"), ("tr", "kesirli Bayes faktörü")]
)
def test_the_report_names_the_method(lang, method):
    assert method in bayesdsl.run(THREE + SAMPLE, lang=lang).to_html()


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (PAIR, "needs a sample"),
        (PAIR + "; x = c(1, 0.5)", "`poisson` distribution must be a whole number .* 0.5"),
        (THREE + "; x = c(1, 2)", "at least 3 observations, not 2"),
        (THREE + SAMPLE + "; method = published", "only `poisson` and `geometric`"),
        (PAIR + " vs H2: x ~ normal" + SAMPLE, "cannot be compared"),
        (PAIR + " vs H2: x ~ poisson" + SAMPLE, "`poisson` too"),
        (PAIR + " vs H2: x ~ negativ_binomial" + SAMPLE, "did you mean `negative_binomial`"),
        ("H0: x ~ poisson vs H1: y ~ geometric" + SAMPLE, "one variable"),
        ("H0: y ~ poisson vs H1: y ~ geometric" + SAMPLE, "must be about `x`"),
        ("H0: x ~ normal vs H1: x ~ gamma; x = c(2, 0, 1)", "`gamma` distribution must be greater than 0"),
        ("H0: x ~ exponential vs H1: x ~ weibull; x = c(2, 2, 2)", "every value is 2, which a weibull"),
        ("H0: x ~ exponential vs H1: x ~ normal; x = c(0, 0, 0)", "every value is 0"),
    ],
)
def test_faults(spec, cause):
    with pytest.raises(bayesdsl.SpecError, match=cause):
        bayesdsl.run(spec)


def test_a_degenerate_group_has_no_result():
    data = {"y": [1, 2, 4, 3, 3, 3], "site": list("aaabbb")}
    report = bayesdsl.run("H0: y ~ normal vs H1: y ~ gamma; by = site; P(H0) = c(0.2, 0.5)", data=data)
    rows = report.to_dict()["analyses"][0]["rows"]
    assert [row["log_bf"]["H1"] is None for row in rows] == [False, False, True, True]
    assert "every value is 3" in rows[2]["reason"]


def test_a_column_named_like_a_distribution_is_a_predictor():
    bands = {"y": [1.0, 2, 4, 3, 7], "gamma": [1.0, 3, 2, 5, 6], "theta": [2.0, 1, 1, 4, 3]}
    assert bayesdsl.run("H0: y ~ theta vs H1: y ~ gamma", data=bands).analyses[0].kind == "models"


def said(spec):
    return " ".join(str(bayesdsl.run(spec)).split())


def test_other_training_fractions_agree_with_forty_digit_integration():
    found = analysis(f"H0: x ~ exponential vs H1: x ~ lognormal; x = c{(x := (1.2, 0.4, 3.1, 2.2, 0.9))}")
    table = found.tables["robustness"]
    assert table["training"].tolist() == [2, 2.5, 4]
    expected = [oracle.precise("lognormal", x, m) - oracle.precise("exponential", x, m) for m in (2, 2.5, 4)]
    assert table["log_bf:H1"] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("method", "prior"), [("fractional", "fraction of 2/n"), ("published", "Poisson mean")]
)
def test_the_answer_names_the_prior_the_best_fit_and_other_fractions(method, prior):
    x = (3, 4, 3, 5, 4, 2, 4, 3, 4, 3)
    high, low = (
        math.exp(oracle.precise("poisson", x, m) - oracle.precise("geometric", x, m)) for m in (2, 4)
    )
    text = said(f"{PAIR}; x = c{x}; method = {method}")
    assert prior in text
    assert "Under H0, the posterior median [95% credible interval] is mean = 3.52 [2.48, 4.81]" in text
    assert f"from 1 to 2 times 2/n (BF01 from {low:.3g} to {high:.3g})" in text


def test_the_answer_gives_the_best_rivals_interval():
    """R: qgamma(c(0.5, 0.025, 0.975), 4.5, 2) is 2.0857, 0.6751 and 4.7557."""
    answer = " ".join(str(bayesdsl.run(PAIR + "; x = c(2, 2)")).split())
    assert "Under H0, the posterior median [95% credible interval] is mean = 2.09 [0.68, 4.76]." in answer


def test_the_better_of_two_bad_fits_comes_with_a_warning():
    random = np.random.default_rng(0)
    good, two_humps = random.poisson(4, 200), random.poisson(random.choice([0.3, 12], 200))
    assert "fits these data badly" in " ".join(str(bayesdsl.run(PAIR, data={"x": two_humps})).split())
    both = {"x": [*good, *two_humps], "g": ["good"] * 200 + ["humps"] * 200}
    assert analysis(f"{PAIR}; by = g", data=both).notes[0].values["groups"] == ("humps",)


def test_a_distribution_that_fits_is_seldom_warned_of_even_if_rounded():
    x = np.random.default_rng(1).lognormal(3, 0.4, 60 * 150).round()
    found = analysis(
        "H0: x ~ lognormal vs H1: x ~ normal; by = g", data={"x": x, "g": np.arange(len(x)) % 60}
    )
    assert sum(len(note.values["groups"]) for note in found.notes) <= 2


def test_the_method_section_has_only_the_priors_in_use():
    text = bayesdsl.run(PAIR + SAMPLE).to_markdown()
    assert "Weibull" not in text and "O’Hagan" not in text and "success probability" in text


def test_weights_stand_for_repeated_rows():
    spec, values, times = "H0: y ~ gamma vs H1: y ~ lognormal", [1.5, 4, 2, 1.5, 9], [3, 1, 4, 2, 2]
    weighted = bayesdsl.run(spec, {"y": values, "w": times}, weights="w").analyses[0]
    repeated = bayesdsl.run(spec, {"y": [y for y, w in zip(values, times, strict=True) for _ in range(w)]})
    assert weighted.log_bf["H1"] == pytest.approx(repeated.analyses[0].log_bf["H1"])
    assert weighted.inputs["n"].tolist() == [12]
