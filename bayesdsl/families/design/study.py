"""Which study is planned, and how its size is settled: given, sought, or left to the evidence."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from bayesdsl import limits
from bayesdsl.errors import SpecError
from bayesdsl.families.design.arguments import Arguments
from bayesdsl.families.design.evaluators import experiments
from bayesdsl.families.parameter.choice import candidates
from bayesdsl.families.parameter.procedure import Procedure as Family
from bayesdsl.interpreter.domains import POSITIVE, PROBABILITY, Domain, single, whole_from
from bayesdsl.interpreter.rows import Rows
from bayesdsl.results.records import Note

Mode: TypeAlias = Literal["fixed", "search", "sequential"]

EXPERIMENTS: dict[str, type[experiments.Experiment]] = {
    "normal_mean": experiments.KnownVariance,
    "one_sample": experiments.Means,
    "paired": experiments.Means,
    "two_sample": experiments.TwoMeans,
    "correlation": experiments.Pairs,
    "proportion": experiments.Trials,
    "two_proportions": experiments.TwoTrials,
}
_SIZES, _LOOKS = ("n", "n1", "n2"), ("max_n", "min_n", "step")
_RATIO = Domain("from 0.001 to 1000", 1e-3, 1e3, open_low=False, open_high=False)
FIRST_LOOK = 10  # unless `min_n` is given
_WAYS = "give the sample size (`n = 50`), or in `design()` either `power = 0.8` or `min_n = 10, max_n = 200`"


@dataclass(frozen=True)
class Study:
    family: Family
    mode: Mode
    size: str | None  # the setting that holds the first group's size, or its greatest
    notes: tuple[Note, ...]

    @property
    def kind(self) -> type[experiments.Experiment]:
        return EXPERIMENTS[self.family.name]

    @property
    def two_groups(self) -> bool:
        return issubclass(self.kind, experiments.TwoGroups)

    def experiment(self, rows: Rows) -> experiments.Experiment:
        n = rows[self.size] if self.size else np.full(len(rows), float(self.kind.least))
        fields = [n]
        if self.two_groups:
            fields.append(rows["n2"] / n if "n2" in rows else rows["ratio"])
        if self.kind is experiments.KnownVariance:
            fields.append(rows["sigma"] if "sigma" in rows else np.sqrt(rows["sigma2"]))
        if self.kind is experiments.TwoTrials:
            fields.append(rows["p2"])
        return self.kind(*fields)


def read_study(arguments: Arguments) -> Study:
    """Also declares the numbers that describe it."""
    question = arguments.question
    if not question.has("<hypotheses>"):
        hint = "state them as for the test: `H0: delta = 0 vs H1: delta != 0`"
        raise SpecError("a design needs the hypotheses that the study will test", arguments.span, hint)
    mode = _mode(arguments)
    family, notes = _family(arguments, mode)
    size = {"search": None, "sequential": "max_n"}.get(mode, "n1" if "n1" in arguments else "n")
    study = Study(family, mode, size, notes)
    if size == "n1" and not study.two_groups:
        raise SpecError("this study has one sample, so its size is `n`", arguments.place("n1"))
    if mode == "fixed" and size == "n" and "n2" in arguments:
        raise SpecError("`n2` needs `n1` beside it", arguments.place("n2"))
    sizes = whole_from(study.kind.least, limits.PLANNED_SIZE)
    if size:
        arguments.sweep(size, sizes)
    if mode == "search":
        arguments.sweep("power", PROBABILITY)
    if mode == "sequential":
        arguments.sweep("min_n", sizes, FIRST_LOOK)
        arguments.sweep("step", whole_from(1, limits.PLANNED_SIZE), 1)
    if size == "n1" and "n2" in arguments:
        if "ratio" in arguments:
            raise SpecError("`ratio` and `n2` both set the second group's size", arguments.place("ratio"))
        arguments.sweep("n2", whole_from(1, limits.PLANNED_SIZE))
    elif study.two_groups:
        arguments.sweep("ratio", _RATIO, 1)
    elif "ratio" in arguments:
        raise SpecError("`ratio` is for two groups, and this study has one", arguments.place("ratio"))
    if family.name == "normal_mean":
        question.sweep("sigma" if question.given("sigma") else "sigma2", POSITIVE)
    return study


def _mode(arguments: Arguments) -> Mode:
    sized, looking = ([name for name in names if name in arguments] for names in (_SIZES, _LOOKS))
    asked = [*sized[:1], *looking[:1], *(["power"] if "power" in arguments else [])]
    if not asked:
        raise SpecError("this design does not say how large the study is", arguments.span, _WAYS)
    if len(asked) > 1:
        cause = f"`{asked[0]}` and `{asked[1]}` are different ways to settle the sample size"
        raise SpecError(cause, arguments.place(asked[1]), _WAYS)
    if looking and "max_n" not in looking:
        raise SpecError("a sequential design needs `max_n`, its greatest sample size", arguments.span)
    return "fixed" if sized else "sequential" if looking else "search"


def _family(arguments: Arguments, mode: Mode) -> tuple[Family, tuple[Note, ...]]:
    question = arguments.question
    unplannable = SpecError(
        "a study of these hypotheses cannot be planned",
        question.span,
        "`design()` takes hypotheses about `mu`, `delta`, `rho`, `p`, or `p1` and `p2`",
    )
    try:
        families = {
            family.name: family for family in candidates(question.written) if family.name in EXPERIMENTS
        }
    except SpecError as fault:
        raise SpecError(unplannable.cause, fault.span, unplannable.hint) from None
    if not families:
        raise unplannable
    groups, assumed = _groups(arguments), False
    if "normal_mean" in families and (question.given("sigma") or question.given("sigma2")):
        name = "normal_mean"
    elif "paired" in families and question.flag("paired", False):
        name = "paired"
    elif "one_sample" in families and "two_sample" in families:
        two = any(setting in arguments for setting in ("n1", "n2", "ratio", "var_equal"))
        # Nothing tells which t test is meant. Two groups need more observations, so that is the safe guess.
        assumed = groups is None and not two and mode != "fixed"
        name = "two_sample" if groups == 2 or (groups is None and (two or assumed)) else "one_sample"
    else:
        name = next(name for name in ("one_sample", "two_sample", *families) if name in families)
    if groups not in (None, has := 1 + issubclass(EXPERIMENTS[name], experiments.TwoGroups)):
        cause = f"this is a test of {'two groups' if has == 2 else 'one sample'}"
        raise SpecError(cause, arguments.place("groups"), "leave `groups` out")
    if name == "two_sample" and not question.flag("var_equal", True):
        hint = "plan with equal variances; with equal groups the answer is close"
        raise SpecError("a study with unequal variances cannot be planned", question.place("var_equal"), hint)
    return families[name], (Note("two_groups_assumed"),) * assumed


def _groups(arguments: Arguments) -> int | None:
    if (node := arguments.node("groups")) is None:
        return None
    return int(single(node, Domain("1 or 2", 1, 2, open_low=False, open_high=False, whole=True), "`groups`"))
