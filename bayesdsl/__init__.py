"""bayesdsl: a small R-style language for Bayesian hypothesis tests.

>>> import bayesdsl
>>> report = bayesdsl.run("H0: mu = 0 vs H1: mu != 0; sigma2 = 1; n = 5; xbar = 1")
>>> report.analyses[0].posterior["H0"].round(3)
array([0.234])
"""

from importlib import import_module
from typing import TYPE_CHECKING

from bayesdsl.data import forks  # noqa: F401 (it must be there before a fork, to notice it)
from bayesdsl.errors import SpecError
from bayesdsl.version import VERSION as __version__

if TYPE_CHECKING:
    from bayesdsl.api import prepare, run
    from bayesdsl.report.report import Report
    from bayesdsl.results.analysis import Analysis

__all__ = ["Analysis", "Report", "SpecError", "__version__", "prepare", "run"]

_HOMES = {"run": "api", "prepare": "api", "Report": "report.report", "Analysis": "results.analysis"}


def load_ipython_extension(shell: object) -> None:
    """`%load_ext bayesdsl` gives the cell magic `%%bayes`."""
    import_module("bayesdsl.notebook").register(shell)


def __getattr__(name: str) -> object:
    """NumPy and the parser load on first use: `--help` is instant, and Ctrl-C is quiet from the start."""
    if name not in _HOMES:
        raise AttributeError(f"module 'bayesdsl' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"bayesdsl.{_HOMES[name]}"), name)
    return globals()[name]
