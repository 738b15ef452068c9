"""Nested and crossed generalised models, by plain importance sampling of all their effects at once.

`python -m tests.oracles.mixed_outcomes` takes some minutes, and prints the values that the tests expect.
Each SD comes from an adapted, folded t distribution, and the effects from a t distribution about their mode.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import linalg, sparse, special, stats

FREEDOM, PAIRS = 400, 24  # of the effects, for each draw of the variances


def simulated(seed, subjects, items, sds, counts=False, nested=False):
    """Two conditions for each subject and item. If `nested`, each subject has items of its own."""
    rng = np.random.default_rng(seed)
    subject, item, second = (axis.ravel() for axis in np.indices((subjects, items, 2)))
    item = item + nested * items * subject
    effects = [rng.normal(0, sd, item.max() + subjects) for sd in sds]
    eta = 0.5 + effects[0][subject] + effects[1][item] + (second - 0.5) * (0.6 + effects[2][subject])
    y = rng.poisson(np.exp(eta)) if counts else 1 * (rng.logistic(size=len(eta)) < eta)
    return pd.DataFrame({"y": y, "cond": np.array(["a", "b"])[second], "id": subject, "item": item})


# The data, the groupings with an intercept, those with a slope, and the family.
DESIGNS = {
    "nested counts": (
        simulated(1, 8, 3, (0.7, 0.5, 0), counts=True, nested=True),
        ["id", "item"],
        [],
        "poisson",
    ),
    "nested outcomes": (simulated(2, 12, 4, (1, 1, 0), nested=True), ["id", "item"], [], "binomial"),
    "crossed counts": (simulated(3, 10, 6, (0.7, 0.5, 0.4), counts=True), ["id", "item"], ["id"], "poisson"),
    "crossed outcomes": (simulated(4, 26, 20, (1, 0.7, 0.8)), ["id", "item"], ["id"], "binomial"),
}


def log_marginal(data, intercepts, slopes, family, effect, draws):
    """With its standard error."""
    y, rng = data["y"].to_numpy(float), np.random.default_rng(0)
    coded = np.where(data["cond"] == data["cond"].max(), 1, -1)[:, None] / np.sqrt(2)
    blocks = [pd.get_dummies(data[name]).to_numpy(float) for name in intercepts]
    blocks += [pd.get_dummies(data[name]).to_numpy(float) * coded for name in slopes]
    random = len(blocks)
    blocks += [coded - coded.mean()] * effect
    x, widths = np.hstack([np.ones((len(y), 1)), *blocks]), [block.shape[1] for block in blocks]
    binomial, size = family == "binomial", x.shape[1]
    products = sparse.vstack([sparse.csr_array(np.outer(row, row).reshape(1, -1)) for row in x]).T.tocsr()

    def given(sds, mode):
        precision = np.append(0, np.repeat(sds**-2.0, widths))
        for _ in range(50):
            mean = special.expit(x @ mode) if binomial else np.exp(x @ mode)
            hessian = (products @ (mean * (1 - mean * binomial))).reshape(size, size) + np.diag(precision)
            gradient = x.T @ (y - mean) - precision * mode
            if binomial:  # the intercept is logistic; that of counts is flat
                gradient[0] -= np.tanh(mode[0] / 2)
                hessian[0, 0] += 0.5 / np.cosh(mode[0] / 2) ** 2
            root = np.linalg.cholesky(hessian)
            step = linalg.cho_solve((root, True), gradient)
            mode = mode + step / max(1, np.abs(x @ step).max())
            if step @ gradient < 0.3:
                break
        z = rng.standard_normal((PAIRS, size)) / np.sqrt(rng.chisquare(FREEDOM, (PAIRS, 1)) / FREEDOM)
        z = np.vstack([z, -z])
        points = mode + linalg.solve_triangular(root.T, z.T).T
        eta = points @ x.T
        joint = eta @ y - (np.log1p(np.exp(eta)) if binomial else np.exp(eta)).sum(axis=1)
        joint += np.log(precision[1:] / (2 * np.pi)).sum() / 2 - points**2 @ precision / 2
        joint -= 2 * np.log(2 * np.cosh(points[:, 0] / 2)) if binomial else 0
        proposal = special.gammaln((FREEDOM + size) / 2) - special.gammaln(FREEDOM / 2)
        proposal += np.log(root.diagonal()).sum() - size / 2 * np.log(FREEDOM * np.pi)
        proposal -= (FREEDOM + size) / 2 * np.log1p((z**2).sum(axis=1) / FREEDOM)
        return special.logsumexp(joint - proposal) - np.log(len(z)), mode

    # An effect is Cauchy if one over its SD is half-normal. That SD is drawn from its prior.
    centre, spread, start = np.full(random, 0.5), np.full(random, 0.7), np.zeros(size)
    for count in (300, 300, 600, draws):
        outer = stats.t(6, centre, spread)
        sds = np.abs(outer.rvs((count, random), random_state=rng))
        weights = np.log(stats.halfcauchy.pdf(sds) / (outer.pdf(sds) + outer.pdf(-sds))).sum(axis=1)
        start = given(np.append(centre, [1.0] * effect), start)[1]
        every = np.hstack([sds, 0.5 / np.abs(rng.standard_normal((count, int(effect))))])
        shares = special.softmax(weights := weights + [given(each, start)[0] for each in every])
        centre = shares @ sds
        spread = 1.1 * np.sqrt(shares @ (sds - centre) ** 2)
    return special.logsumexp(weights) - np.log(draws), shares.std() * np.sqrt(draws)


def log_bf(data, intercepts, slopes, family, draws):
    (without, first), (including, second) = (
        log_marginal(data, intercepts, slopes, family, effect, draws) for effect in (False, True)
    )
    return including - without, np.hypot(first, second)


if __name__ == "__main__":
    crossed = pd.read_csv(Path(__file__).parents[2] / "examples" / "data" / "crossed.csv")
    for name, design in {
        "crossed.csv": (crossed, ["id", "item"], ["id", "item"], "binomial"),
        **DESIGNS,
    }.items():
        print("{}: ln BF {:.4f}, standard error {:.4f}".format(name, *log_bf(*design, 20_000)), flush=True)
