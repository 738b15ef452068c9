"""One folder for each kind of test: its settings, its model, its result, its sentences and figures."""

from importlib import import_module

from bayesdsl.interpreter.language import Language

# Where a test asks equally plainly for two families, the earlier one answers it.
_NAMES = (
    "outliers",
    "design",
    "contrast",
    "meta",
    "order",
    "contingency",
    "multinomial",
    "regression",
    "rivals",
    "parameter",
    "formula",
)
LANGUAGE = Language(
    tuple(import_module(f"{__name__}.{name}").FAMILY for name in _NAMES),
    prior_hint="only a hypothesis about a range takes one; a formula takes `rscale_fixed` and the like",
    monitoring_hint="`meta()` can be monitored, and so can raw data in a test of one parameter or of counts",
)
