"""`outliers(a, b, c)` and `outliers(y ~ x)`: one result row for each observation."""

from bayesdsl.families.outliers.analysis import SETTINGS, analyse

__all__ = ["SETTINGS", "analyse"]
