"""Slow, independent values for outlier probabilities, in mpmath."""

import mpmath as mp


def log_odds_by_series(p, nu, h, d, k):
    """delta / h is chi-square(p + 2J), with J negative binomial(nu / 2, h / (h + d)). For k / h up to 1e4."""
    with mp.workdps(40):
        p, nu, h, d, k = map(mp.mpf, (p, nu, h, d, k))
        x, far = k / h / 2, d / (h + d)
        last = int(x + 60 * mp.sqrt(x) + 200 + 2 * mp.sqrt(nu * far * x))
        weights = [(h / (h + d)) ** (nu / 2)]
        steps = [mp.exp(p / 2 * mp.log(x) - x - mp.loggamma(p / 2 + 1))]
        for j in range(last):
            weights.append(weights[-1] * far * (nu / 2 + j) / (j + 1))
            steps.append(steps[-1] * x / (p / 2 + j + 1))
        # P(chi-square(p + 2j) <= 2x) is the sum of steps[j:], so each tail is a sum of positive terms.
        lower = upper = mass = 0
        above = mp.gammainc(p / 2, x, regularized=True)
        for weight, step in zip(weights, steps, strict=True):
            mass += weight
            lower += mass * step
            upper += weight * above
            above += step
        if lower < 0.5:
            return float(mp.log1p(-lower) - mp.log(lower))
        upper += mp.betainc(last + 1, nu / 2, 0, far, regularized=True)
        return float(mp.log(upper) - mp.log(lower))


def log_odds_by_line(p, nu, h, d, k):
    """The generating function inverted along a vertical line through its saddle point. For large nu d / h."""
    with mp.workdps(40):
        p, nu, h, d, k = map(mp.mpf, (p, nu, h, d, k))

        def exponent(t):
            return (nu - p) / 2 * mp.log(1 - 2 * t * h) - nu / 2 * mp.log(1 - 2 * t * (h + d)) - t * k

        side = 1 if nu * d + p * h < k else -1
        low, high = (mp.mpf(0), 1 / (2 * (h + d))) if side > 0 else (-(nu + 2) / k, mp.mpf(0))
        for _ in range(200):
            t = (low + high) / 2
            slope = nu * (h + d) / (1 - 2 * t * (h + d)) - (nu - p) * h / (1 - 2 * t * h) - k - 1 / t
            low, high = (low, t) if slope > 0 else (t, high)
        bend = 2 * nu * ((h + d) / (1 - 2 * t * (h + d))) ** 2 - 2 * (nu - p) * (h / (1 - 2 * t * h)) ** 2
        width, peak = 1 / mp.sqrt(bend + 1 / t**2), exponent(t)
        area = mp.quad(
            lambda y: mp.re(mp.exp(exponent(t + 1j * y) - peak) / (t + 1j * y)),
            [width * step for step in (0, 1, 2, 4, 8, 16, 32)],
        )
        log_tail = peak + mp.log(side * area / mp.pi)
        return float(side * (log_tail - mp.log1p(-mp.exp(log_tail))))
