"""The tests of one parameter. Where several fit a spec equally well, the first is taken."""

from dataclasses import replace

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Floats
from bayesdsl.evaluators.parameter.binomial import Binomial
from bayesdsl.evaluators.parameter.hypotheses import Prior
from bayesdsl.evaluators.parameter.kendall import Kendall
from bayesdsl.evaluators.parameter.normal_mean import NormalMean, StudentMean
from bayesdsl.evaluators.parameter.poisson_rates import rate_prior
from bayesdsl.evaluators.parameter.ranks import Spearman
from bayesdsl.evaluators.parameter.two_proportions import UNIFORM_PROPORTION, TwoProportions
from bayesdsl.evaluators.parameter.variances import variances_prior
from bayesdsl.families.parameter import likelihoods
from bayesdsl.families.parameter.procedure import Assumed, Check, Numbers, Parameter, Procedure, Units, fixed

CAUCHY_SCALE = 2**0.5 / 2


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
_POISSON = Assumed("poisson_scatter", "excess", likelihoods.poisson_scatter, ("poisson", "negative_binomial"))
_MEAN = Units(Parameter("mu"), ("xbar", "sd", "n"), likelihoods.one_mean, lambda given: given["sd"])
_ONE_SAMPLE = Procedure(
    "one_sample",
    _DELTA,
    (("t", "n"), ("xbar", "sd", "n")),
    likelihoods.t_test,
    _cauchy,
    raw=("sample", "moments"),
    checks=(_at_least_two("n", "a t test"), _varies("sd", "the values")),
    units=_MEAN,
    of_pairs=False,
)
_RANKABLE = Check(
    lambda given: sum(given.get(size, 0) for size in ("n", "n1", "n2")) > np.array(limits.RANKED),
    f"a rank test takes at most {limits.RANKED:,.0f} observations",
)
_SIGNED_RANK = Procedure(
    "signed_rank",
    _DELTA,
    (),
    likelihoods.latent_ranks,
    _cauchy,
    raw=("sample", "signs"),
    checks=(Check(lambda given: given["nonzero"] == 0, "every value is 0, so none has a sign"), _RANKABLE),
    from_sample=likelihoods.order,
    tolerance=1e-3,
)

