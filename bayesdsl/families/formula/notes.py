"""What a reader should know about a formula's terms and data."""

import re
from collections.abc import Iterator
from itertools import combinations, compress, islice

import numpy as np

from bayesdsl.evaluators.estimability import Shortfall
from bayesdsl.evaluators.linear.design import Design, Factor, Term
from bayesdsl.evaluators.marginal_means import numeric_variables
from bayesdsl.evaluators.uneven_spread import Aspherical, uneven_spread
from bayesdsl.families import normality
from bayesdsl.families.formula import RSCALE_RANDOM
from bayesdsl.families.formula.batches import Batches
from bayesdsl.families.formula.formulas import Formulas, Names
from bayesdsl.families.formula.generalised import Counts, Outcomes
from bayesdsl.families.formula.response import Gaussian
from bayesdsl.interpreter.subjects import names_subjects
from bayesdsl.interpreter.variables import typeable
from bayesdsl.results.assumptions import REJECTING_LOG_BF, Assumption
from bayesdsl.results.records import Fact, Note
from bayesdsl.syntax import tree

FEW_VALUES = 5  # a numeric column with no more than these may well be meant as a factor
MOST_CODES = 10  # and so may one whose values are 1, 2, 3 and so on, up to this
_NAMED_AS_A_LOG = re.compile("log|ln|off", re.IGNORECASE)


def notes(batches: Batches) -> Iterator[Note]:
    formulas = batches.formulas
    yield from formulas.notes
    yield from _mistaken_response(batches)
    yield from [batches.misfit] if batches.misfit else ()
    yield from islice(_uneven_spread(batches), 1)
    yield from _few_values(batches)
    for name in filter(names_subjects, formulas.numeric):
        yield Note("numeric_subjects", {"name": name, "term": f"(1 | {name})"}, warning=True)
    if linked := tuple(filter(formulas.sharing_a_column, formulas.numeric)):
        yield Note("shared_column", {"names": linked})
    for name in formulas.random if formulas.response.has_residual else ():
        factors = ((sample.variables[name], sample.trials) for sample in batches.samples)
        if all(isinstance(factor, Factor) and len(factor.levels) == rows for factor, rows in factors):
            yield Note("never_repeated", {"name": name}, warning=True)  # as in wide data
    if not formulas.adds_slopes and (lacking := slopes(batches)):
        facts: dict[str, Fact] = {
            "terms": tuple(map(formulas.title, lacking)),
            "advice": as_written(formulas, lacking[0]),
        }
        yield Note("lacking_slopes", {"count": len(lacking), **facts}, warning=True)
    yield from _assumption(batches)
    yield from _shortfalls(batches)
    for names in dict.fromkeys(names for batch in batches for names in batch.coded.residual):
        if all(names in batch.coded.residual for batch in batches):
            yield Note("residual_stratum", {"term": ":".join(names)})
    for term in batches[0].coded.terms:
        if term.indicators and formulas.scale(term.variables) is not RSCALE_RANDOM:
            yield Note("nested", {"term": term.label, "factors": tuple(sorted(term.indicators))})


def slopes(batches: Batches) -> list[Names]:
    """The random slopes that some sample needs beyond those written."""
    return list(dict.fromkeys(names for batch in batches for names in batch.coded.slopes))


def as_written(formulas: Formulas, slope: Names) -> str:
    """A random slope in a spec: `(a | id)`."""
    groups = (group for formula in formulas.each for group in formula.groups)
    group = max((each for each in groups if slope[-len(each) :] == each), key=len)
    return f"({_typed(formulas, slope[: -len(group)])} | {_typed(formulas, group)})"


def same_span(batches: Batches, names: tuple[str, ...]) -> Iterator[Note]:
    """Formulas such as `a + a:b` and `a * b` can fit the very same means, so only their priors differ."""
    formulas, coded = batches.formulas, batches[0].coded
    models = [list(compress(coded.terms, held)) for held in coded.members]
    spans = [{part for term in model for part in _spanned(term)} for model in models]
    for first, second in combinations(range(len(models)), 2):
        if spans[first] != spans[second]:
            continue
        facts: dict[str, Fact] = {"first": names[first], "second": names[second]}
        one, other = ({frozenset(term.variables) for term in models[at]} for at in (first, second))
        mains = [name for term in one ^ other if len(term) == 1 for name in term]
        if len(mains) != 1 or (predictor := formulas.predictors[mains[0]]).kind == "identifier":
            yield Note("same_span", facts, warning=True)
            continue
        name = _typed(formulas, (mains[0],))
        levels = [typeable(level) if not level.isdigit() else level for level in predictor.levels[:2]]
        contrast = (
            " - ".join(f"mu[{typeable(predictor.title)} = {level}]" for level in levels) or f"b[{name}]"
        )
        advice = f"contrast = {contrast}; H0: delta = 0 vs H1: delta != 0"
        key = "same_span_factor" if predictor.levels[2:] else "same_span_tested"  # one pair is not the factor
        yield Note(key, {**facts, "term": predictor.title, "advice": advice}, warning=True)


def _spanned(term: Term) -> Iterator[frozenset[str]]:
    """Indicators of a factor span its contrasts and the term without it."""
    for size in range(len(term.indicators) + 1):
        for dropped in combinations(term.indicators, size):
            if rest := frozenset(term.variables) - set(dropped):
                yield rest


