"""`H0: x ~ poisson vs H1: x ~ geometric`: which distribution a sample came from."""

from bayesdsl.arrays import Floats
from bayesdsl.errors import SpecError, listing
from bayesdsl.families.rivals import METHOD, X
from bayesdsl.families.rivals.evaluators import comparison as rivals
from bayesdsl.families.rivals.model import PAPERS_PAIR, RivalsPlan, supports
from bayesdsl.interpreter import values
from bayesdsl.interpreter.checker import Checker
from bayesdsl.interpreter.common import LEVEL
from bayesdsl.interpreter.domains import checked
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword


def check(checker: Checker) -> RivalsPlan:
    subject, families = _claims(checker)
    is_pair = set(families) == set(PAPERS_PAIR)
    published = (checker.get(METHOD) or ("published" if is_pair else "fractional")) == "published"
    if published and not is_pair:
        cause = "`method = published` compares only `poisson` and `geometric`, as the paper does"
        raise SpecError(cause, checker.written.place(METHOD), "remove it to use the fractional Bayes factor")
    typed, name = _typed(checker, subject, families), checker.written.typed(subject)
    return RivalsPlan(subject, name, tuple(families), published, typed, checker.get(LEVEL))


def _typed(checker: Checker, subject: tree.Node, families: list[str]) -> Floats | None:
    """The sample typed as `x = c(...)`, checked against every support; None if it is in `data`."""
    if (node := checker.get(X)) is None:
        if not checker.has_data:
            hint = 'add `x = c(...)`, or `data = "file.csv"` with a column of this name'
            raise SpecError("this test needs a sample", subject.span, hint)
        checker.variable(subject, "numeric")
        checker.weights()
        return None
    if not (isinstance(subject, tree.Name) and keyword(subject.text) == X.name):
        raise SpecError("the sample is named `x`, so the hypotheses must be about `x`", subject.span)
    for domain, what in supports(families):
        x = checked(node, domain, what)
    return x


def _claims(checker: Checker) -> tuple[tree.Node, list[str]]:
    """The variable, and each hypothesis's distribution."""
    typed = checker.written.typed
    subject: tree.Node | None = None
    families: list[str] = []
    for hypothesis in checker.hypotheses():
        body = hypothesis.body
        if not isinstance(body, tree.Formula) or body.left is None:
            raise SpecError("a variable is needed before the `~`", body.span, "write `x ~ poisson`")
        subject = subject or body.left
        if typed(body.left).replace(" ", "") != typed(subject).replace(" ", ""):
            cause = f"all rivals must describe one variable, and the first is `{typed(subject)}`"
            raise SpecError(cause, body.left.span)
        if not isinstance(body.right, tree.Name):
            hint = "its parameters are integrated out, so write just its name: `x ~ poisson`"
            raise SpecError("the name of a distribution is needed here", body.right.span, hint)
        family = values.word(body.right, list(rivals.RIVALS), "a distribution")
        if family in families:
            raise SpecError(f"an earlier hypothesis is `{family}` too", body.right.span)
        kin = rivals.COUNTS if (families or [family])[0] in rivals.COUNTS else rivals.MEASUREMENTS
        if family not in kin:
            cause = (
                f"`{families[0]}` and `{family}` cannot be compared: one gives probabilities, one densities"
            )
            others = listing(f"`{name}`" for name in kin if name != families[0])
            hint = f"the rivals of `{families[0]}` are {others}"
            raise SpecError(cause, body.right.span, hint)
        families.append(family)
    assert subject is not None
    return subject, families
