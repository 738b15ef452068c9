"""The numbers that may differ from row to row: typed as a vector, or taken from `cases`."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Array, Floats
from bayesdsl.data.faults import refuse
from bayesdsl.data.table import Table
from bayesdsl.errors import Span, SpecError, pointing_at
from bayesdsl.interpreter import values
from bayesdsl.interpreter.domains import Domain, outside
from bayesdsl.results.columns import apart
from bayesdsl.syntax import tree


@dataclass(frozen=True)
class Sweep:
    """`source` is the values themselves, the header of a column of `cases`, or an expression of those."""

    label: str  # its name among the inputs
    source: Floats | str | tree.Node
    domain: Domain
    what: str  # its name in a message
    span: Span | None  # None for a default
    shown: bool  # whether it is an input even if it is one number

    def typed(self, found: Floats | list[float]) -> Array:
        return np.asarray(found, np.int64 if self.domain.whole else float)


def from_cases(sweep: Sweep, table: Table) -> Array:
    """One value for each line, all inside the sweep's domain."""
    source, span = sweep.source, sweep.span
    assert span is not None
    with pointing_at(span):
        if isinstance(source, tree.Node):
            found = values.numbers(
                source, lambda name: table.numbers(name.text).values if table.find(name.text) else None
            )
        else:
            found = table.numbers(str(source)).values
        if len(found) != len(table):
            raise SpecError(f"{sweep.what} must have one value for each row of {table.name}")
        plain = isinstance(source, str | tree.Name)
        found = found if plain else sweep.domain.settled(found)

        def fault(row: int) -> SpecError:
            cause = outside(found[row], sweep.domain, sweep.what, span).cause
            cause = f"{sweep.what} is missing" if plain and np.isnan(found[row]) else cause
            return SpecError(f"{table.place(row)}: {cause}")

        refuse(map(fault, map(int, np.flatnonzero(~sweep.domain.holds(found)))))
    return sweep.typed(found)


def filling(sweeps: Sequence[Sweep]) -> set[str]:
    """The headers of `cases` that fill a setting."""
    return {sweep.source for sweep in sweeps if isinstance(sweep.source, str)}


def carried(table: Table, sweeps: Sequence[Sweep], taken: Collection[str]) -> dict[str, Array]:
    """The columns of `cases` that fill no setting, renamed where their names are already `taken`."""
    used = filling(sweeps)
    return {apart(header, taken): table.verbatim(header) for header in table.names if header not in used}


def idle(
    table: Table, sweeps: Sequence[Sweep], likely: Iterable[str], named: Iterable[str]
) -> tuple[str, ...]:
    """Headers that are `likely` to be settings but were only carried along, as `sd` beside `sigma`."""
    expressions = (sweep.source for sweep in sweeps if isinstance(sweep.source, tree.Node))
    read = filling(sweeps) | set(
        map(table.find, [*named, *(w for each in expressions for w in tree.words(each))])
    )
    return tuple(header for header in dict.fromkeys(map(table.find, likely)) if header and header not in read)
