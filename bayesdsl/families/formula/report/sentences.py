"""The paragraph that answers a comparison of linear models."""

from collections.abc import Iterator

import numpy as np

from bayesdsl.families.formula.report.naming import (
    best_first,
    in_prose,
    names,
    readable,
    readable_terms,
    sides,
)
from bayesdsl.report import evidence, robustness, sample
from bayesdsl.report.document import Strong, Text
from bayesdsl.report.tables import aligned
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis

_SPELLED_OUT = 6  # effects or estimates that a sentence gives one by one


def one(analysis: Analysis, words: Words) -> Iterator[Text]:
    yield from _compared(analysis, words)
    if analysis.statements:
        yield evidence.row_verdict(analysis, 0, words)
        yield evidence.row_posterior(analysis, 0, words)
    elif len(analysis.hypotheses) == 2:
        yield from _only_term(analysis, words)
    else:
        yield from _effects(analysis, words)
        yield _best(analysis, words)
    yield from _estimates(analysis, words)
    if "effects_robustness" in analysis.tables:
        yield _effects_robust(analysis, words)
    else:
        yield robustness.sentence(analysis.model.robustness, analysis, words)


def many(analysis: Analysis, words: Words) -> Iterator[Text]:
    yield from _compared(analysis, words)
    across = "many.responses" if analysis.varying == ("response",) else "many.values"
    origin = words(across, varying=words.value(analysis.varying, "code"))
    best, counts = np.unique(analysis.log_posterior.matrix.argmax(axis=1), return_counts=True)
    model = in_prose(analysis.hypotheses[best[counts.argmax()]], analysis, words)
    key = "many.same" if len(best) == 1 else "many.different"
    yield words(key, total=len(analysis), origin=origin, model=model, times=int(counts.max()))
    if "effects" in analysis.tables:
        effects = analysis.tables["effects"]
        side_of = sides(effects["log_bf_matched"].reshape(len(analysis), -1), analysis.scale)
        terms = effects["term"][: side_of.shape[1]]
        for key, chosen in (
            ("for", (side_of > 0).all(axis=0)),
            ("against", (side_of < 0).all(axis=0)),
            ("inconclusive", (side_of == 0).all(axis=0)),
            ("mixed", np.ptp(side_of, axis=0) > 0),
        ):
            if chosen.any():
                yield words(f"many.{key}", terms=readable_terms(terms[chosen], analysis))


def _compared(analysis: Analysis, words: Words) -> Iterator[Text]:
    facts = analysis.facts
    if analysis.statements:
        yield evidence.compared(analysis, words)
    else:
        subject = words.fitting("subject_data", "subject", **facts)
        yield words("submodels", subject=subject, total=len(analysis.hypotheses))
    grouping, constant = names(analysis, "random"), names(analysis, "constant")
    yield sample.sentence(analysis, words, "sample.units", unit=readable_terms(grouping[:1], analysis))
    random = [term for term in constant if {term, *term.split(":")} & set(grouping)]
    for key, terms in (("constant", [term for term in constant if term not in random]), ("random", random)):
        if terms:
            yield words(key, terms=readable_terms(terms, analysis))
    if (numeric := names(analysis, "numeric")) and facts["design"] != "regression":
        yield words("slopes", count=len(numeric), names=readable_terms(numeric, analysis))
    yield evidence.priors(analysis, words)


def _only_term(analysis: Analysis, words: Words) -> Iterator[Text]:
    (first,), (second,), (margin,) = analysis.leaders
    favoured, other = (in_prose(analysis.hypotheses[model], analysis, words) for model in (first, second))
    yield evidence.verdict(margin, favoured, other, words("bf"), analysis.scale, words)
    chance = analysis.log_posterior.matrix[0, first]
    yield words("best.of_two", model=favoured, chance=chance, prior=model_prior(analysis, words))


def _best(analysis: Analysis, words: Words) -> Text:
    best, second = best_first(analysis, 2)
    log_bf = analysis.log_bf.matrix[0]
    against_null, against_next = (
        evidence.equals(words("bf"), words.numbers.bf(log_bf[best] - log_bf[other])) for other in (0, second)
    )
    return words(
        "best.model" if best and second else "best.plain",
        model=in_prose(analysis.hypotheses[best], analysis, words),
        next=in_prose(analysis.hypotheses[second], analysis, words),
        chance=analysis.log_posterior.matrix[0, best],
        prior=model_prior(analysis, words),
        against_null=against_null,
        against_next=against_next,
    )


