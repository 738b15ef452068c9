"""Records whose fields are arrays with one entry for each sample or row, indexed all at once."""

from dataclasses import dataclass, fields
from typing import Self

from bayesdsl.arrays import Array

Index = Array | slice | tuple[Array | int | slice | None, ...]


@dataclass(frozen=True)
class ArrayRecord:
    def __getitem__(self, which: Index) -> Self:
        return type(self)(*(getattr(self, field.name)[which] for field in fields(self)))

    def __setitem__(self, which: Index, other: Self) -> None:
        for field in fields(self):
            getattr(self, field.name)[which] = getattr(other, field.name)
