"""The formulas of a test as they are checked: their variables, and which terms are tested, kept or random."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from bayesdsl.errors import SpecError
from bayesdsl.families.formula import KEEP, RSCALE_RANDOM, SLOPES
from bayesdsl.families.formula.distribution import read_response, without_offsets
from bayesdsl.families.formula.response import Response
from bayesdsl.families.scales import RSCALE_FIXED, RSCALE_NUMERIC
from bayesdsl.interpreter.checker import Checker
from bayesdsl.interpreter.expansion import expanded, idle_powers
from bayesdsl.interpreter.schema import Kind
from bayesdsl.interpreter.settings import Swept
from bayesdsl.interpreter.terms import Terms
from bayesdsl.interpreter.values import items, numbers
from bayesdsl.interpreter.variables import Variable, spelling
from bayesdsl.results.records import Note
from bayesdsl.syntax import tree

Names: TypeAlias = tuple[str, ...]
"""A term, by the names of its variables."""


class Predictor(NamedTuple):
    variable: Variable
    kind: Kind  # "numeric", "factor", or "identifier" for a random factor
    levels: tuple[str, ...] = ()  # of a fixed factor, in the whole table
    ordered: bool = False

    @property
    def title(self) -> str:
        """As a paper prints it: `factor(dose)` is "dose"."""
        bare = self.variable.bare
        if isinstance(bare.node, tree.Name):
            return bare.node.text
        return self.variable.name


class Formula(NamedTuple):
    """The terms of one formula. Those in `kept` and `random` are in each of its submodels."""

    tested: tuple[Names, ...]
    kept: tuple[Names, ...]
    random: tuple[Names, ...]
    groups: tuple[Names, ...]  # what stands after each bar, or in Error()
    strata: frozenset[Names]  # the random terms that come from Error()


@dataclass(frozen=True)
class Formulas:
    """One formula, or several that are named as hypotheses. All are read over the same rows."""

    response: Response
    predictors: Mapping[str, Predictor]
    each: tuple[Formula, ...]
    written: str  # the first of them
    kept: tuple[Names, ...]  # its terms that `keep` names, even where no term is tested
    adds_slopes: bool
    notes: tuple[Note, ...]

    @property
    def factors(self) -> Names:
        return self._of_kind("factor")

    @property
    def numeric(self) -> Names:
        return self._of_kind("numeric")

    @property
    def random(self) -> Names:
        return self._of_kind("identifier")

    @property
    def is_regression(self) -> bool:
        return not (self.factors or self.random)

    def scale(self, term: Names) -> Swept:
        """The setting that holds the term's prior scale."""
        kinds = {self.predictors[name].kind for name in term}
        if "identifier" in kinds:
            return RSCALE_RANDOM
        return RSCALE_NUMERIC if "numeric" in kinds else RSCALE_FIXED

    @property
    def scales(self) -> tuple[Swept, ...]:
        """The settings of the prior scales that some term uses."""
        used = {self.scale(term) for one in self.each for term in (*one.tested, *one.kept, *one.random)}
        return tuple(scale for scale in (RSCALE_FIXED, RSCALE_RANDOM, RSCALE_NUMERIC) if scale in used)

    def title(self, term: Iterable[str]) -> str:
        return "\u00a0×\u00a0".join(self.predictors[name].title for name in term)

    def sharing_a_column(self, name: str) -> Names:
        """The other numeric variables that move with this one, as `I(x^2)` does with `x`."""
        return tuple(
            each for each in self.numeric if each != name and self.columns(each) & self.columns(name)
        )

    def columns(self, name: str) -> set[str]:
        return set(tree.words(self.predictors[name].variable.node))

    def moved(self, given: Mapping[str, float]) -> dict[str, float]:
        """Where these values of columns or variables put the numeric variables; NaN if they do not say."""
        touched = set(given).union(*(self.columns(name) for name in given if name in self.predictors))

        def value(name: str) -> float:
            node = self.predictors[name].variable.node
            return float(numbers(node, lambda column: np.array([given.get(column.text, np.nan)]))[0])

        return {
            name: given[name] if name in given else value(name)
            for name in self.numeric
            if touched & self.columns(name)
        }

    def _of_kind(self, kind: Kind) -> Names:
        return tuple(name for name, predictor in self.predictors.items() if predictor.kind == kind)


def read_formulas(
    checker: Checker,
    left: tree.Node,
    rights: Sequence[tree.Node],
    factors: Sequence[tree.Node] = (),
    untested: bool = False,
    normal: bool = False,
) -> Formulas:
    """Takes the data, `keep`, `slopes` and the prior scales. Variables among `factors` are read as such.

    Where the terms themselves are `untested`, as in a test of means, kept ones are like any other. A test
    that needs a `normal` response takes no `family`.
    """
    for scale in (RSCALE_FIXED, RSCALE_RANDOM, RSCALE_NUMERIC):  # faults to list with those of the columns
        if (node := checker.written.node(scale)) and checker.written.owns(scale):
            with checker.gathering():
                checker.names_cases(node) or scale.read(node)
    written = [*rights, *_kept(checker)]
    terms, offsets = without_offsets(expanded(checker, left, written), len(rights))
    checker.weights()
    keep = terms[-1] if len(written) > len(rights) else Terms((), ())
    response = read_response(checker, left, terms, offsets, normal)
    predictors, grouping = _predictors(checker, terms, factors)
    checker.require_no_faults()
    each = tuple(_formula(one, keep, predictors, grouping) for one in terms[: len(rights)])
    _require_margins(each, predictors)
    kept = each[0].kept
    if untested:
        each = tuple(
            one._replace(tested=tuple(sorted(one.kept + one.tested, key=len)), kept=()) for one in each
        )
    formulas = Formulas(
        response,
        predictors,
        each,
        f"{spelling(left)} ~ {spelling(rights[0])}",
        kept,
        False,
        tuple(idle_powers(*written)),
    )
    for scale in formulas.scales:
        if scale.default is not None or checker.given(scale):
            checker.sweep(scale)
    if any(one.random for one in each):
        # Named formulas stay as they are written, so they take `slopes = FALSE` only.
        if checker.get(SLOPES) and len(each) > 1 and checker.written.owns(SLOPES):
            cause = "formulas that are named as hypotheses get no slopes but those written in them"
            raise SpecError(cause, checker.written.place(SLOPES), "write them as in `(a | id)`")
        return replace(formulas, adds_slopes=checker.get(SLOPES) and len(each) == 1)
    if checker.written.value(SLOPES) is False:
        checker.get(SLOPES)
    return formulas


