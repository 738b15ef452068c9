"""`special` is scipy.special, imported when it is first used: loading it takes longer than most runs."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["special"]

if TYPE_CHECKING:
    from scipy import special
else:

    class _Special:
        def __getattr__(self, name):
            function = getattr(import_module("scipy.special"), name)
            setattr(self, name, function)
            return function

    special = _Special()
