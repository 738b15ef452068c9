"""Reads what each hypothesis says about the parameter. The numbers in it become sweeps."""

from dataclasses import replace
from typing import cast, get_args

from bayesdsl import limits
from bayesdsl.errors import Span, SpecError, listing, suggestion
from bayesdsl.evaluators.parameter.priors import DISTRIBUTIONS, LINKS
from bayesdsl.evaluators.parameter.two_proportions import INTERCEPT_PRIORS
from bayesdsl.families.parameter import SUMMARIES
from bayesdsl.families.parameter.claims import (
    Claim,
    Condition,
    Constraint,
    Earlier,
    Joined,
    Link,
    Slot,
    StatedPrior,
    Wording,
    constraints,
)
from bayesdsl.families.parameter.procedure import Parameter, Procedure
from bayesdsl.families.parameter.procedures import PROCEDURES
from bayesdsl.interpreter import values
from bayesdsl.interpreter.blocks import PRIOR
from bayesdsl.interpreter.checker import Checker
from bayesdsl.interpreter.domains import POSITIVE, REAL
from bayesdsl.syntax import tree
from bayesdsl.syntax.spelling import keyword

MIRRORED = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_LINKED = get_args(Link)


def read_claims(checker: Checker, procedure: Procedure) -> tuple[Claim, ...]:
    reader = _Reader(checker, procedure)
    claims = [reader.claim(hypothesis) for hypothesis in checker.hypotheses(implied=("H0", "H1"))]
    parameter, span = procedure.parameter, checker.written.span
    claims = claims or [
        Claim(name, span, Constraint(parameter, operator, None), (parameter.name, operator, parameter.even))
        for name, operator in zip(checker.names, ("=", "!="), strict=True)
    ]
    if len(rest := [claim for claim in claims if claim.otherwise]) > 1:
        raise SpecError("only one hypothesis can be `otherwise`", rest[1].span)
    if procedure.intercept and (intercept := reader.intercept_prior()):
        claims = [replace(claim, intercept=intercept) for claim in claims]
    lacking = [claim.prior is None and not claim.point for claim in claims]
    shared = reader.shared_prior() if any(lacking) else None
    return tuple(
        replace(claim, prior=shared) if lacks else claim for claim, lacks in zip(claims, lacking, strict=True)
    )


def read_nuisance_prior(checker: Checker, procedure: Procedure, about: Parameter) -> StatedPrior | None:
    """Call it before `read_claims`, which takes any prior that is left for the parameter's."""
    return _Reader(checker, procedure).nuisance_prior(about)


