"""The specs of cases/oracle.jsonl, from a seed. Every second one is hard: huge, tiny or in a far tail."""

import math
import random

SEED, COUNT = 1, 500


class Draw:
    """It calls only `random()`, whose sequence is the same in every version of Python."""

    def __init__(self, source, hard):
        self.unit, self.hard = source.random, hard

    def one_of(self, *choices):
        return choices[int(self.unit() * len(choices))]

    def between(self, low, high):
        return round(low + (high - low) * self.unit(), 2)

    def spread(self, low, high):
        """Evenly in logs, to three digits."""
        return float(f"{low * math.pow(high / low, self.unit()):.3g}")

    def size(self, least=2):
        if not self.hard:
            return round(self.spread(8, 500))
        return self.one_of(least, 10**8, *[round(self.spread(least, 1e8))] * 4)

    def t(self):
        return self.one_of(-1, 1) * self.spread(0.01, 5000) if self.hard else self.between(-4, 6)

    def scale(self):
        return self.spread(0.01, 10) if self.hard else self.one_of(0.5, 0.707, 1, 1.414)

    def hypotheses(self, name, null=0):
        return f"H0: {name}={null} vs H1: {name}{self.one_of('!=', '>', '<')}{null}"

    def groups(self):
        return self.one_of(["n"], ["n1", "n2"])


def t_test(draw):
    hypotheses = draw.hypotheses("delta")
    if draw.unit() < 0.2:
        end = draw.spread(0.01, 1) if draw.hard else draw.one_of(0.05, 0.1, 0.2)
        hypotheses = f"H0: -{end} < delta < {end} vs H1: otherwise"
    informed = f"{draw.between(-0.5, 1)}, {draw.scale() if draw.hard else draw.between(0.1, 0.6)}"
    prior = draw.one_of(
        *[f"cauchy(0, {draw.scale()})"] * 4,
        f"cauchy({informed})",
        f"normal({informed})",
        f"student_t({draw.one_of(2, 3, 13, 30, 100)}, {informed})",
    )
    sizes = "; ".join(f"{name}={draw.size()}" for name in draw.groups())
    return f"{hypotheses}; t={draw.t()}; {sizes}; prior: delta ~ {prior}"


def common_effect(draw):
    studies = range(draw.one_of(2, 3, 4))
    columns = {"t": [draw.t() for _ in studies]}
    columns |= {name: [draw.size() for _ in studies] for name in draw.groups()}
    given = ", ".join(f"{name}=c{tuple(values)}" for name, values in columns.items())
    prior = f"prior: delta ~ cauchy(0, {draw.scale()})"
    return f"{draw.hypotheses('delta')}; meta({given}); {prior}; heterogeneity=FALSE"


def correlation(draw):
    r = draw.between(-0.9, 0.9)
    if draw.hard:
        r = draw.one_of(-1, 1) * draw.one_of(round(1 - draw.spread(1e-6, 0.1), 6), draw.spread(1e-4, 0.9))
    kappa = min(draw.scale(), 2)
    return f"{draw.hypotheses('rho')}; r={r}; n={draw.size(3)}; prior: rho ~ stretched_beta({kappa})"


def proportion(draw):
    n, null = draw.size(1), draw.one_of(0.002, 0.095, 0.998) if draw.hard else draw.one_of(0.25, 0.5)
    successes = draw.one_of(round(n * draw.unit()), *([0, n] if draw.hard else []))
    low, high = (0.3, 300) if draw.hard else (0.5, 5)
    prior = draw.one_of(
        f"p ~ beta({draw.spread(low, high)}, {draw.spread(low, high)})",
        f"logit(p) ~ logistic(logit({null}), {draw.scale()})",
    )
    return f"{draw.hypotheses('p', null)}; successes={successes}; n={n}; prior: {prior}"


def regression(draw):
    predictors = round(draw.spread(1, 200 if draw.hard else 6))
    r2 = draw.between(0.01, 0.8)
    if draw.hard:
        r2 = draw.one_of(round(1 - draw.spread(1e-6, 0.1), 6), draw.spread(1e-6, 0.9))
    given = f"R2={r2}; n={draw.size() + predictors}; predictors={predictors}"
    return f"H0: beta=0 vs H1: beta!=0; {given}; rscale_numeric={draw.scale()}"


def specs():
    source = random.Random(SEED)
    kinds = [*[t_test] * 5, common_effect, correlation, correlation, proportion, regression]
    return [kinds[line // 2 % len(kinds)](Draw(source, hard=line % 2 == 1)) for line in range(COUNT)]
