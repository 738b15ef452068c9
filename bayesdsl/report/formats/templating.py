"""Filling the Jinja2 templates, the user's own first."""

from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

from bayesdsl.caches import cache_folder
from bayesdsl.errors import SpecError
from bayesdsl.report.document import Document
from bayesdsl.report.runs import plain, printable
from bayesdsl.report.wording import TEMPLATES, Words
from bayesdsl.version import VERSION


def fill(
    name: str,
    document: Document,
    words: Words,
    filters: Mapping[str, Any],
    **values: object,
) -> str:
    """Every template gets `document`, `words`, `version`, and the counters `tables` and `figures`."""
    import jinja2  # slow to load, and the terminal does without it

    kept = None if words.templates else cache_folder()
    environment = jinja2.Environment(
        bytecode_cache=jinja2.FileSystemBytecodeCache(str(kept)) if kept else None,
        loader=jinja2.FileSystemLoader([folder for folder in (words.templates, TEMPLATES) if folder]),
        autoescape=name.endswith(".html.j2"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "kind": lambda block: type(block).__name__.lower(),
        "next": next,
        "plain": plain,
        "lines": lambda text: [printable(line) for line in text.splitlines()],
        **filters,
    }
    environment.globals |= {"words": words, "version": VERSION, "tables": count(1), "figures": count(1)}
    try:
        return environment.get_template(name).render(document=document, **values)
    except jinja2.TemplateSyntaxError as error:
        raise SpecError(
            f"template {Path(error.filename or name)}, line {error.lineno}: {error.message}"
        ) from None
    except Exception as error:  # a user's template can fail in any way
        if not words.templates or isinstance(error, SpecError):
            raise
        raise SpecError(f"cannot fill {name} with the templates in {words.templates}: {error}") from None
