"""`special` is scipy.special, imported when it is first used: loading it takes longer than most runs."""

import sys
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import TYPE_CHECKING

__all__ = ["special", "use_compiled_only"]

_PACKAGE = "scipy.special"
_compiled_only = False


def use_compiled_only() -> None:
    """Take SciPy's compiled functions without setting up their package, which is nine tenths of the cost.

    This is for a process of our own: another thread that imported the package just then would find it empty.
    """
    global _compiled_only
    _compiled_only = True


def _home(name: str) -> ModuleType:
    if _compiled_only and _PACKAGE not in sys.modules and (spec := find_spec(_PACKAGE)):
        sys.modules[_PACKAGE] = module_from_spec(spec)
        try:
            with suppress(ImportError):  # the module is private, and may move
                if hasattr(compiled := import_module(f"{_PACKAGE}._ufuncs"), name):
                    return compiled
        finally:
            del sys.modules[_PACKAGE]
    return import_module(_PACKAGE)


if TYPE_CHECKING:
    from scipy import special
else:

    class _Special:
        def __getattr__(self, name):
            function = getattr(_home(name), name)
            setattr(self, name, function)
            return function

    special = _Special()