_IN_ORDER = (
    Procedure(
        "normal_mean",
        Parameter("mu"),
        (("sigma2", "n", "xbar"), ("sigma", "n", "xbar")),
        lambda given: NormalMean(given["xbar"], likelihoods.sigma(given) / np.sqrt(given["n"])),
        lambda given, null: Prior("normal", (null, likelihoods.sigma(given))),
        raw=("sample", "moments"),
        prior_in_units=True,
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
    Procedure(
        "two_sample",
        _DELTA,
        (("t", "n1", "n2"), _TWO_MEANS),
        likelihoods.two_sample,
        _cauchy,
        raw=("groups", "spreads"),
        checks=(
            _BOTH_THERE,
            Check(
                lambda given: given["n1"] + given["n2"] < 3, "two groups need at least 3 observations in all"
            ),
            Check(
                lambda given: likelihoods.pooled_sd(given) == 0,
                "the values do not vary within either group, so the Bayes factor is infinite or undefined",
                reads="sd1",
            ),
        ),
        units=Units(_DIFFERENCE, _TWO_MEANS, likelihoods.either_means, likelihoods.either_sd),
        var_equal=True,
        assumed=Assumed("equal_variances", "sd1", likelihoods.equal_variances, relaxed="welch"),
    ),
    Procedure(
        "welch",
        _DELTA,
        (_TWO_MEANS,),
        likelihoods.welch,
        _cauchy,
        raw=("groups", "moments"),
        checks=_BOTH_VARY,
        units=Units(_DIFFERENCE, _TWO_MEANS, likelihoods.unequal_means, likelihoods.average_sd),
        var_equal=False,
    ),
    Procedure(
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
    Procedure(
        "proportion",
        Parameter("p", 0, 1),
        (("successes", "n"),),
        lambda given: Binomial(given["successes"], given["n"]),
        lambda given, null: fixed("beta", 1.0, 1.0, like=null),
        raw=("sample", "successes"),
        checks=(_within("successes", "n"),),
    ),
    Procedure(
        "two_proportions",
        Parameter("logor", pair=("p1", "p2")),
        (("successes1", "n1", "successes2", "n2"),),
        lambda given: TwoProportions(given["successes1"], given["n1"], given["successes2"], given["n2"]),
        lambda given, null: fixed("normal", 0.0, 1.0, like=null),
        raw=("groups", "successes"),
        derived=(
            Parameter("difference", -1, 1, pair=("p1", "p2"), operator="-"),
            Parameter("ratio", low=0, pair=("p1", "p2"), even=1, operator="/"),
        ),
        intercept=UNIFORM_PROPORTION,
        checks=(_BOTH_THERE, _within("successes1", "n1"), _within("successes2", "n2")),
    ),
    Procedure(
        "one_rate",
        Parameter("lambda", low=0),
        (("count", "exposure"),),
        likelihoods.rates,
        lambda given, null: rate_prior(null),
        raw=("sample", "counts"),
        assumed=_POISSON,
        from_sample=likelihoods.count_sample,
    ),
    Procedure(
        "two_rates",
        Parameter("ratio", low=0, pair=("lambda1", "lambda2"), even=1, operator="/"),
        (("count1", "exposure1", "count2", "exposure2"),),
        likelihoods.rates,
        lambda given, null: rate_prior(null),
        raw=("groups", "counts"),
        assumed=replace(_POISSON, needs="excess1"),
        from_sample=likelihoods.count_sample,
        checks=(replace(_BOTH_THERE, fails=lambda given: given["exposure1"] * given["exposure2"] == 0),),
    ),
    Procedure(
        "variances",
        Parameter("ratio", low=0, pair=("var1", "var2"), even=1, operator="/"),
        (("sd1", "n1", "sd2", "n2"),),
        likelihoods.variances,
        lambda given, null: variances_prior(null),
        raw=("groups", "spreads"),
        assumed=Assumed("normal_tails", "kurtosis1", likelihoods.normal_tails, ("gaussian",)),
        checks=_BOTH_VARY,
    ),
    Procedure(
        "correlation",
        Parameter("rho", -1, 1),
        (("r", "n"),),
        likelihoods.correlation,
        _stretched_beta,
        raw=("pairs", "pearson"),
        assumed=Assumed("normal_pairs", "cokurtosis", likelihoods.normal_pairs, ("gaussian",)),
        checks=(
            Check(
                lambda given: given["n"] - given["controls"] < 3,
                "{n:.0f} observations are too few to hold {controls:.0f} columns constant",
                reads="controls",
            ),
            Check(
                lambda given: np.isnan(given["r"]),
                "one of the two variables is constant once those in `keep` are held constant",
                reads="controls",
            ),
            *_CORRELATABLE,
            Check(
                lambda given: np.abs(given["r"]) == 1,
                "the correlation is exactly {r:g}, which a bivariate normal distribution cannot give",
                "one variable is a linear function of the other, or there are only two points",
            ),
        ),
    ),
    Procedure(
        "kendall",
        Parameter("tau", -1, 1),
        (("r", "n"), ("r", "n", "se")),
        lambda given: Kendall(given["r"], given["n"], given.get("se")),
        _stretched_beta,
        raw=("pairs", "kendall"),
        checks=_CORRELATABLE,
    ),
    Procedure(
        "spearman",
        Parameter("rho", -1, 1),
        (),
        lambda given: Spearman(given["r"], given["n"]),
        _stretched_beta,
        raw=("pairs", "spearman"),
        checks=(
            Check(lambda given: given["n"] < 4, "Spearman's test needs at least 4 pairs, not {n:.0f}"),
            *_CORRELATABLE,
            Check(
                lambda given: np.abs(given["r"]) == 1,
                "the ranks agree or disagree perfectly, where this method for Spearman's rho has no answer",
                "Kendall's test has one: `H0: tau = 0 vs H1: tau != 0`",
            ),
        ),
    ),
    _SIGNED_RANK,
    replace(
        _SIGNED_RANK,
        name="paired_signed_rank",
        raw=("differences", "signs"),
        checks=(
            Check(lambda given: given["nonzero"] == 0, "every difference is 0, so none has a sign"),
            _RANKABLE,
        ),
    ),
    replace(
        _SIGNED_RANK,
        name="rank_sum",
        raw=("groups", "ranks"),
        checks=(
            _RANKABLE,
            _BOTH_THERE,
            Check(
                lambda given: (
                    (given["spread1"] + given["spread2"] == 0)
                    & np.isclose(given["centre1"], given["centre2"], 1e-14, 0)
                ),
                "all the values are equal, so they have no order",
            ),
        ),
    ),
)
PROCEDURES = {procedure.name: procedure for procedure in _IN_ORDER}
