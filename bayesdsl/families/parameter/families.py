"""The registry of one-parameter tests. Where several fit a spec equally well, the first is taken."""

from dataclasses import replace

import numpy as np

from bayesdsl.arrays import Bools, Floats
from bayesdsl.evaluators.parameter import diagnostics
from bayesdsl.evaluators.parameter.binomial import Binomial
from bayesdsl.evaluators.parameter.correlation import Correlation
from bayesdsl.evaluators.parameter.either import Either
from bayesdsl.evaluators.parameter.hypotheses import Prior
from bayesdsl.evaluators.parameter.kendall import Kendall
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.evaluators.parameter.meta import Meta
from bayesdsl.evaluators.parameter.normal_mean import NormalMean, StudentMean
from bayesdsl.evaluators.parameter.poisson_rates import OneRate, TwoRates, rate_prior
from bayesdsl.evaluators.parameter.t_test import TTest
from bayesdsl.evaluators.parameter.two_proportions import UNIFORM_PROPORTION, TwoProportions
from bayesdsl.evaluators.parameter.variances import TwoVariances, variances_prior
from bayesdsl.evaluators.parameter.welch import Welch
from bayesdsl.families.parameter.family import Assumed, Check, Family, Numbers, Parameter, Units, fixed
from bayesdsl.interpreter.domains import CORRELATION, COUNT, NON_NEGATIVE, POSITIVE, REAL, SIZE, Domain

CAUCHY_SCALE = 2**0.5 / 2

DOMAINS: dict[str, Domain] = {
    **dict.fromkeys(("t", "xbar", "xbar1", "xbar2", "estimate"), REAL),
    **dict.fromkeys(("n", "n1", "n2"), SIZE),
    **dict.fromkeys(("sd", "sd1", "sd2"), NON_NEGATIVE),
    **dict.fromkeys(("sigma", "sigma2", "se", "df", "exposure", "exposure1", "exposure2"), POSITIVE),
    **dict.fromkeys(("successes", "successes1", "successes2", "count", "count1", "count2"), COUNT),
    "r": CORRELATION,
}


def _sigma(given: Numbers) -> Floats:
    return given["sigma"] if "sigma" in given else np.sqrt(given["sigma2"])


def _one_mean(given: Numbers) -> tuple[Floats, Floats, Floats]:
    return given["xbar"], given["sd"] / np.sqrt(given["n"]), given["n"] - 1


def _sizes(given: Numbers) -> tuple[Floats, Floats]:
    """A t statistic's effective sample size and degrees of freedom."""
    if "n" in given:
        return given["n"], given["n"] - 1
    total = given["n1"] + given["n2"]
    return given["n1"] * given["n2"] / total, total - 2


def _pooled_sd(given: Numbers) -> Floats:
    spreads = (given[f"sd{i}"] * np.sqrt((given[f"n{i}"] - 1) / _sizes(given)[1]) for i in (1, 2))
    pooled: Floats = np.hypot(*spreads)
    return pooled


def _average_sd(given: Numbers) -> Floats:
    return np.hypot(given["sd1"], given["sd2"]) / 2**0.5


def _two_means(given: Numbers) -> tuple[Floats, Floats, Floats]:
    n_eff, df = _sizes(given)
    return given["xbar1"] - given["xbar2"], _pooled_sd(given) / np.sqrt(n_eff), df


def _unequal_means(given: Numbers) -> tuple[Floats, Floats, Floats]:
    """With the Welch-Satterthwaite degrees of freedom."""
    first, second = (given[f"sd{i}"] / np.sqrt(given[f"n{i}"]) for i in (1, 2))
    se = np.hypot(first, second)
    df = 1 / ((first / se) ** 4 / (given["n1"] - 1) + (second / se) ** 4 / (given["n2"] - 1))
    return given["xbar1"] - given["xbar2"], se, df


def _t_test(given: Numbers) -> TTest:
    if "t" in given:
        return TTest(given["t"], *_sizes(given))
    estimate, se, _ = _one_mean(given) if "n" in given else _two_means(given)
    return TTest((estimate - given["origin"]) / se, *_sizes(given))


def _both(given: Numbers, name: str) -> Floats:
    return np.array([given[f"{name}1"], given[f"{name}2"]])


def _relaxed(given: Numbers) -> Bools:
    return given["relaxed"] > 0 if "relaxed" in given else np.zeros(1, dtype=bool)


def _welch(given: Numbers) -> Welch:
    """A constant group is taken as the limit of one that hardly varies."""
    sd1, sd2 = np.where(_both(given, "sd") > 0, _both(given, "sd"), 1e-9 * _average_sd(given))
    return Welch(given["xbar1"] - given["xbar2"] - given["origin"], sd1, given["n1"], sd2, given["n2"])


