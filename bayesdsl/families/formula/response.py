"""What stands before the `~`: the columns that it reads, and the engine that fits models of it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Floats, Ints
from bayesdsl.data.columns import Factor, Numeric
from bayesdsl.evaluators.engine import Combinations, Engine, Estimates, Posterior
from bayesdsl.evaluators.linear import design as linear
from bayesdsl.evaluators.linear.engine import LinearEngine
from bayesdsl.evaluators.linear.rounds import SETTLED
from bayesdsl.evaluators.marginal_means import fixed_factors
from bayesdsl.evaluators.regression import RegressionEngine
from bayesdsl.interpreter.observations import Dataset, Observations, Variable
from bayesdsl.interpreter.progress import progress
from bayesdsl.interpreter.variables import spelling
from bayesdsl.results.evidence import ANY_METHOD
from bayesdsl.results.records import Fact
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

Variables: TypeAlias = Mapping[str, linear.Factor | Floats]

_LOG_BASES = {"log": np.e, "log2": 2.0, "log10": 10.0}


@dataclass(frozen=True, eq=False)
class Sample:
    """The complete rows of one response in one `by` group."""

    response: Floats
    variables: Variables
    weights: Floats | None = None  # how many observations each row stands for

    @property
    def size(self) -> int:
        return len(self.response) if self.weights is None else round(float(self.weights.sum()))

    @property
    def trials(self) -> float:
        """How many separate outcomes there are, which decides whether cells have several."""
        return self.size


class Response(ABC):
    """A kind of response. Everything else about formulas is the same for all kinds."""

    has_residual = True  # so a random term with one row in each cell is nothing new
    shares_designs = False  # whether one engine takes several responses, as the columns of `Design.response`
    tolerance = SETTLED  # of ln BF
    assumption = "equal_variances"  # the wording of what `doubts` checks
    contrast_tolerance = 6 * ANY_METHOD  # where more accuracy would be slow
    has_intercept = True

    @property
    @abstractmethod
    def outcomes(self) -> Mapping[str, Sequence[Variable]]:
        """For each response by its name, the variables that make it."""

    @property
    def ratio_base(self) -> float | None:
        """If differences are logs of ratios, the base of those logs."""
        return None

    @property
    def assumed(self) -> bool | None:
        """Whether the spec states the assumption, or does without it. None leaves that to the data."""
        return None

    def doubts(self, engine: Engine) -> Floats | None:
        """ln BF against the assumption for each of the engine's responses; NaN where nothing can tell."""
        return None

    @abstractmethod
    def sample(
        self,
        data: Dataset,
        name: str,
        outcome: Sequence[Numeric | Factor],
        variables: Variables,
        seen: Observations,
        part: Ints | None,
    ) -> Sample:
        """From the columns of the outcome of this `name`, in that `part` of the rows `seen`."""

    @abstractmethod
    def engine(self, design: linear.Design, sample: Sample, named: bool, relaxed: bool) -> Engine:
        """For `named` formulas, no model need hold all the terms. If `relaxed`, drop the assumption."""

    @property
    def facts(self) -> Mapping[str, Fact]:
        return {}

    def wording(self, test: str) -> tuple[str, ...]:
        """Files that are read before that of the `test`."""
        return ()

    def means(self, posterior: Posterior, functions: Combinations, sample: Sample, level: float) -> Estimates:
        """Estimates on the response's own scale, from these values of the linear predictor."""
        return posterior.estimates(functions, level)

    def described(self, sample: Sample) -> tuple[Floats, Floats | None]:
        """The values that descriptives are of, and how many observations each stands for."""
        return sample.response, sample.weights

    def own_descriptives(self, sample: Sample, cells: Ints, count: int) -> Mapping[str, Floats]:
        """Columns of `Descriptives` that only this kind has, with a value for each of `count` cells."""
        return {}

    def most_listed(self, regression: bool) -> int:
        """How many submodels are worth weighing one by one. More than that are searched."""
        return limits.LISTED_MODELS


@dataclass(frozen=True)
class Gaussian(Response):
    """Measurements with normal errors: one, or several in `cbind()`."""

    nodes: tuple[tree.Node, ...]
    var_equal: bool | None
    stated: bool  # by `family`, or by a test that takes no other
    assumption: str

    shares_designs = True

    @property
    def outcomes(self) -> Mapping[str, Sequence[Variable]]:
        return {spelling(node): [(node, "numeric")] for node in self.nodes}

    @property
    def ratio_base(self) -> float | None:
        bases = set(map(_log_base, self.nodes))
        return bases.pop() if len(bases) == 1 else None

    def sample(
        self,
        data: Dataset,
        name: str,
        outcome: Sequence[Numeric | Factor],
        variables: Variables,
        seen: Observations,
        part: Ints | None,
    ) -> Sample:
        assert isinstance(outcome[0], Numeric)
        weights = seen.weights if seen.weights is None or part is None else seen.weights[part]
        return Sample(outcome[0].values, variables, weights)

    def engine(self, design: linear.Design, sample: Sample, named: bool, relaxed: bool) -> Engine:
        factors = any(isinstance(variable, linear.Factor) for variable in design.variables.values())
        return (
            LinearEngine(design, relaxed and factors, progress)
            if factors or named
            else RegressionEngine(design)
        )

    @property
    def assumed(self) -> bool | None:
        return self.var_equal

    def doubts(self, engine: Engine) -> Floats | None:
        assert isinstance(engine, LinearEngine)
        return engine.unequal_variances() if fixed_factors(engine.design) else None

    def most_listed(self, regression: bool) -> int:
        return limits.LISTED_REGRESSIONS if regression else limits.LISTED_MODELS


def _log_base(node: tree.Node) -> float | None:
    """The ratios of a shifted or reflected response, as in `log(y + 1)`, are not those of the response."""
    if not isinstance(node, tree.Call) or len(node.arguments) != 1:
        return None
    inner = node.arguments[0].value
    shifted = isinstance(inner, tree.Chain) and inner.operators[0] in "+-"
    if shifted and any(isinstance(each, tree.Number) for each in tree.walk(inner)):
        return None
    return _LOG_BASES.get(keyword(node.name))
