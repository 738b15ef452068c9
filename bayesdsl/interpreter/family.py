"""What a family of tests declares, and the checked test that it returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Generic, TypeVar, cast

from bayesdsl.arrays import Columns
from bayesdsl.interpreter.clauses import Clauses
from bayesdsl.interpreter.files import Opener
from bayesdsl.interpreter.observations import Dataset
from bayesdsl.interpreter.rows import Rows
from bayesdsl.interpreter.settings import Setting
from bayesdsl.results.model import Model, Planning


class Match(IntEnum):
    """How plainly a test asks for a family. The family that it asks for most plainly answers it."""

    NONE = 0
    POSSIBLE = 1  # nothing speaks against it
    SHAPE = 2  # it has the family's shape, such as a formula with a response
    WORD = 3  # it uses one of the family's own words
    CALL = 4  # it has the family's call


@dataclass(frozen=True)
class Family:
    """A family's settings, and the tests that it answers. Its `check` and `report` load only for those."""

    package: str
    settings: tuple[Setting[object], ...]
    match: Callable[[Clauses, Opener], Match]
    calls: tuple[str, ...] = ()  # that may stand as clauses
    example: str | None = None  # how to ask for it, for a spec that asks for nothing
    hints: Mapping[str, str] = field(default_factory=dict)  # for other tools' settings and `functions()`
    seeks_far_values: bool = (
        False  # in a test with one of its calls, they are not taken for codes such as 999
    )


@dataclass(frozen=True, kw_only=True)
class Groups:
    """The samples that a test finds in its data. A family adds their observations, in a subclass."""

    labels: Columns = field(default_factory=dict)  # what tells them apart; empty if there is one
    summaries: Columns = field(default_factory=dict)  # further inputs, with one value for each
    naming: int | None = None  # how many labels name a group that has no result, if not all


G = TypeVar("G", bound=Groups)


class Plan(ABC, Generic[G]):
    """A family's part of a checked test: frozen, and free of data. Neither method computes any evidence."""

    @property
    def suits_like_data(self) -> bool:
        """Whether it holds for any data with the same columns and levels, so that a loop can keep it."""
        return False

    def observe(self, data: Dataset) -> G:
        """Take the samples from the data. A test of summaries alone has none to take."""
        return cast(G, Groups())

    @abstractmethod
    def model(self, groups: G, rows: Rows) -> Model | Planning:
        """The model for these rows, which cross the groups with `cases` and the sweeps.

        A fault that names a `row`, raised here or by the model, leaves that row's `by` group without a
        result, and this is called again without it. So use only the groups that `rows.group` names.
        """
