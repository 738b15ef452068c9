"""The sentences that say which means differ, and by how much."""

from collections.abc import Iterator

import numpy as np

from bayesdsl.arrays import Floats, Ints
from bayesdsl.evaluators.linear.design import Term
from bayesdsl.families.formula.comparisons import AT_SDS
from bayesdsl.families.formula.report.naming import Models, best_first, estimating_model, sides, title
from bayesdsl.families.formula.tables import Differences, Estimated, ratios_of
from bayesdsl.report import estimates, evidence
from bayesdsl.report.document import Text, joined
from bayesdsl.report.wording import Words
from bayesdsl.results.records import Estimate

_CLEAR = 0.01  # a classical p that is hard to square with evidence against the term
_SPELLED_OUT = 6  # estimates that a sentence gives one by one
_RATIOS = 4  # main effects of a generalised model that all get a ratio in the answer


def sentences(analysis: Models, words: Words) -> Iterator[Text]:
    """The best-supported interaction, then the means and slopes of the other supported terms."""
    model, fit = analysis.model, analysis.model.fit()
    terms, simple = supported(analysis), model.simple_effects()
    if (interaction := leading_interaction(analysis)) and simple and interaction in simple.term:
        yield _interaction(interaction, simple, analysis, words)
        if _is_shown(interaction, analysis):
            terms = [term for term in terms if not set(term.variables) <= set(interaction.variables)]
    elif not terms and model.effects:
        terms = [model.effects.term[np.nanargmax(model.effects.log_bf_matched)]]
    mains = [term for term in terms if len(term.variables) == 1]
    if ratios := not model.formulas.response.has_residual:  # readers expect each, supported or not
        alone = [term for term in model.tested if not term.variables[1:] and term in fit.terms.values()]
        alone = [term for term in alone if not (interaction and term.label in interaction.variables)]
        mains = list(dict.fromkeys([*mains, *alone])) if len(alone) <= _RATIOS else mains
    factors = [term for term in mains if term.label in model.formulas.factors]
    if factors and fit.means:
        yield (means := _estimates("means", fit.means, factors[:1], analysis, words))
        others = {name for term in fit.terms.values() for name in term.variables} - {factors[0].label}
        if means and others & set(model.formulas.factors):
            yield words.get("estimates.equal_weights")
    for term in factors[: _SPELLED_OUT if ratios else 1]:
        if (table := fit.differences) and term in table.term:
            yield _difference(table, table.term.tolist().index(term), title(term, analysis), words)
        elif ratios and (table := fit.post_hoc) and term in table.term:
            yield _against_first(table, term, analysis, words)
    if slopes := [term for term in mains if term not in factors][:_SPELLED_OUT]:
        linked = any(model.formulas.sharing_a_column(term.label) for term in slopes)
        key = "coefficients" if linked or fit.coefficients.ratio is None else "ratios"
        yield _estimates(key, fit.coefficients, slopes, analysis, words)
    yield _outweighed(analysis, words)
    if explained := fit.explained:
        key = "estimates.explained_fixed" if model.formulas.random else "estimates.explained"
        yield words(key, model=estimating_model(analysis, words), share=share(np.ravel(explained), words))


def _outweighed(analysis: Models, words: Words) -> Text:
    """All slopes share one g. A very strong one widens the prior of the rest, which counts against them."""
    model = analysis.model
    if not (model.effects and len(model.effects.term) > 1 and (sizes := model.fit().effect_sizes)):
        return ""
    clear, numeric = sizes.term[sizes.p_value < _CLEAR], set(model.formulas.numeric)
    opposed = model.effects.term[sides(model.effects.log_bf_matched, analysis.scale) < 0]
    terms = [title(term, analysis) for term in opposed if term in clear and numeric & set(term.variables)]
    return words("estimates.outweighed", terms=tuple(terms), bound=_CLEAR) if terms else ""


def supported(analysis: Models) -> list[Term]:
    """The tested terms that the data support, the best first."""
    model = analysis.model
    if (effects := model.effects) is None:
        settled = sides(analysis.leaders[2], analysis.scale)[0]
        return [
            term
            for term in model.tested
            if term in model.fit().terms.values() and (settled or not term.variables[1:])
        ]
    ranked = np.argsort(-effects.log_bf_matched, kind="stable")
    return list(effects.term[ranked[sides(effects.log_bf_matched[ranked], analysis.scale) > 0]])


def leading_interaction(analysis: Models) -> Term | None:
    """The best-supported one that is not part of another that is supported."""
    found = [term for term in supported(analysis) if term.variables[1:]]
    return next(
        (one for one in found if not any(set(one.variables) < set(other.variables) for other in found)), None
    )


def _is_shown(interaction: Term, analysis: Models) -> bool:
    """Whether the evidence is for the interaction itself, not for a main effect that came with it."""
    if interaction.indicators:
        return False
    if analysis.model.effects:
        return True
    fit, log_bf = analysis.model.fit(), analysis.log_bf.matrix[0]
    without = fit.model & np.array([term != interaction for term in fit.design.terms])
    rivals = (fit.batch.coded.members == without).all(axis=1)
    return bool((sides(log_bf[best_first(analysis, 1)] - log_bf[rivals], analysis.scale) > 0).any())


def share(found: Floats, words: Words) -> Text:
    """A share of variance with the two ends of its interval."""
    estimate, lower, upper = found.tolist()
    if np.isnan(estimate):
        return words.value(None)
    middle, low, high = (
        words.numbers.fixed(value, 2 if upper > 0.1 else 3) for value in (estimate, lower, upper)
    )
    return [middle, " ", words("estimate.interval", lower=low, upper=high)]


