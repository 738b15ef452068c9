"""The plain spelling of the language's own words, however they were typed or pasted."""

import unicodedata
from functools import lru_cache

_GREEK = str.maketrans(
    {"μ": "mu", "σ": "sigma", "δ": "delta", "ρ": "rho", "τ": "tau", "θ": "theta", "λ": "lambda"}
    | {"β": "beta", "π": "pi", "κ": "kappa", "\u0304": "bar", "\u0305": "bar", "ı": "i", "\u0307": ""}
)


@lru_cache(maxsize=4096)
def keyword(name: str) -> str:
    """`σ²` and `Sigma2` are `sigma2`. For settings, parameters and functions; never for columns."""
    return unicodedata.normalize("NFKC", name).casefold().translate(_GREEK)
