"""Cutting long arrays into runs, to bound memory and keep temporaries in the cache."""


def slices(length: int, step: int) -> list[slice]:
    """Runs of `step` items, or of one if `step` is 0. The last may reach past `length`."""
    step = max(step, 1)
    return [slice(start, start + step) for start in range(0, length, step)]
