"""`prior: normal_inverse_wishart(mean, kappa, df, scale)`."""

import numpy as np

from bayesdsl import limits
from bayesdsl.arrays import Floats
from bayesdsl.errors import SpecError
from bayesdsl.families.outliers.settings import StatedPrior
from bayesdsl.interpreter import values
from bayesdsl.interpreter.checker import Checker
from bayesdsl.interpreter.domains import POSITIVE, REAL, Domain, checked
from bayesdsl.results.notation import Verbatim, applied
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

NAME = "normal_inverse_wishart"
_ARGUMENTS = ("mean", "kappa", "df", "scale")


def stated_prior(checker: Checker, columns: int, regression: bool) -> StatedPrior | None:
    if (node := checker.prior()) is None:
        return None
    if regression:
        raise SpecError("the errors of a regression are judged under the reference prior only", node.span)
    if not tree.is_call(node, NAME):
        hint = f"write `prior: {NAME}({', '.join(_ARGUMENTS)})`"
        raise SpecError("`outliers()` takes a normal-inverse-Wishart prior, or none", node.span, hint)
    given = values.bind(node, _ARGUMENTS, required=len(_ARGUMENTS))
    checker.sweep_value("kappa", given["kappa"], Domain("between 0 and 1e15", 0, limits.COUNT), "`kappa`")
    proper = Domain(
        f"greater than {columns - 1}, the number of columns less one, and below 1e15",
        columns - 1,
        limits.COUNT,
    )
    checker.sweep_value("df", given["df"], proper, "`df`")
    notation = applied(NAME, *(Verbatim(checker.written.typed(given[name])) for name in _ARGUMENTS))
    return StatedPrior(
        _by_column(given["mean"], REAL, "`mean`", columns), _scale(given["scale"], columns), notation
    )


def _by_column(node: tree.Node, domain: Domain, what: str, columns: int) -> Floats:
    found = checked(node, domain, what)
    if len(found) not in (1, columns):
        raise SpecError(
            f"{what} needs one value for each column, {columns} in all, not {len(found):,}", node.span
        )
    return np.broadcast_to(found, columns)


def _scale(node: tree.Node, columns: int) -> Floats:
    """The inverse Wishart's scale matrix, which is typed in full or as its diagonal."""
    if not (isinstance(node, tree.Call) and keyword(node.name) in ("rbind", "cbind")):
        return np.diag(_by_column(node, POSITIVE, "`scale`", columns))
    matrix = values.matrix(node)
    if matrix.shape != (columns, columns):
        found = " by ".join(map(str, matrix.shape))
        raise SpecError(
            f"`scale` must be {columns} by {columns}, to match the columns, not {found}", node.span
        )
    if not (np.isfinite(matrix).all() and np.allclose(matrix, matrix.T, rtol=1e-12, atol=0)):
        raise SpecError("`scale` must be a symmetric matrix of finite numbers", node.span)
    try:
        np.linalg.cholesky(matrix, upper=True)
    except np.linalg.LinAlgError:
        raise SpecError("`scale` must be positive definite, as a covariance matrix is", node.span) from None
    return matrix
