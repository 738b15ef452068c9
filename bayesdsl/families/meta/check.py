"""Checks `meta()`: its studies, the scale of its hypotheses, and the models to average over."""

from collections.abc import Mapping
from dataclasses import replace

from bayesdsl.data.spelling import name_key
from bayesdsl.errors import SpecError, listing
from bayesdsl.families.meta import (
    BIAS,
    DIRECTION,
    FAMILY,
    HETEROGENEITY,
    LEAVE_ONE_OUT,
    MODERATOR_SD,
    MODERATORS,
)
from bayesdsl.families.meta.plan import MetaPlan
from bayesdsl.families.meta.scales import MODERATOR_SCALE, SCALES, TAU, EffectScale
from bayesdsl.families.meta.settings import Settings
from bayesdsl.families.meta.studies import Source
from bayesdsl.families.parameter.claims import StatedPrior
from bayesdsl.families.parameter.reading import read_claims, read_nuisance_prior
from bayesdsl.interpreter import values
from bayesdsl.interpreter.blocks import PRIOR
from bayesdsl.interpreter.checker import Checker
from bayesdsl.interpreter.common import LEVEL
from bayesdsl.interpreter.schema import summands, unwrapped
from bayesdsl.interpreter.variables import typeable
from bayesdsl.syntax import tree

MOST_MODERATORS = 8
# The sets of arguments, and the parameters that each can tell about.
_FORMS = {
    ("estimate", "se"): ("delta", "logor", "z", "theta"),
    ("estimate", "variance"): ("delta", "logor", "z", "theta"),
    ("t", "n"): ("delta",),
    ("t", "n1", "n2"): ("delta",),
    ("xbar1", "sd1", "n1", "xbar2", "sd2", "n2"): ("delta", "theta"),
    ("r", "n"): ("rho", "z"),
    ("successes1", "n1", "successes2", "n2"): ("logor",),
}
_ARGUMENTS = ["t", "n", "n1", "n2", "estimate", "se", "variance", "r", "successes1", "successes2", "study"]
_ARGUMENTS += ["xbar1", "sd1", "xbar2", "sd2"]
_METAFOR = {
    **{"yi": "estimate", "sei": "se", "vi": "variance", "ri": "r", "ni": "n", "slab": "study"},
    **{"ai": "successes1", "n1i": "n1", "ci": "successes2", "n2i": "n2"},
    **{"m1i": "xbar1", "sd1i": "sd1", "m2i": "xbar2", "sd2i": "sd2"},
}
_RATIOS = ("or", "rr", "hr", "irr", "ratio", "oddsratio", "riskratio", "hazardratio")
_FROM_INTERVAL = (
    "a 95% interval gives `se = (upper - lower) / 3.92`; "
    "for a ratio, write `estimate = log(ratio), se = log(upper / lower) / 3.92`"
)
# Arguments of other tools, and what to do here.
_HINTS = {
    **dict.fromkeys(("lower", "upper", "ci.lb", "ci.ub"), _FROM_INTERVAL),
    **dict.fromkeys(
        ("measure", "sm"), "the parameter of the hypotheses sets the scale, as `delta` or `logor`"
    ),
    **dict.fromkeys(("cluster", "random"), "effects must be independent: keep one from each with `filter()`"),
    **{
        word: f"settings stand outside the brackets: `meta(...); {setting.name} = ...`"
        for setting in FAMILY.settings
        for word in (setting.name, *setting.known_as)
    },
}


