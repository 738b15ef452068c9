"""The studies that `meta()` pools: typed out, or columns of the data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesdsl.arrays import Array, Bools, Columns, Floats, Ints
from bayesdsl.data.columns import Factor, Numeric
from bayesdsl.errors import Span, SpecError
from bayesdsl.families.meta.evaluators.counts import Counts
from bayesdsl.families.meta.evaluators.studies import Estimates, TStatistics
from bayesdsl.families.parameter.likelihoods import sizes, two_means
from bayesdsl.interpreter import values
from bayesdsl.interpreter.domains import COUNT, POSITIVE, SIZE, Domain, whole_from
from bayesdsl.interpreter.family import Groups
from bayesdsl.interpreter.observations import Dataset, Variable
from bayesdsl.results.columns import words
from bayesdsl.syntax import tree

_EXTREME = Domain("from -1e50 to 1e50", -1e50, 1e50)
_SPREAD = replace(POSITIVE, phrase="greater than 0, and from 1e-50 to 1e50", low=1e-50, high=1e50)
_DOMAINS = {
    "estimate": _EXTREME,
    "se": _SPREAD,
    "variance": replace(POSITIVE, phrase="greater than 0, and from 1e-100 to 1e100", low=1e-100, high=1e100),
    "t": _EXTREME,
    "xbar1": _EXTREME,
    "xbar2": _EXTREME,
    "sd1": _SPREAD,
    "sd2": _SPREAD,
    "r": Domain("between -1 and 1, exclusive", -1, 1),
    "n": whole_from(2),
    "n1": SIZE,
    "n2": SIZE,
    "successes1": COUNT,
    "successes2": COUNT,
}


@dataclass(frozen=True)
class Studies:
    """The studies of one meta-analysis, in the order given."""

    given: Mapping[str, Floats]  # by the arguments of `meta()`
    names: Array
    moderators: Sequence[Numeric | Factor]
    in_units: bool  # whether a difference in means is pooled as it is, and not in SDs

    def __len__(self) -> int:
        return len(self.names)

    def take(self, chosen: Ints | Bools) -> "Studies":
        given = {name: column[chosen] for name, column in self.given.items()}
        moderators = [column.subset(chosen) for column in self.moderators]
        return Studies(given, self.names[chosen], moderators, self.in_units)

    @property
    def informative(self) -> Bools:
        """Which studies bear on an odds ratio: not those in which no one, or everyone, succeeded."""
        if "successes1" not in (given := self.given):
            return np.ones(len(self), bool)
        successes = given["successes1"] + given["successes2"]
        return (successes > 0) & (successes < given["n1"] + given["n2"])

    @cached_property
    def exact(self) -> Estimates | TStatistics | Counts:
        """The likelihood of the studies as they were reported. Counts and t need no normal approximation."""
        given = self.given
        if "t" in given:
            return TStatistics(given["t"], *sizes(given))
        if "xbar1" in given and self.in_units:
            errors = (given[f"sd{side}"] / np.sqrt(given[f"n{side}"]) for side in "12")
            return Estimates(given["xbar1"] - given["xbar2"], np.hypot(*errors))
        if "xbar1" in given:
            difference, se, _ = two_means(given)
            return TStatistics(difference / se, *sizes(given))
        if "successes1" in given:
            return Counts(given["successes1"], given["n1"], given["successes2"], given["n2"])
        if "r" in given:
            return Estimates(np.arctanh(given["r"]), 1 / np.sqrt(given["n"] - 3))
        return Estimates(given["estimate"], given["se"] if "se" in given else np.sqrt(given["variance"]))

    @property
    def form(self) -> str:
        """What that likelihood is of: "t" statistics, "counts" or normal "estimates"."""
        return {TStatistics: "t", Counts: "counts", Estimates: "estimates"}[type(self.exact)]

    @cached_property
    def estimates(self) -> Estimates:
        return self.exact.estimates()

    @property
    def has_empty_cells(self) -> bool:
        return isinstance(self.exact, Counts) and not self.exact.cells.all()

    def table(self) -> Columns:
        given = {name: x.astype(np.int64) if _DOMAINS[name].whole else x for name, x in self.given.items()}
        return {"study": self.names, **given, "estimate": self.estimates.y, "se": self.estimates.se}


@dataclass(frozen=True, kw_only=True)
class StudySets(Groups):
    each: Sequence[Studies]  # of every `by` group
    uninformative: int  # studies left out


@dataclass(frozen=True)
class Source:
    typed: Mapping[str, tree.Node]  # arguments of `meta()`
    columns: Mapping[str, tree.Node]
    names: tree.Node | None
    moderators: tuple[tree.Node, ...]
    in_units: bool
    span: Span

    def collect(self, data: Dataset) -> StudySets:
        given = {name: values.numbers(node) for name, node in self.typed.items()}
        count = max(map(len, given.values()), default=0)
        if not self.columns:
            names = [values.text(item) for item in values.items(self.names)] if self.names else None
            found = Studies(
                given, words(names or [str(place + 1) for place in range(count)]), (), self.in_units
            )
            return _grouped(self._checked(found, count, None), np.zeros(count, np.intp), 1, {})
        variables: list[Variable] = [(node, "numeric") for node in self.columns.values()]
        seen = data.observe([*variables, *((node, "either") for node in self.moderators)])
        given |= {name: seen.numbers(place) for place, name in enumerate(self.columns)}
        names = [str(row + 1) for row in seen.positions]
        if self.names:  # read apart, so that a study is not dropped for lack of a name
            column = data.table.factor(data.header(self.names))
            codes = column.narrow[seen.positions]
            names = [
                column.levels[code] if code >= 0 else row for code, row in zip(codes, names, strict=True)
            ]
        found = Studies(given, words(names), seen.columns[len(variables) :], self.in_units)
        found = self._checked(found, len(seen), lambda at: data.table.place(seen.positions[at]))
        return _grouped(found, seen.group, seen.groups, seen.labels)

    def _checked(self, studies: Studies, count: int, places: Callable[[int], str] | None) -> Studies:
        nodes = {**self.typed, **self.columns}

        def require(holds: Bools, cause: str, span: Span) -> None:
            if not holds.all():
                bad = int(holds.argmin())
                place = places(bad) if places else f"study {bad + 1}"
                raise SpecError(
                    f"{place}: {cause.format_map({name: column[bad] for name, column in given.items()})}",
                    span,
                )

        for name, column in studies.given.items():
            if name in self.typed and len(column) != 1 and (places or len(column) != count):
                cause = f"`{name}` has {len(column):,} values, but there are {count:,} studies"
                raise SpecError(
                    "give either columns or typed values, not some of each" if places else cause,
                    nodes[name].span,
                )
        if self.names and len(studies) != count:
            raise SpecError(
                f"`study` has {len(studies):,} names, but there are {count:,} studies", self.names.span
            )
        given = {name: np.broadcast_to(column, count) for name, column in studies.given.items()}
        for name, column in given.items():
            domain = whole_from(4) if name == "n" and "r" in given else _DOMAINS[name]
            require(
                domain.holds(column),
                f"`{name}` must be {domain.phrase}, not {{{name}:.15g}}",
                nodes[name].span,
            )
        if "n1" in given and "successes1" not in given:
            require(
                given["n1"] + given["n2"] >= 3, "two groups need at least 3 observations in all", self.span
            )
        for side in "12" if "successes1" in given else "":
            cause = f"`successes{side}` is {{successes{side}:.0f}}, but `n{side}` is only {{n{side}:.0f}}"
            require(given[f"successes{side}"] <= given[f"n{side}"], cause, nodes[f"n{side}"].span)
        return replace(studies, given=given)


def _grouped(studies: Studies, group: Ints, groups: int, labels: Mapping[str, Array]) -> StudySets:
    kept = np.flatnonzero(studies.informative)
    counts = np.bincount(group[kept], minlength=groups)
    parts = np.split(kept[np.argsort(group[kept], kind="stable")], np.cumsum(counts)[:-1])
    return StudySets(
        labels=labels,
        summaries={"studies": counts},
        each=[studies.take(part) for part in parts],
        uninformative=len(studies) - len(kept),
    )
