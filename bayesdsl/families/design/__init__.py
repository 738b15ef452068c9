"""Planning a study: `design(...)`.

It takes the hypotheses and priors that will later be tested.
"""

from bayesdsl import limits
from bayesdsl.interpreter.clauses import Clauses
from bayesdsl.interpreter.domains import POSITIVE, PROBABILITY, REAL, THRESHOLD, Domain, whole_from
from bayesdsl.interpreter.family import Family, Match
from bayesdsl.interpreter.files import Opener
from bayesdsl.interpreter.settings import Expression, Flag, Number, Swept

_SIZE = whole_from(1, limits.PLANNED_SIZE)
PROPORTION = Domain("a proportion between 0 and 1, exclusive", 0, 1)

# The arguments of `design()`, in order. Each may also stand as a setting, or be a column of `cases`.
EFFECT = Expression("effect", "The effect that a design takes to be true.", "numbers, or a distribution")
BOUND = Swept("threshold", "The Bayes factor that counts as compelling.", THRESHOLD, 10)
POWER = Swept("power", "The chance of compelling evidence for which a sample size is sought.", PROBABILITY)
P1 = Swept("p1", "The first group's true proportion.", PROPORTION)
P2 = Swept("p2", "The second group's true proportion.", PROPORTION)
NULL = Swept("null", "The value that stands for no effect, where the hypotheses have none.", REAL)
MIN_N = Swept("min_n", "The size of a group at the first look of a sequential design.", _SIZE, 10)
MAX_N = Swept("max_n", "The size of a group at the last look.", _SIZE)
STEP = Swept("step", "The growth of a group between looks.", _SIZE, 1)
GROUPS = Number(
    "groups", "The number of groups of a planned t test.", Domain("1 or 2", 1, 2, False, False, True), None
)
RATIO = Swept(
    "ratio",
    "The second group's size over the first's.",
    Domain("from 0.001 to 1000", 1e-3, 1e3, False, False),
    1,
)
ARGUMENTS = (EFFECT, BOUND, POWER, P1, P2, NULL, MIN_N, MAX_N, STEP, GROUPS, RATIO)

N = Swept("n", "The planned size of the sample, or of each group.", _SIZE)
N1 = Swept("n1", "The planned size of the first group.", _SIZE)
N2 = Swept("n2", "The planned size of the second group.", _SIZE)
SIGMA = Swept("sigma", "The population's standard deviation, if it is known.", POSITIVE)
SIGMA2 = Swept("sigma2", "The population's variance, if it is known.", POSITIVE)
PAIRED = Flag("paired", "Plans a paired t test.", False)
VAR_EQUAL = Flag("var_equal", "Only a study with equal variances can be planned.", True)
DRAWS = Number(
    "draws",
    "The number of studies that a sequential design simulates.",
    whole_from(100, limits.DRAWS),
    10_000,
)
SEED = Number("seed", "The seed of that simulation.", whole_from(0), 1)


def _match(clauses: Clauses, opener: Opener) -> Match:
    return Match.CALL if clauses.has("design()") else Match.NONE


FAMILY = Family(
    __name__,
    (*ARGUMENTS, N, N1, N2, SIGMA, SIGMA2, PAIRED, VAR_EQUAL, DRAWS, SEED),
    _match,
    calls=("design",),
)
