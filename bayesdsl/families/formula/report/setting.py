"""The sentences on a formula's sample and terms, for any test that rests on one."""

from collections.abc import Iterator

from bayesdsl.families.formula import notes
from bayesdsl.families.formula.batches import Batches
from bayesdsl.families.formula.coding import Cells
from bayesdsl.families.formula.formulas import Formulas, Names
from bayesdsl.families.formula.report import generalised
from bayesdsl.report import sample
from bayesdsl.report.document import Text
from bayesdsl.report.wording import Words
from bayesdsl.results.analysis import Analysis


def sentences(batches: Batches, analysis: Analysis, words: Words) -> Iterator[Text]:
    formulas = batches.formulas
    cells = Cells(batches.samples[0].variables, batches.samples[0].trials)
    # A random factor is counted in the smallest group that holds it: its levels may recur in each nest.
    groups = [group for formula in formulas.each for group in formula.groups]
    smallest = (min((group for group in groups if name in group), key=len) for name in formulas.random)
    units = [_units(formulas, group, cells.count(group), words) for group in dict.fromkeys(smallest)]
    if all(each is batches.samples[0] for each in batches.samples):  # as several contrasts or scales have
        yield sample.stated(analysis, words, "sample.units", units=words.listing(units) or None)
    if not formulas.response.has_residual:
        yield from generalised.sentences(batches, words)
    first, added = formulas.each[0], notes.slopes(batches) if formulas.adds_slopes else []
    if formulas.kept:
        yield words("constant", terms=tuple(map(formulas.title, formulas.kept)))
    if len(formulas.each) == 1:
        present = {term.variables for batch in batches for term in batch.coded.terms}
        if random := [names for names in first.random if names in present]:
            yield words("random", terms=tuple(map(formulas.title, random)))
    if added:
        yield words("added_slopes", count=len(added), terms=tuple(map(formulas.title, added)))
    if (numeric := formulas.numeric) and not formulas.is_regression:
        yield words("slopes", count=len(numeric), names=tuple(formulas.title([name]) for name in numeric))


def _units(formulas: Formulas, group: Names, count: int, words: Words) -> Text:
    """Such as "92 subjects", for a column whose name says what it counts, as `Subject` and `id` do."""
    word = formulas.title(group[-1:]).casefold().rstrip("s").removesuffix("id").rstrip("_. ")
    noun = next((key for key, names in _NOUNS.items() if word in (key, *names)), "unnamed")
    return words(f"units.{noun}", count=count, unit=formulas.title(group))


_NOUNS = {
    "subject": ("", "subj", "sub", "denek"),
    "participant": ("pp", "ppt", "katılımcı", "katilimci"),
    "patient": ("hasta",),
    "item": ("madde",),
    "school": ("okul",),
    "block": ("blok",),
    "site": ("merkez",),
}
