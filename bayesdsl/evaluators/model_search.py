"""Inclusion probabilities where the submodels are too many to list, from any source of Bayes factors.

Gibbs samplers, with a fixed seed, move from model to model. They average each term's probability given the
other terms, which varies far less than its presence does (Rao-Blackwellisation). The spread between
independent chains gives the error. Where the models met hold most of the probability, their exact sum does
better still, and the chains need only say what lies outside it.

A model is a row of flags, one for each term. `contains[j, k]` says that term j needs term k, an earlier one.
"""

from collections.abc import Callable, Mapping
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesdsl.arrays import Bools, Floats
from bayesdsl.errors import SpecError
from bayesdsl.numerics.ranking import largest

TOLERANCE = 0.01  # of every inclusion probability, as `STANDARD_ERRORS` standard errors
STANDARD_ERRORS = 3.5
_CHAINS = 32
_WALKERS = 512  # a chain that needs more draws splits into several walkers, up to so many in all
_SWEEPS = 6  # over all the terms, in a round
_ROUNDS, _MOST_WEIGHED = 120, 10**7
MOST_SUMMED, _REMEMBERED = 100_000, 10**6  # models met whose weights are summed exactly, and are kept at all
# A set of models this improbable, or with this relative error, gets its own chains.
_RARE, _VAGUE = 1e-4, 0.05
_OWN_CHAINS, _OWN_ROUNDS = 8, 4  # they double in each round, while the set's total is in doubt
_LINKED = 0.3  # terms whose presence is correlated more than this are also moved together


class Search(NamedTuple):
    """`log_sides` holds ln of the summed weights of four sets of models for each term.

    They are those with the term, those without it, and the same two among its matched models.
    """

    log_total: float
    log_sides: Floats  # (4, terms)
    side_errors: Floats  # their standard errors
    error: float  # bounds that of the inclusion probabilities
    leading: Bools  # the weightiest models, best first
    draws: Bools  # from the posterior
    weighed: int  # how many models were


