"""What the lists of jobs share."""

from benchmarks.job import Job, Truth

ORACLE, QUADRATURE = "oracle", "SciPy"
EXACT_PEER = Truth("peer")
OWN_ESTIMATE = Truth("own estimate", lambda d: 0)  # for a job beyond every oracle, which reads `error`
NO_TARGETS = {"api": None, "text": None, "html": None}
T, ONE_SIDED = "H0: delta = 0 vs H1: delta != 0", "H0: delta = 0 vs H1: delta > 0"
RHO, TAU = "H0: rho = 0 vs H1: rho != 0", "H0: tau = 0 vs H1: tau != 0"
PINGOUIN_T = "pg.bayesfactor_ttest(t, n, r=0.5**0.5)"


def drawn(draw, *size, **options):
    return lambda rng: draw(rng, *size, **options)


def by_row(source, value):
    """The truth for the first three rows, from a function of one row's columns."""
    return Truth(
        source, lambda d: [value(*row) for row in zip(*(x[:3].tolist() for x in d.values()), strict=True)]
    )


def sizes(name, label, spec, draws, peers, truth, **options):
    """One analysis of small data and of large. `draws` holds them by their descriptions."""
    return [
        Job(name + suffix, f"{label}, {size}", spec, draw, peers, truth, **options)
        for suffix, (size, draw) in zip(("", "-large"), draws.items(), strict=True)
    ]
