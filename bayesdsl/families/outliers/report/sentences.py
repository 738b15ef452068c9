"""The paragraph that answers an outlier analysis: what must be said first, the method, then the rows."""

from collections.abc import Iterator

import numpy as np

from bayesdsl.arrays import Ints
from bayesdsl.families.outliers import summaries
from bayesdsl.families.outliers.model import SUSPECT_BF, Reading
from bayesdsl.families.outliers.report.naming import Screened, label, listed, read_as, value_and_expected
from bayesdsl.report import evidence
from bayesdsl.report.document import Strong, Text, joined
from bayesdsl.report.wording import Words

_NAMED = 6  # columns, beyond which they are counted
_EXPLAINED = 3  # unusual values of the most unusual row


def summary(analysis: Screened, words: Words) -> Text:
    model, facts = analysis.model, analysis.facts
    if model.samples.sweeps > 1:
        return joined([*_populations(analysis, words), *_method(analysis, words), words("swept", **facts)])
    if model.by_the_paper:
        return joined([*_as_published(analysis, words)])
    if model.misfits.all():
        share = np.mean(model.reading == Reading.outlier).item()
        opening = Strong(words("misfit.whole")), words("misfit.why", share=share)
        return joined(
            [*opening, *_populations(analysis, words), *_method(analysis, words), *_furthest(analysis, words)]
        )
    return joined([*_populations(analysis, words), *_method(analysis, words), *_findings(analysis, words)])


def steps(analysis: Screened, words: Words) -> Text:
    """What this analysis adds to the published model, for a methods section. Nothing if it adds nothing."""
    model, models = analysis.model, analysis.model.fitted.models
    taken = {
        "conjugate": model.settings.prior is not None,
        "own": model.settings.unmasking,
        "groups": model.settings.adaptive,
        "powers": models.powers.used.any(),
        "unmasking": model.settings.unmasking and not models.shrinkage.all(),
        "shrinkage": models.shrinkage.any(),
        "gaps": model.settings.adaptive and model.gaps.any(),
        "added": model.samples.reference or (model.gaps.any() and not model.settings.adaptive),
    }
    return joined([words(f"steps.{step}") for step, used in taken.items() if used])


def _about(key: str, rows: Ints, analysis: Screened, words: Words) -> Text:
    """A sentence that counts these rows and names them."""
    return words(key, count=len(rows), rows=listed(analysis, rows, words))


def _as_published(analysis: Screened, words: Words) -> Iterator[Text]:
    """Ekiz's own rule comes first. Then it is set beside the stricter one of `decision` and the tables."""
    passing = np.flatnonzero(analysis.log_bf["outlier"] > np.log(SUSPECT_BF))
    outliers = read_as(analysis, Reading.outlier)
    yield Strong(_about("paper.rows" if len(passing) else "paper.none", passing, analysis, words))
    yield from _method(analysis, words)
    yield from _furthest(analysis, words)
    if len(outliers) and not np.array_equal(outliers, passing):
        yield _about("paper.some", outliers, analysis, words)
    elif len(passing) > len(outliers):
        yield words("paper.lenient", count=len(passing))
    yield words("aside.never")


def _populations(analysis: Screened, words: Words) -> Iterator[Text]:
    model = analysis.model
    if len(model.samples) == 1 and model.populations[0] > 1:
        sizes = tuple(model.population_table()["n"].tolist())
        column = model.target.names[summaries.separating_column(model.fitted)]
        key = "populations.reference" if model.samples.reference else "populations.found"
        yield Strong(words(key, count=len(sizes), sizes=sizes))
        yield words("populations.each", column=column)
    elif parted := np.count_nonzero(model.populations > 1):
        yield Strong(words("populations.some", count=int(parted), total=len(model.samples)))


