"""How often does a t test give strong evidence? The prepared test goes to Dask's workers as it is.

For a cluster, give `Client` the address of its scheduler.
"""

import numpy as np
from dask.distributed import Client

import bayesdsl


def share_strong(test, effect, seed, n=30, studies=10_000):
    x = np.random.default_rng(seed).normal(effect, 1, (studies, n))
    t = x.mean(axis=1) / x.std(axis=1, ddof=1) * np.sqrt(n)
    return np.mean(test(t=t, n=n).analyses[0].log_bf["H1"] > np.log(10))


if __name__ == "__main__":
    test = bayesdsl.prepare("H0: delta = 0 vs H1: delta != 0")
    effects = [0, 0.2, 0.5, 0.8]
    with Client(n_workers=2, dashboard_address=None) as client:
        shares = [client.submit(share_strong, test, effect, seed) for seed, effect in enumerate(effects)]
        for effect, share in zip(effects, client.gather(shares), strict=True):
            print(f"delta = {effect}: BF10 > 10 in {share:.1%} of studies")