def within(table: Differences, line: int, analysis: Models, words: Words) -> Text:
    """Where a simple effect holds the other variables of its interaction: "dose = 0.5"."""
    assert table.of is not None and table.within is not None
    predictors = analysis.model.formulas.predictors
    others = [name for name in table.term[line].variables if name != table.of[line].label]
    others.sort(key=lambda name: predictors[name].kind == "numeric")
    places: list[Text] = []
    for name, place in zip(others, table.within[line], strict=True):
        numeric = predictors[name].kind == "numeric"
        value = words(f"at.{int(AT_SDS[place]) + 1}") if numeric else words.value(place)
        places.append([predictors[name].title, "\u00a0=\u00a0", value])
    return words.series(places)


def _interaction(term: Term, table: Differences, analysis: Models, words: Words) -> Text:
    assert table.of is not None
    lines = np.flatnonzero((table.term == term) & np.isfinite(table.difference))
    of, first = table.of[table.term == term][0], table.first[table.term == term][0]
    others = tuple(analysis.model.formulas.title([name]) for name in term.variables if name != of.label)
    if not len(lines) or of.label in analysis.model.fit().nests:
        return ""
    claim = "interaction.shown" if _is_shown(term, analysis) else "interaction.allowed"
    pairs = list(zip(table.first[lines], table.second[lines], strict=True))
    # Of several pairs of levels, the one whose difference changes most.
    pair = max(
        dict.fromkeys(pairs), key=lambda one: np.ptp(table.difference[lines[[one == p for p in pairs]]])
    )
    lines = lines[[pair == each for each in pairs]]
    formulas, kind = analysis.model.formulas, "difference" if table.ratio is None else "ratio"
    if first is None:
        per_unit = kind == "ratio" and not (
            formulas.response.has_residual or formulas.sharing_a_column(of.label)
        )
        kind = "unit_ratio" if per_unit else "slope"
    as_ratios = kind != "slope"
    if len(lines) > _SPELLED_OUT:
        lines, kind = lines[table.difference[lines].argsort()[[0, -1]]], f"{kind}_range"
    values = _written(table, lines, words, as_ratios)
    items = [
        words("interaction.item", value=value, within=within(table, line, analysis, words))
        for line, value in zip(lines.tolist(), values, strict=True)
    ]
    return joined(
        [
            words(claim, of=title(of, analysis), others=others),
            words(
                f"interaction.{kind}",
                model=estimating_model(analysis, words),
                items=words.listing(items),
                **_pair(*pair, words),
            ),
            words("interaction.chosen", count=count) if (count := len(set(pairs))) > 1 else "",
        ]
    )


def _pair(first: str | None, second: str | None, words: Words) -> dict[str, Text]:
    """Levels that are numbers go in quotes, lest "the ratio of 2 to 1" be read as arithmetic."""
    return {
        key: words("estimates.quoted", level=level) if level and _is_number(level) else words.value(level)
        for key, level in (("first", first), ("second", second))
    }


def _difference(table: Differences, line: int, term: str, words: Words) -> Text:
    lines, deltas = np.array([line]), Estimate(table.delta, table.delta_lower, table.delta_upper)
    return words.fitting(
        "estimates.ratio",
        "estimates.difference",
        term=term,
        **_pair(table.first[line], table.second[line], words),
        difference=_written(table, lines, words, as_ratios=False)[0],
        delta=estimates.intervals(deltas, words, lines)[0],
        ratio=ratios_of(table) and _written(table, lines, words)[0],
    )


def _against_first(table: Differences, term: Term, analysis: Models, words: Words) -> Text:
    """The ratio of each level to the first, which is how a trial reports its arms."""
    baseline = table.second[table.term == term][0]
    lines = np.flatnonzero((table.term == term) & (table.second == baseline))
    if table.ratio is None or len(lines) > _SPELLED_OUT:
        return ""
    items = [
        words("estimates.each", name=_level(name, term, analysis, words), value=value)
        for name, value in zip(table.first[lines], _written(table, lines, words), strict=True)
    ]
    told = {"term": title(term, analysis), "baseline": baseline, "items": words.listing(items)}
    return words("estimates.against_first", **told)


def _estimates(key: str, table: Estimated, terms: list[Term], analysis: Models, words: Words) -> Text:
    lines = np.concatenate([np.flatnonzero(table.term == term) for term in terms])
    if len(lines) > _SPELLED_OUT:
        lines, key = lines[table.estimate[lines].argsort()[[0, -1]]], "range"
    items = [
        words(
            "estimates.each", name=_level(table.level[line], table.term[line], analysis, words), value=value
        )
        for line, value in zip(lines, _written(table, lines, words, key == "ratios"), strict=True)
    ]
    return words(
        f"estimates.{key}",
        count=len(items),
        model=estimating_model(analysis, words),
        term=title(terms[0], analysis),
        items=words.listing(items),
    )


def _level(level: str | None, term: Term, analysis: Models, words: Words) -> Text:
    """A slope goes by its term. A level that is a number needs its factor's name: "dose = 0.5"."""
    if not level:
        return title(term, analysis)
    shown = words.value(level)
    return evidence.equals(title(term, analysis), shown) if _is_number(level) else shown


def _is_number(level: str) -> bool:
    return level.lstrip("-").replace(".", "").isdigit()


def _written(table: Estimated | Differences, lines: Ints, words: Words, as_ratios: bool = True) -> list[Text]:
    """These lines' estimates with their intervals: as ratios, if they are wanted and the table has them."""
    if as_ratios and (ratios := ratios_of(table)):
        return estimates.intervals(ratios, words, lines, ratios=True)
    middle = table.estimate if isinstance(table, Estimated) else table.difference
    return estimates.intervals(Estimate(middle, table.lower, table.upper), words, lines)