def _kept(checker: Checker) -> list[tree.Node]:
    node = checker.get(KEEP)
    if isinstance(node, tree.Formula):
        if node.left is not None:
            raise SpecError("`keep` takes no response", node.left.span, "write `keep = ~ age + sex`")
        node = node.right
    if node and len(terms := items(node)) > 1:  # as a list from Python is
        return [tree.Chain(node.span, terms, ("+",) * (len(terms) - 1))]
    return [*items(node)] if node else []


def _predictors(
    checker: Checker, formulas: Sequence[Terms], factors: Sequence[tree.Node]
) -> tuple[dict[str, Predictor], dict[Variable, str]]:
    """Every variable by its name, and the name that each grouping column goes by."""
    random = [term for formula in formulas for term in formula.random]
    predictors = {}
    for each in _variables([*(t for f in formulas for t in f.fixed), *(term.slope for term in random)]):
        grouped = any(node.span == each.node.span for node in factors)
        levels = checker.variable(each.node, "factor" if grouped else "either")
        ordered = bool(levels) and checker.data.table.factor(checker.data.header(each.bare.node)).ordered
        predictors[each.name] = Predictor(
            each, "numeric" if levels is None else "factor", levels or (), ordered
        )
    # A grouping column is always a factor: the fixed one if there is one (V in block/V), else random.
    fixed = {each.variable.bare: name for name, each in predictors.items() if each.kind == "factor"}
    numeric = [name for name, each in predictors.items() if each.kind == "numeric"]
    grouping = {}
    for variable in _variables(term.group for term in random):
        checker.variable(variable.node, "identifier")
        bare = variable.bare
        name = fixed.get(bare) or (f"factor({bare.name})" if bare.name in numeric else bare.name)
        grouping[variable] = name
        predictors.setdefault(name, Predictor(variable, "identifier"))
    return predictors, grouping


def _formula(
    formula: Terms, keep: Terms, predictors: Mapping[str, Predictor], grouping: Mapping[Variable, str]
) -> Formula:
    """A term that a kept one contains is kept too, as marginality demands."""
    written = {frozenset(term): term for term in (*keep.fixed, *formula.fixed)}
    tested, kept = list[Names](), list[Names]()
    for term in sorted(written.values(), key=len):
        stays = any(set(term) <= set(other) for other in keep.fixed)
        (kept if stays else tested).append(tuple(each.name for each in term))
    random, groups, strata = dict[frozenset[str], Names](), list[Names](), set[Names]()
    for one in keep.random + formula.random:
        group = tuple(dict.fromkeys(grouping[variable] for variable in one.group))
        if not any(predictors[name].kind == "identifier" for name in group):
            raise SpecError(
                f"`{':'.join(group)}` is a fixed factor of this test, so it cannot be a random one too",
                one.group[0].node.span,
                "keep it in one of the two places",
            )
        names = tuple(dict.fromkeys([*(variable.name for variable in one.slope), *group]))
        random[frozenset(names)] = names
        groups.append(group)
        strata |= {names} if one.stratum else set()
    return Formula(
        tuple(tested), tuple(kept), tuple(random.values()), tuple(dict.fromkeys(groups)), frozenset(strata)
    )


def _require_margins(each: Sequence[Formula], predictors: Mapping[str, Predictor]) -> None:
    """Centring `x` in `x:g` gives the model that R fits only if `g` is there to take up the shift."""
    terms = [term for one in each for term in (*one.tested, *one.kept, *one.random)]
    numeric = {name for name, predictor in predictors.items() if predictor.kind == "numeric"}
    random = {name for name, predictor in predictors.items() if predictor.kind == "identifier"}
    for term in terms:
        for name in filter(numeric.__contains__, term if term[1:] else ()):
            # Other random slopes may lack their margins, as long as the groups differ at the centre.
            group = set(term) & random
            node, rest = predictors[name].variable.node, group or set(term) - {name}
            if tree.is_call(node, "scale") or any(
                rest <= set(other) and not (set(other) - rest) & (numeric | random) for other in terms
            ):
                continue
            margin = ":".join(each for each in term if each in rest)
            lacking = f"(1 | {margin})" if group else margin
            product = "" if group else "; for a plain product, make the column with `mutate()`"
            raise SpecError(
                f"without `{lacking}`, the meaning of `{':'.join(term)}` depends on where `{name}` is 0, "
                "and numeric variables are centred",
                node.span,
                f"add `{lacking}`{product}",
            )


def _variables(terms: Iterable[Sequence[Variable]]) -> list[Variable]:
    return list({variable: None for term in terms for variable in term})
