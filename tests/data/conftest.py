import math

import pytest

from bayesdsl.data.columns import Numeric
from bayesdsl.data.sources import open_table
from bayesdsl.data.table import Reading


@pytest.fixture
def opened(tmp_path):
    """Open text or bytes as the file a.csv, or any other source as it is."""

    def open_it(source, *wanted, file="a.csv", **reading):
        if isinstance(source, str | bytes):
            (tmp_path / file).write_bytes(source.encode() if isinstance(source, str) else source)
            source = tmp_path / file
        return open_table(source, wanted, not wanted, Reading(**reading))

    return open_it


@pytest.fixture(scope="session")
def listed():
    """A typed column as a list of floats or labels, with None where it is missing."""

    def list_it(column):
        if isinstance(column, Numeric):
            return [None if math.isnan(value) else value for value in column.values.tolist()]
        return [column.levels[code] if code >= 0 else None for code in column.codes]

    return list_it
