"""Settings, each declared once with its type, range, default and a line of help.

Checking, hints, the manual's table of settings and an editor's completion all read these declarations.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Generic, TypeVar

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.errors import listing
from bayesdsl.interpreter import values
from bayesdsl.interpreter.domains import Domain, checked, single
from bayesdsl.syntax import tree

T = TypeVar("T", covariant=True)


@dataclass(frozen=True, eq=False)
class Setting(ABC, Generic[T]):
    """`name = value` in a spec. A default of None means that there is none."""

    name: str
    help: str
    _: KW_ONLY
    known_as: tuple[str, ...] = ()  # what users of other tools type for it
    unused: str | None = None  # a hint for a spec that sets it to no purpose
    sample: bool = False  # it takes typed observations, in place of a column of `data`

    @property
    @abstractmethod
    def takes(self) -> str:
        """Its type and range, in words."""

    @abstractmethod
    def read(self, node: tree.Node | None) -> T:
        """The value that was written, or the default."""

    @property
    def spellings(self) -> tuple[str, ...]:
        """The words that it takes."""
        return ()

    @property
    def usual(self) -> str | None:
        """Its default, as a spec would have it."""
        default = getattr(self, "default", None)
        if isinstance(default, bool):
            return str(default).upper()
        return None if default is None else f"{default:.4g}" if isinstance(default, float) else str(default)


@dataclass(frozen=True, eq=False)
class Swept(Setting[Floats | None]):
    """One number, a vector to sweep over, or a column of `cases`. `words` stand for numbers."""

    domain: Domain
    default: float | None = None
    words: Mapping[str, float] = field(default_factory=dict)

    @property
    def takes(self) -> str:
        return listing([self.domain.phrase, *(f"`{word}`" for word in self.words)], "or")

    def read(self, node: tree.Node | None) -> Floats | None:
        if node is None:
            return None if self.default is None else np.array([self.default])
        if self.words:
            return np.concatenate([self._item(item) for item in values.items(node)])
        return checked(node, self.domain, f"`{self.name}`")

    @property
    def spellings(self) -> tuple[str, ...]:
        return tuple(self.words)

    def _item(self, node: tree.Node) -> Floats:
        if isinstance(node, tree.Name | tree.String):
            return np.array([self.words[values.word(node, list(self.words), f"`{self.name}`")]])
        return checked(node, self.domain, f"`{self.name}`")


@dataclass(frozen=True, eq=False)
class Number(Setting[float | T]):
    """One number for the whole test."""

    domain: Domain
    default: T

    @property
    def takes(self) -> str:
        return self.domain.phrase

    def read(self, node: tree.Node | None) -> float | T:
        return self.default if node is None else single(node, self.domain, f"`{self.name}`")


@dataclass(frozen=True, eq=False)
class Vector(Setting[Floats | None]):
    """Numbers that belong together, such as a sample. They are not a sweep."""

    domain: Domain

    @property
    def takes(self) -> str:
        return f"`c(...)`, each {self.domain.phrase}"

    def read(self, node: tree.Node | None) -> Floats | None:
        return None if node is None else checked(node, self.domain, f"`{self.name}`")


@dataclass(frozen=True, eq=False)
class Flag(Setting[bool | T]):
    default: T

    @property
    def takes(self) -> str:
        return "`TRUE` or `FALSE`"

    @property
    def spellings(self) -> tuple[str, ...]:
        return "TRUE", "FALSE"

    def read(self, node: tree.Node | None) -> bool | T:
        return self.default if node is None else values.flag(node, f"`{self.name}`")


@dataclass(frozen=True, eq=False)
class Choice(Setting[T]):
    choices: tuple[T, ...]
    default: T
    hints: Mapping[str, str] = field(default_factory=dict)  # what to do in place of another tool's choice

    @property
    def takes(self) -> str:
        return listing((f"`{choice}`" for choice in self.choices), "or")

    @property
    def spellings(self) -> tuple[str, ...]:
        return tuple(map(str, self.choices))

    def read(self, node: tree.Node | None) -> T:
        named = {str(choice): choice for choice in self.choices}
        if node is None:
            return self.default
        return named[values.word(node, list(named), f"`{self.name}`", self.hints)]


@dataclass(frozen=True, eq=False)
class Text(Setting[str | None]):
    @property
    def takes(self) -> str:
        return "text"

    def read(self, node: tree.Node | None) -> str | None:
        return None if node is None else values.text(node)


@dataclass(frozen=True, eq=False)
class Level(Text):
    """A level of a factor in the data, which an editor can therefore offer."""


@dataclass(frozen=True, eq=False)
class Expression(Setting[tree.Node | None]):
    """A value with a form of its own, which whoever declares it reads."""

    form: str
    names_columns: bool = False  # of `data`, which are then loaded with the formula's

    @property
    def takes(self) -> str:
        return self.form

    def read(self, node: tree.Node | None) -> tree.Node | None:
        return node
