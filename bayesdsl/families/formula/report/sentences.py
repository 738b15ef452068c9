"""The paragraph that answers a comparison of models."""

from collections.abc import Iterator, Sequence

import numpy as np

from bayesdsl.errors import SpecError, suggestion
from bayesdsl.families.formula.model import HALF_AND_TWICE
from bayesdsl.families.formula.report import estimation, setting
from bayesdsl.families.formula.report.naming import (
    Models,
    best_first,
    in_prose,
    inclusion_symbol,
    sides,
    title,
    titles,
)
from bayesdsl.families.formula.space import Searched, Submodels
from bayesdsl.families.formula.tables import Effects
from bayesdsl.report import evidence, robustness
from bayesdsl.report.document import Strong, Text
from bayesdsl.report.wording import Words

_SPELLED_OUT = 6  # effects that a sentence gives one by one


def one(analysis: Models, words: Words) -> Iterator[Text]:
    yield from _compared(analysis, words)
    if (effects := analysis.model.effects) is None:
        yield evidence.row_verdict(analysis, 0, words)
        yield evidence.row_posterior(analysis, 0, words)
    else:
        unknown = np.isnan(effects.log_bf_matched)
        if len(effects.term) > 1:
            yield from _effects(effects, analysis, words)
        if unknown.any():
            yield words("effects.unknown", terms=titles(effects.term[unknown], analysis))
        else:
            yield from _only_term(analysis, words) if len(effects.term) == 1 else [_best(analysis, words)]
        if unknown.all():
            return
    if analysis.model.estimable:
        yield from estimation.sentences(analysis, words)
    if effects and (by_scale := analysis.model.effects_by_scale):
        yield _effects_robust(effects, by_scale, analysis, words)
    elif effects and (found := analysis.model.robustness):
        # The two best of very many models are much alike, so their Bayes factor would say nothing.
        leader = analysis.presentation.sign * found.log_bf[:, 1]
        way = "against" if analysis.presentation.sign > 0 else "for"
        yield words(f"robust.leader_{way}", low=leader.min(), high=leader.max())
    else:
        yield robustness.sentence(analysis.model.robustness, analysis, words)


def many(analysis: Models, words: Words) -> Iterator[Text]:
    yield from _compared(analysis, words)
    across = "many.responses" if analysis.varying == ("response",) else "many.values"
    origin = words(across, varying=words.value(analysis.varying, "code"))
    best, counts = np.unique(analysis.log_posterior.matrix.argmax(axis=1), return_counts=True)
    model = in_prose(best[counts.argmax()], analysis, words)
    key = "many.same" if len(best) == 1 else "many.different"
    yield words(key, total=len(analysis), origin=origin, model=model, times=int(counts.max()))
    if effects := analysis.model.effects:
        side_of = sides(effects.log_bf_matched.reshape(len(analysis), -1), analysis.scale)
        terms = effects.term[: side_of.shape[1]]
        for key, chosen in (
            ("for", (side_of > 0).all(axis=0)),
            ("against", (side_of < 0).all(axis=0)),
            ("inconclusive", (side_of == 0).all(axis=0)),
            ("mixed", np.fmax.reduce(side_of) > np.fmin.reduce(side_of)),
        ):
            if chosen.any():
                yield words(
                    f"many.{key}{_plain(analysis) * (key in ('for', 'against'))}",
                    terms=titles(terms[chosen], analysis),
                )


def inclusion(analysis: Models, row: int, names: Sequence[str], words: Words) -> Text:
    """The Bayes factor across matched models of the term named, to be quoted."""
    if (effects := analysis.model.effects) is None or len(names) != 1:
        raise SpecError("`inclusion` takes the name of one term of a formula whose submodels are compared")
    terms, formulas = analysis.model.tested, analysis.model.formulas
    typed = {part.strip() for part in names[0].replace("×", ":").split(":")}
    for place, term in enumerate(terms):
        if typed in (set(term.variables), {formulas.title([name]) for name in term.variables}):
            sign, log_bf = analysis.presentation.sign, effects.log_bf_matched[row * len(terms) + place]
            return evidence.equals(inclusion_symbol(sign, words), words.numbers.bf(sign * log_bf))
    raise SpecError(
        f"no term is named `{names[0]}`", hint=suggestion(names[0], [term.label for term in terms])
    )


def model_prior(space: Submodels, words: Words) -> Text:
    return words(f"model_prior.{space.prior.name}", **dict(zip("ab", space.prior.arguments, strict=False)))


