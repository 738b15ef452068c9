"""Mappings that compute or slice a value only when it is read."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count

from bayesdsl.arrays import Columns, Floats
from bayesdsl.results.model import Exports


class Tables(Mapping[str, Columns]):
    """Named tables, each computed the first time that it is read, and then kept in `made`."""

    def __init__(self, makers: Exports, made: dict[str, Columns]) -> None:
        self._makers = makers
        self._made = made

    def __getitem__(self, name: str) -> Columns:
        if name not in self._made:
            self._made[name] = self._makers[name]()
        return self._made[name]

    def __contains__(self, name: object) -> bool:
        return name in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)


class ByHypothesis(Mapping[str, Floats]):
    """The columns of a (rows, hypotheses) array by name. A million models need no million arrays."""

    def __init__(self, names: Sequence[str], matrix: Floats) -> None:
        self._names = names
        self.matrix = matrix

    @cached_property
    def _positions(self) -> dict[str, int]:
        return dict(zip(self._names, count()))

    def __getitem__(self, name: str) -> Floats:
        return self.matrix[:, self._positions[name]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return repr(dict(self))
