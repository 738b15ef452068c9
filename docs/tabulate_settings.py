"""Writes settings.md from the declarations in the code: `python docs/tabulate_settings.py`."""

import re
from importlib import import_module
from pathlib import Path

from bayesdsl.families import LANGUAGE
from bayesdsl.interpreter.common import COMMON

PAGE = Path(__file__).with_name("settings.md")
HEAD = """# Settings

Every setting of the language, by the kind of test that takes it. This page is written from the code by
`python docs/tabulate_settings.py`.
"""


def table(title, settings, shown):
    """A setting that an earlier table has `shown`, word for word, is only named."""
    lines, repeated = ["| Setting | Meaning | Takes | Default |", "|---|---|---|---|"], []
    for setting in settings:
        cells = (f"`{setting.name}`", setting.help, setting.takes, setting.usual or "")
        if cells in shown:
            repeated.append(cells[0])
        else:
            shown.add(cells)
            lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    parts = [f"## {title}"]
    if len(repeated) < len(settings):
        parts.append("\n".join(lines))
    if repeated:
        parts.append(f"These settings from above apply here too: {', '.join(repeated)}.")
    return "\n\n".join(parts) + "\n"


def page():
    shown = set()
    tables = [table("Any test", COMMON, shown)]
    for family in reversed(LANGUAGE.families):
        title = re.split(r"\.\s|\.$", import_module(family.package).__doc__)[0]
        tables.append(table(title, family.settings, shown))
    return "\n".join([HEAD, *tables])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