def _compared(analysis: Models, words: Words) -> Iterator[Text]:
    space, formulas = analysis.model.space, analysis.model.formulas
    fixed = tuple(formulas.title([name]) for name in formulas.predictors if name not in formulas.random)
    predictors = fixed if len(fixed) <= _SPELLED_OUT else None
    subject = words.fitting("subject_by", "subject_data", "subject", predictors=predictors, **analysis.facts)
    if isinstance(space, Searched):
        error = max(0.001, round(max(each.error for each in space.searches) + 0.0005, 3))
        yield words("searched", subject=subject, terms=len(space.terms), error=min(error, 0.01))
    elif isinstance(space, Submodels):
        yield words("submodels", subject=subject, total=len(analysis.hypotheses))
    else:
        yield evidence.compared(analysis, words)
    yield from setting.sentences(analysis.model.batches, analysis, words)
    yield evidence.priors(analysis, words)


def _only_term(analysis: Models, words: Words) -> Iterator[Text]:
    space = analysis.model.space
    assert isinstance(space, Submodels)
    (first,), (second,), (margin,) = analysis.leaders
    without = words("without_terms", terms=titles(space.terms, analysis))
    favoured, other = (in_prose(model, analysis, words) if model else without for model in (first, second))
    yield evidence.verdict(margin, favoured, other, words("bf"), analysis.scale, words)
    chance = analysis.log_posterior.matrix[0, first]
    yield words("best.of_two", model=favoured, chance=chance, prior=model_prior(space, words))


def _best(analysis: Models, words: Words) -> Text:
    space = analysis.model.space
    assert isinstance(space, Submodels)
    best, second = best_first(analysis, 2)
    turned = best and analysis.presentation.sign < 0
    log_bf = analysis.log_bf.matrix[0] * (-1 if turned else 1)
    key = "found" if isinstance(space, Searched) else "model" if best and second else "plain"
    against_null, against_next = (
        evidence.equals(words("bf"), words.numbers.bf(log_bf[best] - log_bf[other])) for other in (0, second)
    )
    return words(
        "best.turned" if turned else f"best.{key}",
        model=in_prose(best, analysis, words),
        next=in_prose(second, analysis, words),
        chance=analysis.log_posterior.matrix[0, best],
        prior=model_prior(space, words),
        against_null=against_null,
        against_next=against_next,
    )


def _effects(effects: Effects, analysis: Models, words: Words) -> Iterator[Text]:
    """The terms by the direction and grade of their evidence, strongest first."""
    log_bf, scale = effects.log_bf_matched, analysis.scale
    side_of = sides(log_bf, scale)
    groups: dict[tuple[float, str], list[Text]] = {}
    for place in np.lexsort((-np.abs(log_bf), -side_of))[: np.isfinite(log_bf).sum()]:
        side = side_of[place]
        sign = _direction(side, analysis)
        bf = Strong(evidence.equals(inclusion_symbol(sign, words), words.numbers.bf(sign * log_bf[place])))
        item = words("effects.item", term=title(effects.term[place], analysis), bf=bf)
        groups.setdefault((side, scale.grade(log_bf[[place]])[0] if side else ""), []).append(item)
    undecided, named = groups.pop((0, ""), []), words(f"scale.{scale.name}")
    clauses = [
        words(
            "effects.for" if side > 0 else "effects.against",
            grade=words(f"grade.{grade}"),
            terms=words.listing(items, most=_SPELLED_OUT),
        )
        for (side, grade), items in groups.items()
    ]
    if clauses:
        *others, last = clauses  # each is a list with an "and" of its own
        found = words("effects.contrast", others=words.series(others), last=last) if others else last
        yield words(f"effects.found{_plain(analysis)}", scale=named, clauses=found)
    if undecided:
        terms = words.listing(undecided, most=_SPELLED_OUT)
        yield words(
            "effects.inconclusive" if clauses else f"effects.none{_plain(analysis)}", scale=named, terms=terms
        )


def _plain(analysis: Models) -> str:
    """With no interaction, all models are matched ones, and a sentence need not say so."""
    return "" if any(term.variables[1:] for term in analysis.model.tested) else "_plain"


def _direction(side: float, analysis: Models) -> int:
    """Evidence against a term is given that way round, unless the spec sets one direction."""
    return analysis.presentation.sign if analysis.presentation.show or side >= 0 else -1


def _effects_robust(effects: Effects, by_scale: Effects, analysis: Models, words: Words) -> Text:
    log_bf = by_scale.log_bf_matched.reshape(len(HALF_AND_TWICE), -1)
    side_of = sides(effects.log_bf_matched, analysis.scale)
    moved = []
    for place in np.flatnonzero(np.ptp(sides(log_bf, analysis.scale), axis=0) > 0):
        sign = _direction(side_of[place], analysis)
        name, sizes = inclusion_symbol(sign, words), sign * log_bf[:, place]
        term = title(effects.term[place], analysis)
        moved.append(words("robust.range", term=term, name=name, low=sizes.min(), high=sizes.max()))
    terms = words.listing(moved, most=_SPELLED_OUT)
    return words("robust.effects", terms=terms) if moved else words("robust.stands", count=len(side_of))
