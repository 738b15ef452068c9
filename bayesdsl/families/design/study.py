"""Which test is planned, and whether its sample size is given, searched for or sequential."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from bayesdsl import limits
from bayesdsl.errors import SpecError
from bayesdsl.families.design import (
    GROUPS,
    MAX_N,
    MIN_N,
    N1,
    N2,
    PAIRED,
    POWER,
    RATIO,
    SIGMA,
    SIGMA2,
    STEP,
    VAR_EQUAL,
    N,
)
from bayesdsl.families.design.arguments import Arguments
from bayesdsl.families.design.evaluators import experiments
from bayesdsl.families.parameter.choice import candidates
from bayesdsl.families.parameter.procedure import Procedure
from bayesdsl.families.parameter.procedures import PROCEDURES
from bayesdsl.interpreter.domains import whole_from
from bayesdsl.interpreter.rows import Rows
from bayesdsl.results.records import Note

Mode: TypeAlias = Literal["fixed", "search", "sequential"]

EXPERIMENTS: dict[str, type[experiments.Experiment]] = {
    "normal_mean": experiments.KnownVariance,
    "one_sample": experiments.Means,
    "paired": experiments.Means,
    "two_sample": experiments.TwoMeans,
    "correlation": experiments.BivariateNormal,
    "proportion": experiments.Trials,
    "two_proportions": experiments.TwoTrials,
}
_SIZES, _LOOKS = (N, N1, N2), (MAX_N, MIN_N, STEP)
_WAYS = "give the sample size (`n = 50`), or in `design()` either `power = 0.8` or `min_n = 10, max_n = 200`"


@dataclass(frozen=True)
class Study:
    test: str  # the procedure's name
    mode: Mode
    size: str | None  # the setting that holds the first group's size, or its greatest
    notes: tuple[Note, ...]

    @property
    def procedure(self) -> Procedure:
        return PROCEDURES[self.test]

    @property
    def kind(self) -> type[experiments.Experiment]:
        return EXPERIMENTS[self.test]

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
    """Check the kind of study and its sample size, and register their numbers as inputs that can be swept."""
    checker = arguments.checker
    if not checker.written.hypotheses:
        hint = "state them as for the test: `H0: delta = 0 vs H1: delta != 0`"
        raise SpecError("a design needs the hypotheses that the study will test", arguments.span, hint)
    mode = _mode(arguments)
    test, notes = _test(arguments, mode)
    size = {"search": None, "sequential": MAX_N}.get(mode, N1 if N1 in arguments else N)
    study = Study(test, mode, size.name if size else None, notes)
    if size is N1 and not study.two_groups:
        raise SpecError("this study has one sample, so its size is `n`", arguments.place(N1))
    if mode == "fixed" and size is N and N2 in arguments:
        raise SpecError("`n2` needs `n1` beside it", arguments.place(N2))
    sizes = whole_from(study.kind.least, limits.PLANNED_SIZE)
    if size:
        arguments.sweep(size, sizes)
    if mode == "search":
        arguments.sweep(POWER)
    if mode == "sequential":
        arguments.sweep(MIN_N, sizes)
        arguments.sweep(STEP)
    if size is N1 and N2 in arguments:
        if RATIO in arguments:
            raise SpecError("`ratio` and `n2` both set the second group's size", arguments.place(RATIO))
        arguments.sweep(N2)
    elif study.two_groups:
        arguments.sweep(RATIO)
    elif RATIO in arguments:
        raise SpecError("`ratio` is for two groups, and this study has one", arguments.place(RATIO))
    if test == "normal_mean":
        checker.sweep(SIGMA if checker.given(SIGMA) else SIGMA2)
    return study


def _mode(arguments: Arguments) -> Mode:
    sized, looking = ([each for each in settings if each in arguments] for settings in (_SIZES, _LOOKS))
    asked = [*sized[:1], *looking[:1], *([POWER] if POWER in arguments else [])]
    if not asked:
        raise SpecError("this design does not say how large the study is", arguments.span, _WAYS)
    if len(asked) > 1:
        cause = f"`{asked[0].name}` and `{asked[1].name}` are different ways to settle the sample size"
        raise SpecError(cause, arguments.place(asked[1]), _WAYS)
    if looking and MAX_N not in looking:
        raise SpecError("a sequential design needs `max_n`, its greatest sample size", arguments.span)
    return "fixed" if sized else "sequential" if looking else "search"


def _test(arguments: Arguments, mode: Mode) -> tuple[str, tuple[Note, ...]]:
    checker = arguments.checker
    unplannable = SpecError(
        "a study of these hypotheses cannot be planned",
        checker.written.span,
        "`design()` takes hypotheses about `mu`, `delta`, `rho`, `p`, or `p1` and `p2`",
    )
    try:
        tests = [each.name for each in candidates(checker.written) if each.name in EXPERIMENTS]
    except SpecError as fault:
        raise SpecError(unplannable.cause, fault.span, unplannable.hint) from None
    if not tests:
        raise unplannable
    groups, assumed = arguments.get(GROUPS), False
    if "normal_mean" in tests and (checker.given(SIGMA) or checker.given(SIGMA2)):
        name = "normal_mean"
    elif "paired" in tests and checker.get(PAIRED):
        name = "paired"
    elif "one_sample" in tests and "two_sample" in tests:
        two = any(setting in arguments for setting in (N1, N2, RATIO, VAR_EQUAL))
        # Nothing tells which t test is meant. Two groups need more observations, so that is the safe guess.
        assumed = groups is None and not two and mode != "fixed"
        name = "two_sample" if groups == 2 or (groups is None and (two or assumed)) else "one_sample"
    else:
        name = next(name for name in ("one_sample", "two_sample", *tests) if name in tests)
    if groups not in (None, has := 1 + issubclass(EXPERIMENTS[name], experiments.TwoGroups)):
        cause = f"this is a test of {'two groups' if has == 2 else 'one sample'}"
        raise SpecError(cause, arguments.place(GROUPS), "leave `groups` out")
    if name == "two_sample" and not checker.get(VAR_EQUAL):
        hint = "plan with equal variances; with equal groups the answer is close"
        raise SpecError("a study with unequal variances cannot be planned", arguments.place(VAR_EQUAL), hint)
    return name, (Note("two_groups_assumed"),) * assumed
