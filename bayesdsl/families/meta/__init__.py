"""Meta-analysis: one effect, measured by several studies."""

from bayesdsl.interpreter.clauses import Clauses
from bayesdsl.interpreter.common import LEVEL, SEQUENTIAL, STOPPING
from bayesdsl.interpreter.domains import POSITIVE
from bayesdsl.interpreter.family import Family, Match
from bayesdsl.interpreter.files import Opener
from bayesdsl.interpreter.settings import Choice, Expression, Flag, Number

HETEROGENEITY = Choice(
    "heterogeneity",
    "`TRUE` averages over a common effect and random effects; `FALSE` and `random` each assume one of them.",
    ("TRUE", "FALSE", "random"),
    "TRUE",
)
BIAS = Flag("bias", "Averages over models of publication bias too.", False, known_as=("publication_bias",))
DIRECTION: Choice[str | None] = Choice(
    "direction",
    "The sign of the results that publication favours: `positive` unless it is stated.",
    ("positive", "negative"),
    None,
    known_as=("effect_direction",),
    unused="it says which results publication favours, so it needs `bias = TRUE`",
)
MODERATORS = Expression(
    "moderators", "What may explain why studies differ.", "`~ dose + region`", True, known_as=("mods",)
)
MODERATOR_SD = Number(
    "moderator_sd",
    "The prior SD of a moderator's effect: 0.25 for `delta`, and in proportion for others.",
    POSITIVE,
    None,
)
LEAVE_ONE_OUT = Flag(
    "leave_one_out", "Repeats a meta-analysis without each study in turn.", False, known_as=("loo",)
)

_HINTS = {
    "cumulative": "for the evidence as the studies come in, write `sequential = TRUE`",
    **dict.fromkeys(("study", "slab"), "studies are named inside the call: `meta(..., study = author)`"),
}


def _match(clauses: Clauses, opener: Opener) -> Match:
    """A shared `meta()` gives way to a test's own data."""
    other = not clauses.owns("meta()") and any(
        map(clauses.owns, ("<formula>", "x", "t", "xbar", "xbar1", "estimate"))
    )
    return Match.CALL if clauses.has("meta()") and not other else Match.NONE


_SETTINGS = (
    HETEROGENEITY,
    BIAS,
    DIRECTION,
    MODERATORS,
    MODERATOR_SD,
    LEAVE_ONE_OUT,
    SEQUENTIAL,
    STOPPING,
    LEVEL,
)
FAMILY = Family(__name__, _SETTINGS, _match, ("meta",), hints=_HINTS)
