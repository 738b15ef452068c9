"""For the families that have yet to declare their settings and offer a model."""
# ruff: noqa
# mypy: ignore-errors

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from types import SimpleNamespace

import numpy as np

from bayesdsl import limits
from bayesdsl.errors import SpecError
from bayesdsl.interpreter import layout, settings as S
from bayesdsl.interpreter.check import _cases
from bayesdsl.interpreter.family import Groups, Plan
from bayesdsl.interpreter.observations import Dataset
from bayesdsl.interpreter.schema import summands
from bayesdsl.results.analysis import Tables
from bayesdsl.results.evidence import Chances
from bayesdsl.results.model import Description, Model, Planning
from bayesdsl.results.robustness import PriorWidth, Robustness


def Deferred(**makers):
    return Tables(makers, {})


class _Old:
    def __init__(
        self,
        kind,
        family,
        hypotheses,
        outcome,
        log_prior,
        inputs,
        varying=(),
        statements={},
        priors=(),
        describe=lambda rows: {},
        facts={},
        tables=Deferred(),
        curves=Deferred(),
        notes=(),
    ):
        self.told = Description(family, kind, statements, priors, facts, notes, inputs, hypotheses, log_prior)
        self.outcome, self.statistics, self.old_tables, self.curves = outcome, describe, tables, curves
        self.many_hypotheses = kind == "models"
        self.tolerance = np.inf if outcome.method == "simulation" else 0.01

    def description(self):
        return self.told

    def tables(self):
        return {name: partial(self.old_tables.__getitem__, name) for name in self.old_tables}

    def evaluate(self):
        return self.outcome

    def forecast(self):
        return self.outcome

    def running(self):
        return self.steps

    def _typed(self, table):
        if not table:
            return None
        name = next((n for n in table if n != "factor" and not n.startswith("log_bf")), None)
        names = list(self.told.hypotheses)
        logs = {0: 0 * table["factor"]} | {
            names.index(k[7:]): v for k, v in table.items() if k.startswith("log_bf:")
        }
        width = PriorWidth(
            name, table[name][0] / table["factor"][0] if name else 1, followed=np.array(list(logs))
        )
        return Robustness(width, table["factor"], np.column_stack(list(logs.values())))

    robustness = property(lambda self: self._typed(self.old_tables.get("robustness")))
    robustness_curve = property(lambda self: self._typed(self.curves.get("robustness")) or self.robustness)


class _OldModel(_Old, Model): ...


class _OldPlanning(_Old, Planning): ...


def Analysis(*arguments, **more):
    return (_OldPlanning if isinstance(arguments[3], Chances) else _OldModel)(*arguments, **more)


class _Data(Dataset):
    def __init__(self, checker):
        super().__init__(checker.data)
        self.checker = checker

    def expect(self, variables):
        for node, kind in variables:
            self.checker.variable(node, kind)

    def observe(self, variables):
        before = len(self.checker.faults)
        self.expect(variables)
        if self.checker.faults[before:]:
            raise self.checker.faults[before]
        return super().observe(variables)


@dataclass
class _Plan(Plan):
    question: object
    found: object

    def observe(self, data):
        if self.question._data:
            vars(data).update(vars(self.question._data))
        return self.question.groups

    def model(self, groups, rows):
        return self.found


def legacy(analyse, checker):
    question = Question(checker)
    try:
        return _Plan(question, analyse(question))
    except SpecError:
        if question.laid_out is None:
            raise
        with layout.placing(question.test, question.laid_out):
            raise


class Question:
    def __init__(self, checker):
        self.checker, self.written = checker, checker.written
        for name in ("source", "own", "span", "typed", "has", "place"):
            setattr(self, name, getattr(self.written, name))
        for name in ("faults", "gathering", "given", "take", "call", "prior", "sweep_value", "has_data"):
            setattr(self, name, getattr(checker, name))
        self.clauses, self.used, self._data, self.laid_out = self.written.all, checker.taken, None, None

    hypotheses = property(lambda self: self.checker.hypotheses())
    names = property(lambda self: tuple(one.label.text for one in self.hypotheses))
    formula = property(lambda self: self.checker.formula())
    words = property(
        lambda self: (
            self.hypotheses,
            type(self.written).words.func(self.written.__class__(self.source, self.own, self.clauses)),
        )[1]
    )
    cases = property(lambda self: self.checker.cases)

    @property
    def data(self):
        self._data = self._data or _Data(self.checker)
        return self._data

    def node(self, name):
        return self.checker.get(S.Expression(name, "", ""))

    def text(self, name):
        return self.checker.get(S.Text(name, ""))

    def word(self, name, choices, default):
        return self.checker.get(S.Choice(name, "", tuple(choices), default))

    def flag(self, name, default):
        return self.checker.get(S.Flag(name, "", default))

    def vector(self, name, domain):
        return self.checker.get(S.Vector(name, "", domain))

    def number(self, name, domain, default):
        return self.checker.get(S.Number(name, "", domain, default))

    def sweep(self, name, domain, default=None):
        self.checker.sweep(S.Swept(name, "", domain, default))

    def log_prior(self, rows):
        return rows.log_prior

    def rows(self, labels=None, summaries=None):
        checker = self.checker
        checker.probabilities()
        checker.probabilities = lambda: None
        checker.require_no_faults()
        self.groups = Groups(labels=labels or {}, summaries=summaries or {})
        self.test = SimpleNamespace(
            sweeps=checker.sweeps,
            cases=_cases(checker),
            hypotheses=checker.names,
            span=self.span,
            tests=checker._tests,
        )
        self.laid_out = layout.rows_of(self.test, self.groups)
        return self.laid_out
