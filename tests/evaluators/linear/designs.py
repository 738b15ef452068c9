"""Simulated tables, in the form that the oracle reads, and the same as designs."""

import itertools

import numpy as np

from bayesdsl.evaluators.linear.design import Design, Factor, Scales, Term
from bayesdsl.evaluators.linear.engine import LinearEngine
from tests.oracles.linear import DEFAULT

RANDOM = ("id", "item", "school")


def crossing(replicates=1, **levels):
    rows = np.array(list(itertools.product(*map(range, levels.values()))) * replicates)
    return dict(zip(levels, rows.T, strict=True))


def nested(table, *names):
    """With the levels of each of these factors made distinct within those of the one before."""
    for outer, inner in itertools.pairwise(names):
        table = table | {inner: table[outer] * (table[inner].max() + 1) + table[inner]}
    return table


def slopes(unit, *names):
    return [unit, *(f"{term}:{unit}" for term in factorial(*names))]


def factorial(*names):
    return [":".join(each) for size in range(len(names)) for each in itertools.combinations(names, size + 1)]


def simulated(table, seed=0, **effects):
    """With numeric columns x and z, and a response that has main effects of these sizes."""
    rng, n = np.random.default_rng(seed), len(next(iter(table.values())))
    table = {**table, "x": 3 + rng.normal(size=n), "z": rng.normal(size=n)}
    y = rng.normal(size=n)
    for name, size in effects.items():
        column = table[name]
        y += size * (column if column.dtype == float else rng.normal(size=column.max() + 1)[column])
    return {**table, "y": y}


def subset(table, rows):
    return {name: column[rows] for name, column in table.items()}


def without(table, *rows):
    return {name: np.delete(column, rows) for name, column in table.items()}


def engine(table, terms, unequal=False):
    variables = {}
    for name, column in table.items():
        if name in ("y", "weights"):
            continue
        if column.dtype == float:
            variables[name] = column
        else:
            levels, codes = np.unique(column, return_inverse=True)
            variables[name] = Factor(codes, [str(level) for level in levels], name in RANDOM)
    coded = []
    for term in terms:
        label = term.replace("!", "")
        whole = frozenset(name[:-1] for name in term.split(":") if name.endswith("!"))
        coded.append(Term(tuple(label.split(":")), label, whole))
    return LinearEngine(Design(table["y"], variables, coded, table.get("weights")), unequal)


def one_row(scales=DEFAULT):
    """A random scale of None is the half-Cauchy prior."""
    return Scales(*np.array([scale or 1 for scale in scales], float)[:, None], half_cauchy=scales[1] is None)


def fit(table, terms, scales=DEFAULT):
    """ln BF of the model with all these terms, its reported error, and the method."""
    models = np.array([[False], [True]]).repeat(len(terms), axis=1)
    evidence = engine(table, terms).evidence(models, one_row(scales))
    return evidence.log_marginal[0, 1], evidence.error[0], evidence.method


def posterior(table, terms, scales=DEFAULT):
    return engine(table, terms).posterior(np.ones(len(terms), bool), one_row(scales))