def model_prior(analysis: Analysis, words: Words) -> Text:
    shapes = analysis.facts["beta_binomial"]
    return (
        words("model_prior.beta_binomial", a=shapes[0], b=shapes[1])
        if isinstance(shapes, tuple)
        else words("model_prior.uniform")
    )


def _effects(analysis: Analysis, words: Words) -> Iterator[Text]:
    """The terms by the direction and grade of their evidence, strongest first."""
    effects, scale = analysis.tables["effects"], analysis.scale
    log_bf = effects["log_bf_matched"]
    side_of = sides(log_bf, scale)
    groups: dict[tuple[float, str], list[Text]] = {}
    for place in np.lexsort((-np.abs(log_bf), -side_of)):
        side = side_of[place]
        symbol, size = (words("bf_excl"), -log_bf[place]) if side < 0 else (words("bf_incl"), log_bf[place])
        bf = Strong(evidence.equals(symbol, words.numbers.bf(size)))
        item = words("effects.item", term=readable(effects["term"][place], analysis), bf=bf)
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
        yield words("effects.found", scale=named, clauses=found)
    if undecided:
        terms = words.listing(undecided, most=_SPELLED_OUT)
        yield words("effects.inconclusive" if clauses else "effects.none", scale=named, terms=terms)


def _estimates(analysis: Analysis, words: Words) -> Iterator[Text]:
    """The means of the best-supported factor, and the slopes of the supported numeric predictors."""
    if "coefficients" not in analysis.tables:
        return
    terms, factors, numeric = (names(analysis, key) for key in ("terms", "factors", "numeric"))
    if "effects" in analysis.tables:
        effects = analysis.tables["effects"]
        ranked = np.argsort(-effects["log_bf_matched"], kind="stable")
        supported = ranked[sides(effects["log_bf_matched"][ranked], analysis.scale) > 0]
        terms = effects["term"][supported if len(supported) else ranked[:1]].tolist()
    else:
        terms = [term for term in terms if term in analysis.tables["coefficients"]["term"]]
    for name, wanted in (
        ("means", [term for term in terms if term in factors][:1]),
        ("coefficients", [term for term in terms if term in numeric][:_SPELLED_OUT]),
    ):
        if not wanted:
            continue
        table = analysis.tables[name]
        lines = [line for term in wanted for line in np.flatnonzero(table["term"] == term)]
        if 0 < len(lines) <= _SPELLED_OUT:
            items = []
            for line in lines:
                found = np.array([table[column][line] for column in ("estimate", "lower", "upper")])
                estimate, lower, upper = aligned(found, words, found[2] - found[1])
                of = table["level"][line] if name == "means" else readable(table["term"][line], analysis)
                items.append(words("estimates.item", name=of, estimate=estimate, lower=lower, upper=upper))
            model = words("estimates.best" if analysis.statements else "estimates.full")
            yield words(
                f"estimates.{name}",
                count=len(items),
                model=model,
                term=readable(wanted[0], analysis),
                items=words.listing(items),
            )


def _effects_robust(analysis: Analysis, words: Words) -> Text:
    table = analysis.tables["effects_robustness"]
    log_bf = table["log_bf_matched"].reshape(len(set(table["factor"])), -1)
    against = sides(analysis.tables["effects"]["log_bf_matched"], analysis.scale) < 0
    moved = []
    for place in np.flatnonzero(np.ptp(sides(log_bf, analysis.scale), axis=0)):
        # In the direction in which the paragraph has given it.
        name, sizes = ("bf_excl", -log_bf[:, place]) if against[place] else ("bf_incl", log_bf[:, place])
        term = readable(table["term"][place], analysis)
        moved.append(words("robust.range", term=term, name=words(name), low=sizes.min(), high=sizes.max()))
    terms = words.listing(moved, most=_SPELLED_OUT)
    return words("robust.effects", terms=terms) if moved else words("robust.stands")
