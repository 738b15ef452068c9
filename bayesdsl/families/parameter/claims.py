"""What a hypothesis says about the parameter: a condition on its value, and perhaps a prior."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from bayesdsl.errors import Span, SpecError
from bayesdsl.families.parameter.procedure import Parameter

Link: TypeAlias = Literal["logit", "log", "atanh"]


@dataclass(frozen=True)
class Slot:
    """A number inside a hypothesis or prior. `rows[label]` holds its values."""

    label: str


@dataclass(frozen=True)
class Constraint:
    """`parameter operator bound`. With no bound, as in `mu1 > mu2`, it is the parameter's `even` value."""

    parameter: Parameter
    operator: str
    bound: Slot | None
    absolute: bool = False


@dataclass(frozen=True)
class Joined:
    operator: str  # & or |
    parts: tuple["Condition", ...]


@dataclass(frozen=True)
class Earlier:
    """The study whose posterior is a replication's prior."""

    procedure: str
    summaries: tuple[str, ...]


@dataclass(frozen=True)
class StatedPrior:
    parameter: Parameter
    link: Link | None
    name: str
    arguments: tuple[Slot, ...]
    span: Span
    earlier: Earlier | None = None  # for "posterior", whose arguments are that study's summaries


Condition: TypeAlias = Constraint | Joined
Wording: TypeAlias = tuple[str | float | Slot, ...]  # a notation some of whose numbers are not known yet


@dataclass(frozen=True)
class Claim:
    name: str
    span: Span
    condition: Condition | None  # None leaves the whole range
    wording: Wording
    prior: StatedPrior | None = None
    otherwise: bool = False
    intercept: StatedPrior | None = None  # the same in every claim

    @property
    def point(self) -> Constraint | None:
        condition = self.condition
        return condition if isinstance(condition, Constraint) and condition.operator == "=" else None

    def impossible(self, row: int) -> SpecError:
        return SpecError(
            f"these data are impossible under `{self.name}`: the Bayes factor is infinite", self.span
        )


def constraints(condition: Condition | None) -> list[Constraint]:
    if isinstance(condition, Joined):
        return [constraint for part in condition.parts for constraint in constraints(part)]
    return [condition] if condition else []