def _typed(formulas: Formulas, names: Names) -> str:
    nodes = [formulas.predictors[name].variable.node for name in names]
    return ":".join(
        typeable(node.text) if isinstance(node, tree.Name) else name
        for name, node in zip(names, nodes, strict=True)
    )


def _mistaken_response(batches: Batches) -> Iterator[Note]:
    """Two slips that give a plausible answer to another question."""
    response = batches.formulas.response
    if isinstance(response, Counts):
        for name in (node.text for node in response.offsets if isinstance(node, tree.Name)):
            offsets = (each.offset for each in batches.samples if isinstance(each, Outcomes))
            if not _NAMED_AS_A_LOG.search(name) and all(offset.min() > 0 for offset in offsets):
                facts: dict[str, Fact] = {"name": name, "advice": f"offset(log({typeable(name)}))"}
                yield Note("unlogged_offset", facts, warning=True)
    if isinstance(response, Gaussian) and len(response.nodes) == 2 and not response.stated:
        values = np.concatenate([each.response for each in batches.samples])
        first, second = (set(tree.words(node)) for node in response.nodes)
        likely = first < second or bool(values.min() == 0)  # as in `cbind(y, n - y)`
        if values.min() >= 0 and (values == values.round()).all():
            yield Note("two_counts", warning=likely)


def _assumption(batches: Batches) -> Iterator[Note]:
    response, log_bf = batches.formulas.response, np.empty(len(batches.rows))
    for batch, doubts in batches.each(lambda batch, _: batch.doubts):
        log_bf[batch.rows] = doubts[:, None]
    if response.assumed is False and response.has_residual and batches.formulas.factors:
        yield Note(f"without_{response.assumption}")
    elif not np.isnan(log_bf).all():
        yield Assumption.checked(
            response.assumption, bool(response.assumed), log_bf > REJECTING_LOG_BF, log_bf=log_bf
        )


def _uneven_spread(batches: Batches) -> Iterator[Note]:
    """Where the response's shape is the cause, its own note gives the better advice."""
    formulas = batches.formulas
    if not formulas.response.has_residual or (batches.misfit and batches.misfit.warning):
        return
    tested = {name for formula in formulas.each for names in formula.tested for name in names}
    for sample in dict.fromkeys(batches.samples[: normality.MOST_RESPONSES]):
        design = Design(sample.response, sample.variables, ())
        for found in uneven_spread(design, tested) if sample.weights is None else ():
            name, unit, size = found
            facts: dict[str, Fact] = {"name": formulas.title([name]), "unit": unit and formulas.title([unit])}
            if isinstance(found, Aspherical):
                yield Note("aspherical", {**facts, "epsilon": round(size, 2)}, warning=True)
            elif not (unit and batches.relaxed):
                key = "uneven_subjects" if unit else "uneven_rows"
                yield Note(key, {**facts, "times": round(size**0.5, 1)}, warning=True)


def _shortfalls(batches: Batches) -> Iterator[Note]:
    worst = dict[Names, Shortfall]()
    for batch in batches:
        for place, shortfall in batch.shortfalls.items():
            names = batch.coded.terms[place].variables
            worst[names] = min(shortfall, worst.get(names, shortfall))
    for names, (estimable, nominal, testable) in worst.items():
        facts: dict[str, Fact] = {
            "term": batches.formulas.title(names),
            "estimable": estimable,
            "nominal": nominal,
        }
        yield Note("partly_estimable" if testable else "inestimable", facts, warning=not testable)


def _few_values(batches: Batches) -> Iterator[Note]:
    batch = max(batches, key=lambda batch: batch.samples[0].size)
    most = min(MOST_CODES, batch.samples[0].size // 2)
    few = {}
    for name, values in numeric_variables(batch.design).items():
        node = batches.formulas.predictors[name].variable.node
        # The first rows settle it for most columns, without sorting them.
        if (
            isinstance(node, tree.Name)
            and not names_subjects(name)
            and len(set(values[:50].tolist())) <= most
        ):
            distinct = np.unique(values)
            if len(distinct) <= FEW_VALUES or (distinct == np.arange(len(distinct)) + 1).all():
                few[name] = distinct
    # A covariate with two values, such as sex, adjusts alike as a number and as a factor.
    fewest = {name: 3 if (name,) in batches.formulas.kept else 1 for name in few}
    if few := {name: values for name, values in few.items() if fewest[name] <= len(values) <= most}:
        name, values = next(iter(few.items()))
        facts: dict[str, Fact] = {
            "names": tuple(few),
            "values": tuple(values.tolist()),
            "advice": f"factor({typeable(name.strip('`'))})",
        }
        yield Note("few_values", {"count": len(few), **facts}, warning=True)


def facts(batches: Batches) -> dict[str, Fact]:
    """What JSON and the wording know of any test that rests on a formula."""
    formulas, outcomes = batches.formulas, list(batches.formulas.response.outcomes)
    factors, numeric, random = formulas.factors, formulas.numeric, formulas.random
    design = "mixed" if random else "ancova" if factors and numeric else "anova" if factors else "regression"
    first = batches.samples[0].variables[random[0]] if random and len(batches.samples) == 1 else None
    return {
        "design": design,
        "response": outcomes[0] if len(outcomes) == 1 else None,
        "factors": factors,
        "numeric": numeric,
        "random": random,
        "units": len(first.levels) if isinstance(first, Factor) else None,
        **formulas.response.facts,
        "added_slopes": tuple(":".join(names) for names in slopes(batches) if formulas.adds_slopes),
    }
