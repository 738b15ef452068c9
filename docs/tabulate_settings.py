"""Writes settings.md from the declarations in the code: `python docs/tabulate_settings.py`."""

from importlib import import_module
from pathlib import Path

from bayesdsl.families import LANGUAGE
from bayesdsl.interpreter.common import COMMON

PAGE = Path(__file__).with_name("settings.md")
HEAD = """# Settings

Every setting of the language, by the kind of test that takes it. This page is written from the code by
`python docs/tabulate_settings.py`.
"""


def table(title, settings):
    lines = [f"## {title}", "", "| Setting | Meaning | Takes | Default |", "|---|---|---|---|"]
    for setting in settings:
        cells = (f"`{setting.name}`", setting.help, setting.takes, setting.usual or "")
        lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(lines) + "\n"


def page():
    titles = {family.package: import_module(family.package).__doc__ for family in LANGUAGE.families}
    tables = [
        table(titles[each.package].split("\n")[0].rstrip("."), each.settings) for each in LANGUAGE.families
    ]
    return "\n".join([HEAD, table("Any test", COMMON), *reversed(tables)])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
