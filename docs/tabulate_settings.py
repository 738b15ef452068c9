"""Writes settings.md from the declarations in the code: `python docs/tabulate_settings.py`."""

import re
from importlib import import_module
from pathlib import Path

from bayesdsl.families import LANGUAGE
from bayesdsl.interpreter.common import COMMON

PAGE = Path(__file__).with_name("settings.md")
TITLES = {  # where the first words of a family's docstring would not do
    "bayesdsl.families.parameter": "Means, variances, correlations, proportions and rates",
    "bayesdsl.families.outliers": "Outliers",
}
HEAD = """# Settings

<!-- Written from the code by `python docs/tabulate_settings.py`. -->

This page lists every setting, by the kind of test that takes it.
The suffixes 1 and 2 name the first and second of two groups.
"""


def table(title, settings, shown):
    """A setting that an earlier table has `shown`, word for word, is only named."""
    lines, repeated = ["| Setting | Meaning | Takes |", "|---|---|---|"], []
    rows = {}
    for setting in settings:
        takes = re.sub(r" to (1e15|1,000,000,000)$", "", setting.takes)  # limits.md has these
        if twin := re.match(r"The same as `(\w+)`", setting.help):
            rows[twin[1]][0] += f", `{setting.name}`"
        else:
            default = f"; by default {setting.usual}" if setting.usual else ""
            name = setting.name if setting.name not in rows else setting.help
            rows[name] = [f"`{setting.name}`", setting.help, takes + default]
    for cells in map(tuple, rows.values()):
        if cells in shown:
            repeated.append(cells[0])
        else:
            shown.add(cells)
            lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    parts = [f"## {title}"]
    if len(repeated) < len(rows):
        parts.append("\n".join(lines))
    if repeated:
        parts.append(f"These apply as above: {', '.join(repeated)}.")
    return "\n\n".join(parts) + "\n"


def page():
    shown = set()
    tables = [table("Any test", COMMON, shown)]
    for family in reversed(LANGUAGE.families):
        title = TITLES.get(family.package) or re.split("[:,.]", import_module(family.package).__doc__)[0]
        tables.append(table(title, family.settings, shown))
    return "\n".join([HEAD, *tables])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