def _method(analysis: Screened, words: Words) -> Iterator[Text]:
    model, facts = analysis.model, analysis.facts
    samples, sweeps = model.samples, model.samples.sweeps
    yield _screened(analysis, words)
    if samples.reference:
        yield words("reference", count=int(samples.sizes.sum()) // sweeps)
    if samples.grouping:
        yield words("grouped", **facts, count=samples.groups)
    unscreened = model.reading == Reading.unscreened
    if count := int(np.count_nonzero((model.gaps > 0) & ~unscreened)) // sweeps:
        yield words("gappy", count=count)
    if count := int(np.count_nonzero(unscreened)) // sweeps:
        yield words("unscreened", count=count)
    if (skew := model.skew) and model.settings.transform:
        yield words("skewed", count=len(skew.columns), columns=_some(skew.columns, words), log_bf=skew.log_bf)
    if model.error_skew and model.settings.transform:
        yield words("skewed_errors", log_bf=model.error_skew)
    if model.settings.prior:
        yield evidence.priors(analysis, words)
    else:
        yield words("prior.shrinkage" if model.fitted.models.shrinkage.any() else "prior.reference")
    stem = "paper.bound" if model.by_the_paper else "bound"
    yield words.fitting(f"{stem}.both", "bound.p_none", f"{stem}.k", "bound.swept", **facts)
    yield words.fitting("named", **facts)
    yield words.fitting("simulated", **facts)


def _screened(analysis: Screened, words: Words) -> Text:
    model, target = analysis.model, analysis.model.target
    values = {**analysis.facts, "count": len(target.names), "columns": _some(target.names, words)}
    values["method"] = words("credit.default" if model.settings.unmasking else "credit.published")
    wide = target.terms is None and len(target.names) > _NAMED
    return words(
        "screened_wide" if wide else "screened_alone" if target.terms == () else "screened", **values
    )


def _some(columns: tuple[str, ...], words: Words) -> Text:
    return words.listing([*map(words.value, columns)], most=3 if len(columns) > _NAMED else _NAMED)


def _findings(analysis: Screened, words: Words) -> Iterator[Text]:
    model = analysis.model
    outliers, suspects = read_as(analysis, Reading.outlier), read_as(analysis, Reading.suspect)
    if model.misfits.any():
        yield Strong(words("misfit.some", count=int(model.misfits.sum()), total=len(model.misfits)))
        outliers, suspects = (
            rows[~model.misfits[model.fitted.sample[rows]]] for rows in (outliers, suspects)
        )
        yield words("misfit.others")
    yield Strong(_about("outliers" if len(outliers) else "no_outliers", outliers, analysis, words))
    yield from _furthest(analysis, words)
    if len(suspects):
        yield _about("suspects", suspects, analysis, words)
    if not model.settings.unmasking:
        yield words("aside.never")
    elif model.samples.reference:
        count = np.count_nonzero(~model.whole.kept & (model.samples.weights > 0))
        yield words("aside.reference", count=int(count)) if count else ""
    elif len(aside := np.flatnonzero(~model.fitted.kept)):
        key = "aside.outliers" if np.array_equal(aside, outliers) else "aside.rows"
        yield _about(key, aside, analysis, words)
    if (table := model.other_priors) and not model.misfits.any():
        others = table.p_none != model.samples.swept["p_none"][0]
        counts, chances = (
            words.listing([words.value(value) for value in values[others].tolist()], "or")
            for values in (table.n_outliers, table.p_none)
        )
        yield words(
            "robust.changes" if np.ptp(table.n_outliers) else "robust.same", counts=counts, chances=chances
        )


def _furthest(analysis: Screened, words: Words) -> Iterator[Text]:
    """The most unusual row. Its Bayes factor is graded only where the verdict agrees with the grade."""
    model = analysis.model
    odds = analysis.log_posterior["outlier"] - analysis.log_posterior["ordinary"]
    row = int(np.where(model.reading == Reading.unscreened, -np.inf, odds).argmax())
    if model.reading[row] == Reading.unscreened:
        return
    log_bf = analysis.log_bf["outlier"][row : row + 1]
    graded = model.reading[row] == Reading.outlier and log_bf[0] > 0 and not model.misfits.any()
    yield words(
        "furthest.graded" if graded and evidence.conclusive(log_bf, analysis.scale)[0] else "furthest.plain",
        row=label(analysis, row),
        probability=evidence.equals(
            words("symbol.probability"), words.numbers.log_probability(analysis.log_posterior["outlier"][row])
        ),
        bf=evidence.equals(words("symbol.bf"), words.numbers.bf(log_bf[0])),
        grade=words(f"grade.{analysis.scale.grade(log_bf)[0]}"),
        scale=words(f"scale.{analysis.scale.name}"),
    )
    if model.regression or model.reading[row] == Reading.ordinary:
        return
    cells, told = model.unusual, []
    for at in np.flatnonzero(cells.row == row).tolist():
        value, expected = value_and_expected(cells, at, words)
        column = model.target.names[cells.column[at]]
        told.append(words("furthest.cell", column=column, value=value, expected=expected))
    given = len(told) < len(model.columns) - model.gaps[row]
    yield words(
        "furthest.given" if given else "furthest.alone", cells=words.listing(told, most=_EXPLAINED + 1)
    )
