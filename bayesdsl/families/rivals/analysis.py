"""`H0: x ~ poisson vs H1: x ~ geometric`: which distribution a sample came from."""

from collections.abc import Callable, Mapping

import numpy as np

from bayesdsl.arrays import Columns, Ints
from bayesdsl.errors import SpecError, listing
from bayesdsl.evaluators.association import QUANTILES
from bayesdsl.families.rivals.evaluators import comparison as rivals
from bayesdsl.families.rivals.evaluators.rival import Rival
from bayesdsl.families.rivals.evaluators.sample import Samples
from bayesdsl.interpreter import values
from bayesdsl.interpreter.domains import COUNT, NON_NEGATIVE, POSITIVE, REAL, Domain
from bayesdsl.interpreter.question import Question
from bayesdsl.interpreter.settings import checked
from bayesdsl.interpreter.tables import against_baseline, words
from bayesdsl.results.analysis import Analysis, Deferred
from bayesdsl.results.evidence import Evidence
from bayesdsl.results.notation import Verbatim
from bayesdsl.results.records import Note
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

SETTINGS = ("x", "method")
PAPERS_PAIR = ("poisson", "geometric")
ROBUSTNESS = np.array([1, 1.25, 2, 4])  # times the training fraction, which is already the least
SUPPORT: Mapping[str, Domain] = {
    **dict.fromkeys(rivals.COUNTS, COUNT),
    **dict.fromkeys(rivals.MEASUREMENTS, POSITIVE),
    "normal": REAL,
    "exponential": NON_NEGATIVE,
}


def analyse(question: Question) -> Analysis:
    subject, families = _claims(question)
    is_pair = set(families) == set(PAPERS_PAIR)
    method = question.word("method", ("published", "fractional"), "published" if is_pair else "fractional")
    if method == "published" and not is_pair:
        cause = "`method = published` compares only `poisson` and `geometric`, as the paper does"
        raise SpecError(cause, question.place("method"), "remove it to use the fractional Bayes factor")
    samples, labels = _samples(question, subject, families)
    rows = question.rows(labels, {"n": samples.n.astype(np.int64)})
    group = rows.group
    fitted = {family: rivals.RIVALS[family](samples) for family in families}
    try:
        found = (rivals.reference if method == "published" else rivals.fractional)(list(fitted.values()))
    except SpecError as fault:
        fault.row = int((group == fault.row).argmax())
        raise

    def describe(chosen: Ints) -> Columns:
        sd = samples.spread * np.sqrt(samples.n / np.where(samples.n > 1, samples.n - 1, np.nan))
        return {"mean": samples.mean[group[chosen]], "sd": (sd * samples.unit)[group[chosen]]}

    def robustness() -> Columns:
        factors = ROBUSTNESS[samples.n > rivals.TRAINING * ROBUSTNESS]
        training = rivals.TRAINING * factors
        logs = rivals.retrained(list(fitted.values()), training)
        return {"factor": factors, "training": training, **against_baseline(question.names, logs)}

    tables = {"fits": lambda: _fits(dict(zip(question.names, fitted.values(), strict=True)), labels)}
    curves: dict[str, Callable[[], Columns]] = {}
    if len(rows) == 1 and samples.n[0] > rivals.TRAINING:
        # The paper's Bayes factor is not among these, so no table or figure may mark one as that used.
        (curves if method == "published" else tables)["robustness"] = robustness
    if len(samples.n) == 1:
        curves["fit"] = lambda: rivals.expected_counts(samples, fitted, whole=families[0] in rivals.COUNTS)
    variable = question.typed(subject)
    return Analysis(
        "comparison",
        "rivals",
        question.names,
        Evidence(found.log_marginal[group], found.error[group], found.method),
        question.log_prior(rows),
        rows.inputs,
        rows.varying,
        statements={
            name: ("x" if question.has("x") else Verbatim(variable), "~", family)
            for name, family in zip(question.names, families, strict=True)
        },
        describe=describe,
        facts={"variable": variable, "method": found.method},
        tables=Deferred(**tables),
        curves=Deferred(**curves),
        notes=(Note("reference"),) if method == "published" else _about_the_pair(fitted),
    )


def _claims(question: Question) -> tuple[tree.Node, list[str]]:
    """The variable, and each hypothesis's distribution."""
    subject: tree.Node | None = None
    families: list[str] = []
    for hypothesis in question.hypotheses:
        body = hypothesis.body
        if not isinstance(body, tree.Formula) or body.left is None:
            raise SpecError("a variable is needed before the `~`", body.span, "write `x ~ poisson`")
        subject = subject or body.left
        if question.typed(body.left).replace(" ", "") != question.typed(subject).replace(" ", ""):
            cause = f"all rivals must describe one variable, and the first is `{question.typed(subject)}`"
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


def _samples(question: Question, subject: tree.Node, families: list[str]) -> tuple[Samples, Columns]:
    """The values, all within every rival's support, and the labels of their groups."""
    supports = [(SUPPORT[family], f"a value from the `{family}` distribution") for family in families]
    is_x = isinstance(subject, tree.Name) and keyword(subject.text) == "x"
    if (node := question.node("x")) is not None:
        if not is_x:
            raise SpecError("the sample is named `x`, so the hypotheses must be about `x`", subject.span)
        for domain, what in supports:
            x = checked(node, domain, what)
        return Samples(x, np.zeros(len(x), np.intp), 1), {}
    if not question.has_data:
        hint = 'add `x = c(...)`, or `data = "file.csv"` with a column of this name'
        raise SpecError("this test needs a sample", subject.span, hint)
    seen = question.data.observe([(subject, "numeric")])
    for domain, what in supports:
        x = question.data.within(seen, 0, domain, what, subject.span)
    return Samples(x, seen.group, seen.groups), seen.labels


def _about_the_pair(fitted: Mapping[str, Rival]) -> tuple[Note, ...]:
    """Alone, the Poisson and the geometric get the paper's Bayes factor: say so beside any other."""
    if not fitted.keys() >= set(PAPERS_PAIR):
        return ()
    marginal = rivals.reference([fitted[family] for family in PAPERS_PAIR]).log_marginal
    if len(marginal) > 1:
        return (Note("pair_by_group"),)
    return (Note("pair", {"log_bf": float(marginal[0, 0] - marginal[0, 1])}),)


def _fits(fitted: Mapping[str, Rival], labels: Columns) -> Columns:
    """One line for each group, hypothesis and parameter. A single sample gets posterior quantiles too."""
    with np.errstate(over="ignore"):  # the rate of values near the smallest float
        lines = [(name, *estimate) for name, rival in fitted.items() for estimate in rival.fit().items()]
    names, parameters, estimates = zip(*lines, strict=True)
    groups = len(estimates[0])
    table = {
        **{f"by:{header}": np.repeat(label, len(lines)) for header, label in labels.items()},
        "hypothesis": np.tile(words(names), groups),
        "parameter": np.tile(words(parameters), groups),
        "fitted": np.column_stack(estimates).ravel(),
    }
    if groups > 1:
        return table
    p = np.array([*QUANTILES.values()])
    with np.errstate(all="ignore"):  # a few observations can leave an interval without an end
        quantiles = [each for rival in fitted.values() for each in rival.quantiles(p).values()]
    return table | dict(zip(QUANTILES, np.column_stack(quantiles), strict=True))
