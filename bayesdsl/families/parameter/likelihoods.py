"""Each procedure's likelihood, and the check of its assumption, from the numbers of its rows."""

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.parameter import diagnostics
from bayesdsl.evaluators.parameter.correlation import Correlation
from bayesdsl.evaluators.parameter.either import Either
from bayesdsl.evaluators.parameter.likelihood import Likelihood
from bayesdsl.evaluators.parameter.overdispersed import CountSample, OverdispersedRates
from bayesdsl.evaluators.parameter.poisson_rates import OneRate, TwoRates
from bayesdsl.evaluators.parameter.ranks import LatentRanks
from bayesdsl.evaluators.parameter.t_test import TTest
from bayesdsl.evaluators.parameter.variances import TwoVariances
from bayesdsl.evaluators.parameter.welch import Welch
from bayesdsl.evaluators.ranks.order import Order
from bayesdsl.families.parameter.procedure import Numbers, relaxed
from bayesdsl.families.parameter.sample import Sample


def sigma(given: Numbers) -> Floats:
    return given["sigma"] if "sigma" in given else np.sqrt(given["sigma2"])


def one_mean(given: Numbers) -> tuple[Floats, Floats, Floats]:
    return given["xbar"], given["sd"] / np.sqrt(given["n"]), given["n"] - 1


def sizes(given: Numbers) -> tuple[Floats, Floats]:
    """A t statistic's effective sample size and degrees of freedom."""
    if "n" in given:
        return given["n"], given["n"] - 1
    total = given["n1"] + given["n2"]
    return given["n1"] * given["n2"] / total, total - 2


def pooled_sd(given: Numbers) -> Floats:
    spreads = (given[f"sd{i}"] * np.sqrt((given[f"n{i}"] - 1) / sizes(given)[1]) for i in (1, 2))
    pooled: Floats = np.hypot(*spreads)
    return pooled


def average_sd(given: Numbers) -> Floats:
    return np.hypot(given["sd1"], given["sd2"]) / 2**0.5


def two_means(given: Numbers) -> tuple[Floats, Floats, Floats]:
    n_eff, df = sizes(given)
    return given["xbar1"] - given["xbar2"], pooled_sd(given) / np.sqrt(n_eff), df


def unequal_means(given: Numbers) -> tuple[Floats, Floats, Floats]:
    """The difference in means, its unpooled standard error, and the Welch-Satterthwaite df."""
    first, second = (given[f"sd{i}"] / np.sqrt(given[f"n{i}"]) for i in (1, 2))
    se = np.hypot(first, second)
    df = 1 / ((first / se) ** 4 / (given["n1"] - 1) + (second / se) ** 4 / (given["n2"] - 1))
    return given["xbar1"] - given["xbar2"], se, df


def t_test(given: Numbers) -> TTest:
    if "t" in given:
        return TTest(given["t"], *sizes(given))
    estimate, se, _ = one_mean(given) if "n" in given else two_means(given)
    return TTest((estimate - given["origin"]) / se, *sizes(given))


def _both(given: Numbers, name: str) -> Floats:
    return np.array([given[f"{name}1"], given[f"{name}2"]])


def welch(given: Numbers) -> Welch:
    """A constant group is taken as the limit of one that hardly varies."""
    sd1, sd2 = np.where(_both(given, "sd") > 0, _both(given, "sd"), 1e-9 * average_sd(given))
    return Welch(given["xbar1"] - given["xbar2"] - given["origin"], sd1, given["n1"], sd2, given["n2"])


def two_sample(given: Numbers) -> Likelihood:
    rows = relaxed(given)
    return Either.of(rows, t_test(given), welch(given)) if rows.any() else t_test(given)


def either_means(given: Numbers) -> tuple[Floats, Floats, Floats]:
    estimate, se, df = np.where(relaxed(given), unequal_means(given), two_means(given))
    return estimate, se, df


def equal_variances(given: Numbers) -> diagnostics.Verdict:
    kurtosis = _both(given, "kurtosis") if "kurtosis1" in given else None
    return diagnostics.equal_variances(_both(given, "sd"), _both(given, "n"), kurtosis)


def normal_tails(given: Numbers) -> diagnostics.Verdict:
    return diagnostics.normal_tails(_both(given, "n"), _both(given, "kurtosis"))


def variances(given: Numbers) -> TwoVariances:
    n = _both(given, "n")
    if (rows := relaxed(given)).any():
        n = np.where(rows, diagnostics.effective_sizes(n, normal_tails(given).evidence["kurtosis"]), n)
    return TwoVariances(given["sd1"], n[0], given["sd2"], n[1])


def normal_pairs(given: Numbers) -> diagnostics.Verdict:
    return diagnostics.normal_pairs(given["r"], given["n"] - given.get("controls", 0), given["cokurtosis"])


def correlation(given: Numbers) -> Correlation:
    n = given["n"] - given.get("controls", 0)
    if (rows := relaxed(given)).any():
        n = np.where(rows, normal_pairs(given).evidence["pairs"], n)
    return Correlation(given["r"], n)


def either_sd(given: Numbers) -> Floats:
    return np.where(relaxed(given), average_sd(given), pooled_sd(given))


def poisson_scatter(given: Numbers) -> diagnostics.Verdict:
    names = ("count", "excess", "squares")
    return diagnostics.poisson_scatter(
        *(given[name] if name in given else _both(given, name).sum(axis=0) for name in names)
    )


def rates(given: Numbers) -> Likelihood:
    """One rate, or the ratio of two."""
    poisson: Likelihood
    if "count" in given:
        poisson = OneRate(given["count"], given["exposure"])
    else:
        poisson = TwoRates(given["count1"], given["exposure1"], given["count2"], given["exposure2"])
    if not (rows := relaxed(given)).any():
        return poisson
    return Either.of(rows, poisson, OverdispersedRates(given["sample"], poisson.estimate > 0))


def order(sample: Sample) -> Order:
    if sample.level is None:
        return Order.of_signs(sample.values, sample.weights, sample.rounding)
    return Order.of_groups(sample.values, sample.level == 1, sample.weights)


def latent_ranks(given: Numbers) -> LatentRanks:
    return LatentRanks.of(given["sample"].tolist())


def count_sample(sample: Sample) -> CountSample:
    exposure, weights = (
        np.ones(len(sample)) if each is None else each for each in (sample.exposure, sample.weights)
    )
    return CountSample(sample.values, exposure, weights, sample.level)