def check(checker: Checker) -> MetaPlan:
    call = checker.call("meta")
    assert call is not None
    for argument in call.arguments:
        if hint := _HINTS.get(argument.name or ""):
            raise SpecError(f"`meta()` has no argument `{argument.name}`", argument.span, hint)
    if checker.written.owns("weights") and checker.has_data and checker.data.weighting:
        hint = "remove it: each study is already weighted by its precision"
        raise SpecError("a meta-analysis takes no `weights`", checker.written.place("weights"), hint)
    given = values.bind(_named(call), _ARGUMENTS, synonyms=_METAFOR)
    if isinstance(se := given.get("se"), tree.Name) and se.text in ("vi", "variance"):
        hint = f"write `variance = {se.text}`; if it does hold standard errors, give it another name"
        raise SpecError(f"`se` takes standard errors, but `{se.text}` is a name for variances", se.span, hint)
    if isinstance(ratio := given.get("estimate"), tree.Name) and name_key(ratio.text) in _RATIOS:
        hint = f"write `estimate = log({typeable(ratio.text)})`; if it does hold logs, give it another name"
        raise SpecError(
            f"ratios are pooled as logs, but `{ratio.text}` is a name for ratios", ratio.span, hint
        )
    names = given.pop("study", None)
    scale = _scale(checker, call, given)
    heterogeneity, bias = checker.get(HETEROGENEITY), checker.get(BIAS)
    tau = _tau(checker, scale) if heterogeneity != "FALSE" else None
    if heterogeneity == "FALSE" and checker.written.owns(f"{PRIOR} tau"):
        raise SpecError("with `heterogeneity = FALSE`, there is no `tau` to take a prior", call.span)
    claims = read_claims(checker, scale.procedure)
    direction = checker.get(DIRECTION) if bias else None
    columns = {name: node for name, node in given.items() if set(tree.words(node)) - {"pi"}}
    for node in columns.values():
        checker.variable(node, "numeric")
    if columns and names:
        checker.variable(names, "factor")
    elif columns and checker.data.table.find("study"):
        names = tree.Name(call.span, "study")
    moderators, sd = _moderators(checker, bool(columns)), None
    if moderators and bias:
        hint = "write two tests, or give `bias = TRUE` a result for each level of a moderator with `by`"
        raise SpecError(
            "moderators and publication bias cannot be modelled together", checker.written.place(BIAS), hint
        )
    if moderators and not (sd := checker.get(MODERATOR_SD) or (scale.unit and scale.unit * MODERATOR_SCALE)):
        raise SpecError(
            "moderators of `theta` need `moderator_sd`, in its units", checker.written.place(MODERATORS)
        )
    checker.sequential(None)
    typed = {name: node for name, node in given.items() if name not in columns}
    settings = Settings(
        parameter=scale.parameter.name,
        effects={"TRUE": "averaged", "FALSE": "common"}.get(heterogeneity, "random"),
        tau=tau,
        side=0 if not bias else -1 if direction == "negative" else 1,
        direction_stated=direction is not None,
        moderators=tuple(moderators),
        moderator_sd=sd or 0.0,
        leave_one_out=checker.get(LEAVE_ONE_OUT),
        sequential=checker.threshold is not None,
    )
    source = Source(typed, columns, names, tuple(moderators.values()), scale.unit is None, call.span)
    return MetaPlan(claims, source, settings, checker.get(LEVEL))


def _named(call: tree.Call) -> tree.Call:
    """A bare column that is called like an argument is that argument: `meta(r, n)` must not take r for t."""

    def named(argument: tree.Argument) -> tree.Argument:
        match argument:
            case tree.Argument(name=None, value=tree.Name(text=text)) if text in (*_ARGUMENTS, *_METAFOR):
                return replace(argument, name=text)
        return argument

    return replace(call, arguments=tuple(map(named, call.arguments)))


def _scale(checker: Checker, call: tree.Call, given: Mapping[str, tree.Node]) -> EffectScale:
    form = next((form for form in _FORMS if given.keys() == set(form)), None)
    if form is None:
        ways = listing((f"`{', '.join(form)}`" for form in _FORMS), "or")
        raise SpecError(f"`meta()` takes {ways}", call.span, "write `meta(estimate = yi, se = sei)`")
    written, offered = checker.written, [SCALES[name] for name in _FORMS[form]]
    if not written.hypotheses and len(offered) > 2:
        hint = "write `H0: delta = 0 vs H1: delta != 0`, or the same of `logor`, `z` or `theta`"
        raise SpecError("`meta()` needs hypotheses, which tell the scale of its estimates", call.span, hint)
    named = [
        scale for scale in offered if scale.parameter.words & written.words.keys() or not written.hypotheses
    ]
    if not named:
        about = listing((f"`{name}`" for name in _FORMS[form]), "or")
        cause = f"with `{', '.join(form)}`, the hypotheses are about {about}"
        hints = {
            "rho": "for correlations, write `meta(r = ..., n = ...)`",
            **dict.fromkeys(("logrr", "rr"), "pool log risk ratios as `theta`, from `estimate` and `se`"),
            "tau": "the answer gives the evidence for heterogeneity beside that for the effect",
        }
        raise SpecError(
            cause, written.span, next((hints[word] for word in written.words if word in hints), None)
        )
    return named[0]


def _tau(checker: Checker, scale: EffectScale) -> StatedPrior | None:
    prior, hint = read_nuisance_prior(checker, scale.procedure, TAU), "write `prior: tau ~ normal(0, 0.5)`"
    if prior is None and scale.unit is None:
        cause = "`tau`, the SD between studies, needs a prior in the units of `theta`"
        raise SpecError(cause, checker.written.span, f"{hint} with a scale of your own; it is cut at 0")
    if prior and prior.name == "flat":
        raise SpecError("a flat prior on `tau` makes the Bayes factors arbitrary", prior.span, hint)
    return prior


def _moderators(checker: Checker, from_data: bool) -> dict[str, tree.Node]:
    if (node := checker.get(MODERATORS)) is None:
        return {}
    if not from_data:
        raise SpecError("moderators need studies that are columns of `data`", node.span)
    terms = summands(node.right if isinstance(node, tree.Formula) and not node.left else node)
    if odd := next((term for term in terms if isinstance(term, tree.Chain | tree.Formula)), None):
        hint = "write `moderators = ~ dose + region`, with any arithmetic inside `I()`"
        raise SpecError("moderators are variables joined by `+`, without interactions", odd.span, hint)
    if len(terms) > MOST_MODERATORS:
        raise SpecError(f"these are {len(terms):,} moderators; the limit is {MOST_MODERATORS}", node.span)
    for term in terms:
        checker.variable(term, "either")
    return {checker.written.typed(unwrapped(term, "either")[0]): term for term in terms}