def _two_sample(given: Numbers) -> Likelihood:
    relaxed = _relaxed(given)
    return Either.of(relaxed, _t_test(given), _welch(given)) if relaxed.any() else _t_test(given)


def _either_means(given: Numbers) -> tuple[Floats, Floats, Floats]:
    estimate, se, df = np.where(_relaxed(given), _unequal_means(given), _two_means(given))
    return estimate, se, df


def _equal_variances(given: Numbers) -> diagnostics.Verdict:
    kurtosis = _both(given, "kurtosis") if "kurtosis1" in given else None
    return diagnostics.equal_variances(_both(given, "sd"), _both(given, "n"), kurtosis)


def _normal_tails(given: Numbers) -> diagnostics.Verdict:
    return diagnostics.normal_tails(_both(given, "n"), _both(given, "kurtosis"))


def _variances(given: Numbers) -> TwoVariances:
    n = _both(given, "n")
    if (relaxed := _relaxed(given)).any():
        n = np.where(relaxed, diagnostics.effective_sizes(n, _normal_tails(given).evidence["kurtosis"]), n)
    return TwoVariances(given["sd1"], n[0], given["sd2"], n[1])


def _normal_pairs(given: Numbers) -> diagnostics.Verdict:
    return diagnostics.normal_pairs(given["r"], given["n"], given["cokurtosis"])


def _correlation(given: Numbers) -> Correlation:
    n = given["n"]
    if (relaxed := _relaxed(given)).any():
        n = np.where(relaxed, _normal_pairs(given).evidence["pairs"], n)
    return Correlation(given["r"], n)


def _cauchy(given: Numbers, null: Floats) -> Prior:
    return fixed("cauchy", null, CAUCHY_SCALE, like=null)


def _stretched_beta(given: Numbers, null: Floats) -> Prior:
    return fixed("stretched_beta", 1.0, like=null)


def _at_least_two(size: str, what: str) -> Check:
    return Check(
        lambda given: given[size] < 2, f"{what} needs at least 2 observations, not {{{size}:.0f}}", reads=size
    )


def _varies(sd: str, what: str) -> Check:
    cause = f"{what} do not vary: with a standard deviation of 0 the Bayes factor is infinite or undefined"
    return Check(lambda given: given[sd] == 0, cause, reads=sd)


def _within(successes: str, n: str) -> Check:
    cause = f"`{successes}` is {{{successes}:.0f}}, which is more than the {{{n}:.0f}} trials in `{n}`"
    return Check(lambda given: given[successes] > given[n], cause, reads=successes)


_DELTA = Parameter("delta")
_DIFFERENCE = Parameter("difference", pair=("mu1", "mu2"), operator="-")
_TWO_MEANS = ("xbar1", "sd1", "n1", "xbar2", "sd2", "n2")
_BOTH_THERE = Check(
    lambda given: np.minimum(given["n1"], given["n2"]) < 1, "one of the two groups has no observations"
)
_BOTH_VARY = (
    _at_least_two("n1", "the variance of the first group"),
    _at_least_two("n2", "the variance of the second group"),
    _varies("sd1", "the first group's values"),
    _varies("sd2", "the second group's values"),
)
_CORRELATABLE = (
    _at_least_two("n", "a correlation"),
    Check(
        lambda given: np.isnan(given["r"]),
        "one of the two variables is constant, so they have no correlation",
    ),
)
_MEAN = Units(Parameter("mu"), ("xbar", "sd", "n"), _one_mean, lambda given: given["sd"])
_ONE_SAMPLE = Family(
    "one_sample",
    _DELTA,
    (("t", "n"), ("xbar", "sd", "n")),
    _t_test,
    _cauchy,
    raw=("sample", "moments"),
    checks=(_at_least_two("n", "a t test"), _varies("sd", "the values")),
    units=_MEAN,
    of_pairs=False,
)

