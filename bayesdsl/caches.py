"""Where the parser's tables and the compiled templates are kept, which saves each run from building them."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from bayesdsl.version import VERSION


@cache
def cache_folder() -> Path | None:
    """The user's own, since what is read from it is run. None if there is none that can be written."""
    folder = user_cache_path("bayesdsl", appauthor=False, version=VERSION)
    if not folder.is_absolute():  # there is no home folder
        return None
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK | os.X_OK) else None