def search(
    log_weight: Callable[[Bools], Floats],
    contains: Bools,
    leading: int,
    advance: Callable[[float], None] = lambda _: None,
) -> Search:
    """`log_weight` gives ln(prior x Bayes factor) of some models. Recent and weighty ones are remembered."""
    space = _Space(log_weight, contains, advance)
    terms = len(contains)
    sizes = np.linspace(0, 1, _CHAINS)[:, None]  # from no term to all, so that slow mixing shows as error
    walkers = _Walkers(space, space.draw(np.tile(sizes, terms)), np.ones((_CHAINS, terms), bool))
    rounds: list[tuple[int, Floats]] = []
    for done in range(_ROUNDS):
        before = space.known() if done and space.weighed <= MOST_SUMMED else None
        sides, visited = walkers.run(_SWEEPS)
        rounds.append((len(walkers.models), sides.reshape(4, _CHAINS, -1, terms).mean(axis=2)))
        space.adapt(visited.reshape(-1, terms), sides.mean(axis=1))
        if not done:
            _add_leaps(space)
        else:
            counts, settled = zip(*rounds[max(1, len(rounds) // 4) :], strict=True)
            shares, errors = _mean_and_error(np.average(settled, axis=0, weights=counts))
            if before:
                summed, doubts = _mostly_summed(space, *before, visited)
                shares, errors = np.where(doubts < errors, summed, shares), np.minimum(doubts, errors)
            error = STANDARD_ERRORS * float(errors[:2].max())
            if error <= TOLERANCE or space.weighed > _MOST_WEIGHED:
                break
            space.done = max(space.done, 0.8 * (TOLERANCE / error) ** 2)
        walkers = walkers.split(min(2 if done else 4, _WALKERS // len(walkers.models)))
    if error > TOLERANCE:
        raise SpecError(
            f"the search of these models did not settle: inclusion probabilities are only within {error:.3f}",
            hint="drop predictors that nearly repeat one another, or put terms that need no test in `keep`",
        )

    space.done = 0.8
    (log_total,), (total_error,) = walkers.log_totals(1, sides)
    shares = np.maximum(shares, np.finfo(float).tiny)
    log_sides, side_errors = log_total + np.log(shares), errors / shares
    if (rare := (shares < _RARE) | (side_errors > _VAGUE)).any():
        log_sides[rare], own_errors = _rare_sides(walkers, rare)
        side_errors[rare] = np.hypot(own_errors, total_error)
    models, weights = space.known()
    draws = visited.reshape(-1, terms)
    return Search(
        log_total, log_sides, side_errors, error, models[largest(weights, leading)], draws, space.weighed
    )


def _add_leaps(space: "_Space") -> None:
    """Joint moves from the best model to far ones that rival it, as when a total can stand in for its parts.

    Each term is held the other way from the best model, while the full model is pruned greedily.
    """
    models, weights = space.known()
    best, own = models[weights.argmax()], np.eye(len(space.contains), dtype=bool)
    held = np.where(best[:, None], own | space.contains.T, own | space.contains)
    plain = np.where(held, ~best[:, None], best)
    rivals = _Walkers(space, plain | ~held, ~held, heat=0)
    rivals.run(_SWEEPS // 2)
    space.add_moves((rivals.models ^ best)[space.weigh(rivals.models) > space.weigh(plain) + 1])


def _mean_and_error(chains: Floats) -> tuple[Floats, Floats]:
    return chains.mean(axis=1), chains.std(axis=1, ddof=1) / _CHAINS**0.5


def _mostly_summed(
    space: "_Space", known: Bools, log_weights: Floats, visited: Bools
) -> tuple[Floats, Floats]:
    """The sides' probabilities and errors, with the exact mean over the `known` models for a visit to one."""
    models = visited.swapaxes(0, 1).reshape(-1, known.shape[1])
    exact = np.einsum("smt,m->st", space.sides(known), special.softmax(log_weights))
    each = np.where(space.met(models, frozenset(_keys(known)))[:, None], exact[:, None], space.sides(models))
    shares, errors = _mean_and_error(each.reshape(4, _CHAINS, -1, known.shape[1]).mean(axis=2))
    return shares, errors + 1 / len(models)  # the chains can have missed about that much


def _rare_sides(walkers: "_Walkers", rare: Bools) -> tuple[Floats, Floats]:
    """The totals of sets of models that the chains seldom enter, from chains confined to each set."""
    contains, none = walkers.space.contains, np.zeros_like(walkers.space.contains)
    own = np.eye(len(contains), dtype=bool)
    required = np.array([own | contains, none, own | contains, contains])[rare]
    barred = np.array([none, own | contains.T, contains.T, own | contains.T])[rare]
    sets, which = np.unique(np.stack([required, barred], axis=1), axis=0, return_inverse=True)
    required, barred = sets.repeat(_OWN_CHAINS, axis=0).transpose(1, 0, 2)
    starts = np.tile(walkers.models[:: len(walkers.models) // _OWN_CHAINS], (len(sets), 1))
    starts[::2] = True  # from the full model, a chain meets terms that only help together
    confined = _Walkers(walkers.space, starts & ~barred | required, ~(required | barred))
    confined.run(_SWEEPS // 2)
    walkers.space.done = 0.9
    (totals, errors), vague = np.zeros((2, len(sets))), np.arange(len(sets))
    for _ in range(_OWN_ROUNDS):
        totals[vague], errors[vague] = confined.log_totals(len(vague), confined.run(_SWEEPS // 2)[0])
        if not (going := errors[vague] > _VAGUE / 2).any():
            break
        kept = going.repeat(len(confined.models) // len(vague))
        vague, confined = (
            vague[going],
            _Walkers(walkers.space, confined.models[kept], confined.movable[kept]).split(2),
        )
    return totals[which.ravel()], errors[which.ravel()]


class _Space:
    """The models, with the weight of each one that has been met."""

    def __init__(
        self, log_weight: Callable[[Bools], Floats], contains: Bools, advance: Callable[[float], None]
    ) -> None:
        self.contains = contains
        self.done, self._advance = 0.0, advance  # the share of the search
        self.random = np.random.default_rng(0)
        # Moves of several terms at once: an interaction with its margins, and terms that prove to be linked.
        self.joint_moves = (contains | np.eye(len(contains), dtype=bool))[contains.any(axis=1)]
        self.chances = np.full(len(contains), 0.5)  # of each term, given its margins
        self.weighed = 0
        self._log_weight = log_weight
        self._needs = contains.T.astype(np.float32)
        self._weights: dict[bytes, float] = {}

    def weigh(self, models: Bools) -> Floats:
        self._advance(self.done)
        if len(self._weights) > _REMEMBERED:
            self._weights = self._best_and_latest(_REMEMBERED // 2)
        keys = _keys(models)
        new = {key: place for place, key in enumerate(keys) if key not in self._weights}
        self.weighed += len(new)
        if new:
            self._weights.update(zip(new, self._log_weight(models[list(new.values())]).tolist(), strict=True))
        return np.array([self._weights[key] for key in keys])

    def known(self, more: Mapping[bytes, float] | None = None) -> tuple[Bools, Floats]:
        """Up to `MOST_SUMMED` of the models met, and any `more`, with their weights."""
        kept = {**self._best_and_latest(MOST_SUMMED), **(more or {})}
        packed = np.frombuffer(b"".join(kept), np.uint8).reshape(len(kept), -1)
        return np.unpackbits(packed, axis=1, count=len(self.contains)).view(bool), np.fromiter(
            kept.values(), float
        )

    def met(self, models: Bools, known: frozenset[bytes]) -> Bools:
        return np.array([key in known for key in _keys(models)], bool)

    def allowed(self, models: Bools) -> Bools:
        """For each model and term, whether the model has the term's margins."""
        return np.equal(~models @ self._needs, 0) if self.contains.any() else np.ones_like(models)

    def sides(self, models: Bools) -> Bools:
        """Whether each model is on each side of each term, shaped (4, models, terms)."""
        outermost = np.equal(models @ self._needs.T, 0)
        return np.array([models, ~models, models & outermost, ~models & self.allowed(models)])

    def draw(self, chances: Floats) -> Bools:
        """A model for each row of `chances`, which are those of each term given its margins."""
        models = self.random.random(chances.shape) < chances
        return models & self.allowed(models)

    def adapt(self, visited: Bools, sides: Floats) -> None:
        """Learn from a round how likely each term is, and which ones are linked."""
        self.chances = np.clip(sides[2] / np.maximum(sides[2] + sides[3], 1e-9), 0.02, 0.98)
        centred = visited - visited.mean(axis=0)
        centred /= np.sqrt(np.square(centred).sum(axis=0) + 1)
        links = np.abs(centred.T @ centred) * ~(self.contains | self.contains.T)
        np.fill_diagonal(links, 0)
        own = np.eye(len(links), dtype=bool)
        pairs = (own | own[links.argmax(axis=1)])[links.max(axis=1) > _LINKED]
        self.add_moves(pairs)

    def add_moves(self, flips: Bools) -> None:
        self.joint_moves = np.unique(np.vstack([self.joint_moves, flips]), axis=0)

    def _best_and_latest(self, most: int) -> dict[bytes, float]:
        if len(self._weights) <= most:
            return self._weights
        weights = np.fromiter(self._weights.values(), float)
        kept = np.arange(len(weights)) >= len(weights) - most // 2
        kept[largest(weights, most // 2)] = True
        return dict(compress(self._weights.items(), kept))


def _keys(models: Bools) -> list[bytes]:
    packed = np.ascontiguousarray(np.packbits(models, axis=1))
    keys: list[bytes] = packed.view(f"V{packed.shape[1]}").ravel().tolist()
    return keys


class _Walkers:
    """Markov chains that advance together. Each may change only its `movable` terms.

    Without `heat` they only move to better models.
    """

    def __init__(self, space: _Space, models: Bools, movable: Bools, heat: float = 1) -> None:
        self.space, self.models, self.movable, self._heat = space, models, movable, heat
        self._weights = space.weigh(models)

    def split(self, ways: int) -> "_Walkers":
        return _Walkers(self.space, self.models.repeat(ways, axis=0), self.movable.repeat(ways, axis=0))

    def run(self, sweeps: int) -> tuple[Floats, Bools]:
        """Each walker's estimates of the probabilities of the four sides, and its model after each sweep."""
        count, terms = self.models.shape
        sides, visited, each = np.zeros((4, count, terms)), [], np.arange(count)
        single, outermost = np.eye(terms, dtype=bool), np.count_nonzero(self.space.contains, axis=0) == 0
        for _ in range(sweeps):
            for term in self.space.random.permuted(np.tile(np.arange(terms), (count, 1)), axis=1).T:
                present = self.models[each, term]
                log_odds = self._move(single[term])
                has, lacks = special.expit(np.where(present, -log_odds, log_odds) * [[1], [-1]])
                free = np.isfinite(log_odds)
                sides[:, each, term] += (
                    has * outermost[term],
                    lacks * outermost[term],
                    has * free,
                    lacks * free,
                )
            for term in np.flatnonzero(~outermost).tolist():
                present = self.models[:, term].copy()
                log_odds = self._jump(term)
                sides[:2, :, term] += special.expit(np.where(present, -log_odds, log_odds) * [[1], [-1]])
            for move in self.space.joint_moves:
                self._move(move & self.movable)
            visited.append(self.models.copy())
        return sides / sweeps, np.array(visited)

    def _jump(self, term: int) -> Floats:
        """Drop a term with all the interactions that contain it, or add it with some of them drawn anew.

        Term by term it could leave only once they all had, which may take thousands of sweeps.
        """
        space, present = self.space, self.models[:, [term]]
        above, own = space.contains[:, term] & self.movable, np.arange(self.models.shape[1]) == term
        drawn = self.models | own | above & (space.random.random(above.shape) < space.chances)
        larger = np.where(present, self.models, drawn)
        above &= space.allowed(larger)
        log_chance = (above * np.log(np.where(larger, space.chances, 1 - space.chances))).sum(axis=1)
        return self._move(own | larger & above, np.where(present[:, 0], log_chance, -log_chance))

    def _move(self, flips: Bools, log_bias: Floats | float = 0.0) -> Floats:
        """Choose between each model and the same with `flips`. Returns the log odds of changing.

        `log_bias` is ln of the chance of proposing the way back over that of proposing these flips.
        """
        proposed = self.models ^ flips
        possible = ~(flips & ~self.movable | proposed & ~self.space.allowed(proposed)).any(axis=1)
        weights = np.full(len(flips), -np.inf)
        weights[possible] = self.space.weigh(proposed[possible])
        log_odds: Floats = weights - self._weights + log_bias
        moved = self._heat * self.space.random.logistic(size=len(flips)) < log_odds
        self.models[moved], self._weights[moved] = proposed[moved], weights[moved]
        return log_odds

    def log_totals(self, sets: int, sides: Floats) -> tuple[Floats, Floats]:
        """ln of the summed weights of all the models in reach, with its error, for each of `sets` of walkers.

        The models met so far are summed exactly. The rest come from bridge sampling (Meng and Wong 1996)
        between the walkers' next models and models whose terms are drawn independently.
        """
        space, terms = self.space, self.models.shape[1]
        known, known_weights = space.known(dict(zip(_keys(self.models), self._weights.tolist(), strict=True)))
        met = frozenset(_keys(known))
        visited = self.run(_SWEEPS)[1].reshape(_SWEEPS, sets, -1, terms)
        totals, errors = np.empty((2, sets))
        for place, (has, _, _, lacks) in enumerate(
            sides.reshape(4, sets, -1, terms).mean(axis=2).swapaxes(0, 1)
        ):
            walked = visited[:, place]
            fixed = ~self.movable[place * walked.shape[1]]
            chances = np.where(
                fixed, walked[0, 0], np.clip(has / np.maximum(has + lacks, 1e-9), 0.002, 0.998)
            )
            drawn = space.draw(np.tile(chances, (4 * walked[..., 0].size, 1)))
            models = np.vstack([walked.reshape(-1, terms), drawn])
            new = ~space.met(models, met)
            log_chance = np.log(np.where(models, chances, 1 - chances * space.allowed(models))).sum(axis=1)
            log_ratios = np.full(len(models), -np.inf)
            log_ratios[new] = space.weigh(models[new]) - log_chance[new]
            inside = (known[:, fixed] == walked[0, 0, fixed]).all(axis=1)
            totals[place], errors[place] = _bridge(
                float(special.logsumexp(known_weights[inside])),
                log_ratios.reshape(-1, walked.shape[1]),
                walked[..., 0].size,
            )
        return totals, errors


def _bridge(log_known: float, log_ratios: Floats, walked: int) -> tuple[float, float]:
    """Solves Z = known + sum of w / (walked w / Z + drawn), and gives ln Z with its standard error.

    w is a model's weight over its chance of being drawn. Each column of `log_ratios` is a walker's.
    """
    log_odds = log_ratios + np.log(walked / (log_ratios.size - walked))
    low, high = log_known, max(log_known, float(log_odds.max())) + 40
    for _ in range(60):
        middle = (low + high) / 2
        shares = special.expit(log_odds - middle) / walked
        low, high = (middle, high) if np.exp(log_known - middle) + shares.sum() > 1 else (low, middle)
    slope = np.exp(log_known - middle) + (shares * (1 - shares * walked)).sum()
    return middle, float(shares.sum(axis=0).std(ddof=1) * shares.shape[1] ** 0.5 / slope)