class _Reader:
    def __init__(self, checker: Checker, procedure: Procedure) -> None:
        self._checker = checker
        self._procedure = procedure
        self._parameters = [
            procedure.parameter,
            *([procedure.units.parameter] if procedure.units else []),
            *procedure.derived,
        ]
        self._bounds: dict[tuple[str, str], Slot] = {}
        self._labels: set[str] = set()
        self._name = ""

    def claim(self, hypothesis: tree.Labelled) -> Claim:
        self._name, body = hypothesis.label.text, hypothesis.body
        parts = body.operands if isinstance(body, tree.Chain) and body.operators[0] == "&" else (body,)
        priors = [part for part in parts if isinstance(part, tree.Formula)]
        rest = [part for part in parts if isinstance(part, tree.Name) and keyword(part.text) == "otherwise"]
        stated = [part for part in parts if not (isinstance(part, tree.Formula) or part in rest)]
        if len(priors) > 1:
            raise SpecError(f"`{self._name}` has two priors", priors[1].span)
        condition, wording = self._joined("&", stated) if stated else (None, ())
        if rest:
            wording = ("otherwise", "&", *wording) if wording else ("otherwise",)
        prior = self._prior(priors[0], f"{self._name}_") if priors else None
        claim = Claim(self._name, hypothesis.span, condition, wording, prior, bool(rest))
        equalities = [one for one in constraints(condition) if one.operator == "="]
        if equalities and (not claim.point or prior or rest or equalities[0].absolute):
            hint = "a point has no prior and no other condition; give each point a hypothesis of its own"
            raise SpecError(f"`{self._name}` mixes a point with something else", body.span, hint)
        return claim

    def shared_prior(self) -> StatedPrior | None:
        # A shared prior is for this test if it is about what the hypotheses name, or the parameter.
        body = self._checker.prior([*self._checker.written.words, *sorted(self._procedure.parameter.words)])
        if body is None:
            return None
        if not isinstance(body, tree.Formula):
            example = f"write `prior: {self._procedure.parameter.name} ~ normal(0, 1)`"
            hint = f"{example}; the hypotheses cut it to their regions"
            raise SpecError("a prior is a parameter, `~` and a distribution", body.span, hint)
        return self._prior(body, "prior_")

    def intercept_prior(self) -> StatedPrior | None:
        prior = self.nuisance_prior(Parameter("intercept"))
        if prior is None or prior.name in INTERCEPT_PRIORS:
            return prior
        hint = "write `prior: intercept ~ normal(0, 1)` or `prior: intercept ~ logistic(0, 1)`"
        raise SpecError("the mean log odds takes a normal or a logistic prior", prior.span, hint)

    def nuisance_prior(self, about: Parameter) -> StatedPrior | None:
        """`prior: name ~ ...` for a parameter that all the hypotheses share."""
        if (clause := self._checker.take(f"{PRIOR} {about.name}", tree.Labelled)) is None:
            return None
        if not isinstance(clause.body, tree.Formula):
            raise SpecError("a prior is a parameter, `~` and a distribution", clause.body.span)
        return self._prior(clause.body, f"{about.name}_", about)

    def _joined(self, operator: str, nodes: list[tree.Node]) -> tuple[Condition, Wording]:
        parts = [self._condition(node) for node in nodes]
        wording: list[str | float | Slot] = []
        for condition, words in parts:
            bracket = len(parts) > 1 and isinstance(condition, Joined) and condition.operator == "|"
            wording += [operator, "(", *words, ")"] if bracket else [operator, *words]
        conditions = tuple(condition for condition, _ in parts)
        return Joined(operator, conditions) if len(parts) > 1 else conditions[0], tuple(wording[1:])

    def _condition(self, node: tree.Node) -> tuple[Condition, Wording]:
        if isinstance(node, tree.Chain) and node.operators[0] in "&|":
            return self._joined(node.operators[0], list(node.operands))
        if not (isinstance(node, tree.Chain) and node.operators[0] in MIRRORED):
            name = self._procedure.parameter.name
            hint = f"write `{name} = 0`, `{name} > 0`, `-1 < {name} < 1` or `otherwise`"
            if isinstance(node, tree.Name) and keyword(node.text) not in self._procedure.words:
                hint = suggestion(node.text, ["otherwise"]).replace("choose from `otherwise`", hint)
            raise SpecError("this does not say where the parameter lies", node.span, hint)
        links = [
            self._comparison(left, operator, right)
            for left, operator, right in zip(node.operands, node.operators, node.operands[1:], strict=False)
        ]
        wording = list(links[0][1])
        for _, operator, right in (link[1:] for link in links):
            wording += [operator, *right]
        found = tuple(link[0] for link in links)
        return Joined("&", found) if len(found) > 1 else found[0], tuple(wording)

    def _comparison(
        self, left: tree.Node, operator: str, right: tree.Node
    ) -> tuple[Constraint, Wording, str, Wording]:
        """The constraint, and the wording of its left side, operator and right side."""
        sides = tuple(keyword(side.text) if isinstance(side, tree.Name) else "" for side in (left, right))
        for parameter in self._parameters:
            if parameter.pair and sides in (parameter.pair, parameter.pair[::-1]):
                facing = operator if sides == parameter.pair else MIRRORED[operator]
                return Constraint(parameter, facing, None), sides[:1], operator, sides[1:]
        for subject, other, facing in ((left, right, operator), (right, left, MIRRORED[operator])):
            absolute = tree.is_call(subject, "abs")
            inner = (
                values.bind(subject, ["x"], 1)["x"]
                if absolute and isinstance(subject, tree.Call)
                else subject
            )
            if found := self._subject(inner):
                parameter, words = found
                words = ("abs", "(", *words, ")") if absolute else words
                bound = self._bound(other, parameter)
                constraint = Constraint(parameter, facing, bound, absolute)
                if subject is left:
                    return constraint, words, operator, (bound,)
                return constraint, (bound,), operator, words
        raise self._not_about(left if not isinstance(left, tree.Number | tree.Negation) else right)

    def _subject(self, node: tree.Node) -> tuple[Parameter, tuple[str, ...]] | None:
        """The parameter, if `node` spells one."""
        words: tuple[str, ...] = ()
        match node:
            case tree.Name():
                words = (keyword(node.text),)
            case tree.Chain(operands=(tree.Name() as first, tree.Name() as second)):
                words = (keyword(first.text), node.operators[0], keyword(second.text))
        for parameter in self._parameters:
            first_word, second_word = parameter.pair or ("", "")
            if words in ((parameter.name,), (first_word, parameter.operator, second_word)):
                return parameter, words
        return None

    def _not_about(self, node: tree.Node) -> SpecError:
        ways = []
        for parameter in self._parameters:
            first, second = parameter.pair or ("", "")
            ways += [parameter.name] if parameter.name != "difference" else []
            ways += [f"{first} {parameter.operator} {second}"] if parameter.operator else []
            ways += [f"{first} > {second}"] if parameter.pair else []
        hint = f"with these inputs, write it in terms of {listing((f'`{way}`' for way in ways), 'or')}"
        return SpecError(
            f"`{self._checker.written.typed(node)}` is not the parameter of this test", node.span, hint
        )

    def _bound(self, node: tree.Node, parameter: Parameter) -> Slot:
        """The same value typed twice is one sweep, so `mu = c(0, 1) vs mu != c(0, 1)` has two rows."""
        typed = (
            repr(node.value)
            if isinstance(node, tree.Number)
            else self._checker.written.typed(node).replace(" ", "")
        )
        if (parameter.name, typed) not in self._bounds:
            if len(self._bounds) >= 2 * limits.HYPOTHESES:
                raise SpecError(f"hypotheses may hold at most {2 * limits.HYPOTHESES} values", node.span)
            slot = self._bounds[parameter.name, typed] = self._slot(f"{self._name}_{parameter.name}")
            self._checker.sweep_value(slot.label, node, parameter.domain, f"`{parameter.name}`")
        return self._bounds[parameter.name, typed]

    def _slot(self, label: str) -> Slot:
        numbered = (label if count == 1 else f"{label}_{count}" for count in range(1, len(self._labels) + 2))
        label = next(name for name in numbered if name not in self._labels)
        self._labels.add(label)
        return Slot(label)

    def _prior(self, formula: tree.Formula, prefix: str, about: Parameter | None = None) -> StatedPrior:
        subject, link = formula.left or formula, None
        if isinstance(subject, tree.Call) and keyword(subject.name) in _LINKED:
            link = cast(Link, keyword(subject.name))
            subject = values.bind(subject, ["x"], required=1)["x"]
        if not (found := (about, ()) if about else self._subject(subject)):
            raise self._not_about(subject)
        parameter = found[0]
        if parameter in self._procedure.derived:
            name = self._procedure.parameter.name
            hint = f"state it for `{name}`, as in `prior: {name} ~ normal(0, 0.5)`"
            raise SpecError(
                f"`{self._checker.written.typed(subject)}` cannot take a prior of its own", subject.span, hint
            )
        if link and (parameter.low, parameter.high) != (LINKS[link].low, LINKS[link].high):
            raise SpecError(f"`{parameter.name}` cannot take a prior on the {link} scale", formula.span)
        call = formula.right
        if isinstance(call, tree.Name):
            call = tree.Call(call.span, call.text, ())
        if not isinstance(call, tree.Call):
            raise SpecError(
                "a distribution is needed here", call.span, "write `normal(0, 1)` or `cauchy(0, 0.707)`"
            )
        name = keyword(call.name)
        if name == "posterior" and parameter == self._procedure.parameter and not link:
            return self._posterior(call, prefix, formula.span)
        if name == "posterior":
            cause = f"an earlier study's posterior is a prior for `{self._procedure.parameter.name}`"
            raise SpecError(cause, formula.span)
        if name not in DISTRIBUTIONS:
            hint = suggestion({"t": "student_t"}.get(name, name), [*DISTRIBUTIONS, "posterior"])
            raise SpecError(f"there is no prior distribution `{call.name}`", call.span, hint)
        distribution = DISTRIBUTIONS[name]
        given = values.bind(
            call, distribution.arguments, required=len(distribution.arguments) - distribution.optional
        )
        slots = {
            argument: self._slot(prefix + argument)
            for argument in distribution.arguments
            if argument in given
        }
        for argument, slot in slots.items():
            domain = POSITIVE if argument in distribution.positive else REAL
            self._checker.sweep_value(slot.label, given[argument], domain, f"the prior's `{argument}`")
        return StatedPrior(parameter, link, name, tuple(slots.values()), formula.span)

    def _posterior(self, call: tree.Call, prefix: str, span: Span) -> StatedPrior:
        """`posterior(t = 2.3, n = 40)`: the summaries of any test of the same parameter."""
        own, given = self._procedure, {keyword(each.name or ""): each.value for each in call.arguments}
        alike = [one for one in (own, *PROCEDURES.values()) if one.parameter == own.parameter]
        forms = [Earlier(one.name, form) for one in alike for form in one.forms]
        earlier = next((one for one in forms if sorted(one.summaries) == sorted(given)), None)
        if earlier is None or len(given) != len(call.arguments):
            ways = dict.fromkeys(f"`{', '.join(one.summaries)}`" for one in forms)
            hint = f"give, each by its name, {listing(ways, 'or')}"
            raise SpecError("`posterior()` takes the summaries of the earlier study", call.span, hint)
        slots = tuple(self._slot(prefix + name) for name in earlier.summaries)
        for name, slot in zip(earlier.summaries, slots, strict=True):
            self._checker.sweep_value(
                slot.label, given[name], SUMMARIES[name].domain, f"the earlier `{name}`"
            )
        return StatedPrior(own.parameter, None, "posterior", slots, span, earlier)