FAMILIES = (
    Family(
        "normal_mean",
        Parameter("mu"),
        (("sigma2", "n", "xbar"), ("sigma", "n", "xbar")),
        lambda given: NormalMean(given["xbar"], _sigma(given) / np.sqrt(given["n"])),
        lambda given, null: Prior("normal", (null, _sigma(given))),
        raw=("sample", "moments"),
        flat_for_half_lines=True,
    ),
    _ONE_SAMPLE,
    replace(
        _ONE_SAMPLE,
        name="paired",
        raw=("differences", "moments"),
        checks=(_at_least_two("n", "a paired t test"), _varies("sd", "the differences")),
        units=replace(_MEAN, parameter=replace(_DIFFERENCE, name="mu")),
        of_pairs=True,
    ),
    Family(
        "two_sample",
        _DELTA,
        (("t", "n1", "n2"), _TWO_MEANS),
        _two_sample,
        _cauchy,
        raw=("groups", "spreads"),
        checks=(
            _BOTH_THERE,
            Check(
                lambda given: given["n1"] + given["n2"] < 3, "two groups need at least 3 observations in all"
            ),
            Check(
                lambda given: _pooled_sd(given) == 0,
                "the values do not vary within either group, so the Bayes factor is infinite or undefined",
                reads="sd1",
            ),
        ),
        units=Units(
            _DIFFERENCE,
            _TWO_MEANS,
            _either_means,
            lambda given: np.where(_relaxed(given), _average_sd(given), _pooled_sd(given)),
        ),
        flag=("var_equal", True, True),
        assumed=Assumed("equal_variances", ("var_equal", "TRUE"), "sd1", _equal_variances, "welch"),
    ),
    Family(
        "welch",
        _DELTA,
        (_TWO_MEANS,),
        _welch,
        _cauchy,
        raw=("groups", "moments"),
        checks=_BOTH_VARY,
        units=Units(_DIFFERENCE, _TWO_MEANS, _unequal_means, _average_sd),
        flag=("var_equal", False, True),
    ),
    Family(
        "meta",
        _DELTA,
        (),
        lambda given: Meta(given["t"], *_sizes(given)),
        _cauchy,
        raw=("studies", "moments"),
    ),
    Family(
        "estimate",
        Parameter("theta"),
        (("estimate", "se"), ("estimate", "se", "df")),
        lambda given: (
            StudentMean(given["estimate"], given["se"], given["df"])
            if "df" in given
            else NormalMean(given["estimate"], given["se"])
        ),
        None,
    ),
    Family(
        "proportion",
        Parameter("p", 0, 1),
        (("successes", "n"),),
        lambda given: Binomial(given["successes"], given["n"]),
        lambda given, null: fixed("beta", 1.0, 1.0, like=null),
        raw=("sample", "successes"),
        checks=(_within("successes", "n"),),
    ),
    Family(
        "two_proportions",
        Parameter("logor", pair=("p1", "p2")),
        (("successes1", "n1", "successes2", "n2"),),
        lambda given: TwoProportions(given["successes1"], given["n1"], given["successes2"], given["n2"]),
        lambda given, null: fixed("normal", 0.0, 1.0, like=null),
        raw=("groups", "successes"),
        intercept=UNIFORM_PROPORTION,
        checks=(_BOTH_THERE, _within("successes1", "n1"), _within("successes2", "n2")),
    ),
    Family(
        "one_rate",
        Parameter("lambda", low=0),
        (("count", "exposure"),),
        lambda given: OneRate(given["count"], given["exposure"]),
        lambda given, null: rate_prior(null),
        raw=("sample", "counts"),
    ),
    Family(
        "two_rates",
        Parameter("ratio", low=0, pair=("lambda1", "lambda2"), even=1, operator="/"),
        (("count1", "exposure1", "count2", "exposure2"),),
        lambda given: TwoRates(given["count1"], given["exposure1"], given["count2"], given["exposure2"]),
        lambda given, null: rate_prior(null),
        raw=("groups", "counts"),
        checks=(replace(_BOTH_THERE, fails=lambda given: given["exposure1"] * given["exposure2"] == 0),),
    ),
    Family(
        "variances",
        Parameter("ratio", low=0, pair=("var1", "var2"), even=1, operator="/"),
        (("sd1", "n1", "sd2", "n2"),),
        _variances,
        lambda given, null: variances_prior(null),
        raw=("groups", "spreads"),
        assumed=Assumed("normal_tails", ("family", "gaussian"), "kurtosis1", _normal_tails),
        checks=_BOTH_VARY,
    ),
    Family(
        "correlation",
        Parameter("rho", -1, 1),
        (("r", "n"),),
        _correlation,
        _stretched_beta,
        raw=("pairs", "pearson"),
        assumed=Assumed("normal_pairs", ("family", "gaussian"), "cokurtosis", _normal_pairs),
        checks=(
            *_CORRELATABLE,
            Check(
                lambda given: np.abs(given["r"]) == 1,
                "the correlation is exactly {r:g}, which a bivariate normal distribution cannot give",
                "one variable is a linear function of the other, or there are only two points",
            ),
        ),
    ),
    Family(
        "kendall",
        Parameter("tau", -1, 1),
        (("r", "n"), ("r", "n", "se")),
        lambda given: Kendall(given["r"], given["n"], given.get("se")),
        _stretched_beta,
        raw=("pairs", "kendall"),
        checks=_CORRELATABLE,
    ),
)
