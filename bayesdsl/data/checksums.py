"""SHA-256 of the data, by which a reader can tell that they have what was analysed."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from bayesdsl.data import labels
from bayesdsl.data.columns import Cells, Stored
from bayesdsl.errors import SpecError


def of_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise SpecError(f"{path.name} can no longer be read: {error.strerror}") from None


def of_columns(positions: Mapping[str, list[int]], load: Callable[[int], Stored]) -> str:
    """The checksum of the names and cells of data in memory."""
    digest = hashlib.sha256()
    for name, (position, *_) in positions.items():
        digest.update(repr(name).encode())
        with suppress(SpecError):  # a column that cannot be read was not analysed
            stored = load(position)
            if isinstance(stored, Cells):
                digest.update("\0".join(labels.texts(stored).tolist()).encode(errors="replace"))
            else:
                digest.update(np.ascontiguousarray(stored.values, dtype="<f8").data)
    return digest.hexdigest()
