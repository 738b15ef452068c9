"""Order and equality constraints on the means of groups."""

from bayesdsl.interpreter.clauses import Clauses
from bayesdsl.interpreter.common import SEQUENTIAL as SEQUENTIAL
from bayesdsl.interpreter.common import STOPPING as STOPPING
from bayesdsl.interpreter.domains import REAL as REAL
from bayesdsl.interpreter.domains import SIZE as SIZE
from bayesdsl.interpreter.domains import Domain as Domain
from bayesdsl.interpreter.domains import whole_from as whole_from
from bayesdsl.interpreter.family import Family, Match
from bayesdsl.interpreter.files import Opener
from bayesdsl.interpreter.settings import Choice as Choice
from bayesdsl.interpreter.settings import Expression
from bayesdsl.interpreter.settings import Swept as Swept
from bayesdsl.syntax import tree

_SETTINGS = tuple(Expression(name, "", "") for name in ["rscale_fixed"])  # LEGACY


def _match(clauses: Clauses, opener: Opener) -> Match:
    return Match.WORD if any(isinstance(part, tree.Index) for part in clauses.parts) else Match.NONE


FAMILY = Family(__name__, _SETTINGS, _match)
