"""Brings the output that the manual quotes up to date: `python docs/refresh_quotes.py`.

A page quotes in two ways, both of which refer to the last spec above them:

- A `console` block holds one command, and some paragraphs of what it prints. A `.bayes` file that it names is
  that spec.
- A line that starts with `> ` is a paragraph of that spec's Markdown report.

Each quoted paragraph is replaced by the real one that is most like it, so to add one, type its first words.
"""

import io
import re
import shlex
import shutil
from contextlib import chdir, redirect_stderr, redirect_stdout
from difflib import SequenceMatcher
from pathlib import Path
from tempfile import TemporaryDirectory

import bayesdsl
from bayesdsl.cli import main

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PART = re.compile(
    r"^```r\n(?P<spec>.*?)^```"
    r"|^```console\n\$ (?P<command>[^\n]*)\n(?P<printed>.*?)\n```"
    r"|^> (?P<quoted>[^\n]*)",
    re.MULTILINE | re.DOTALL,
)


def closest(quoted, output):
    paragraphs = output.strip("\n").split("\n\n")
    for paragraph in paragraphs:
        if paragraph.startswith(quoted):
            return paragraph
    return max(paragraphs, key=lambda real: SequenceMatcher(None, quoted.split(), real.split()).ratio())


def printed_by(command, spec):
    arguments = shlex.split(command)[1:]
    for name in arguments:
        if name.endswith(".bayes"):
            Path(name).write_text(spec, encoding="utf-8")
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(output):
        main(arguments)
    return output.getvalue()


def refreshed(text):
    spec = ""

    def refresh(part):
        nonlocal spec
        if part["command"]:
            output = printed_by(part["command"], spec)
            paragraphs = "\n\n".join(closest(each, output) for each in part["printed"].split("\n\n"))
            return f"```console\n$ {part['command']}\n{paragraphs}\n```"
        if part["quoted"]:
            return "> " + closest(part["quoted"], bayesdsl.run(spec).to_markdown())
        spec = part["spec"]
        return part[0]

    with TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(ROOT / "examples" / "data", "data")
        return PART.sub(refresh, text)


def quoting_pages():
    """The example report is output itself, and quotes nothing."""
    pages = [page for page in PAGES if page.parent.name != "example"]
    return [page for page in pages if re.search("^(```console|> )", page.read_text("utf-8"), re.MULTILINE)]


if __name__ == "__main__":
    for page in quoting_pages():
        page.write_text(refreshed(page.read_text("utf-8")), encoding="utf-8")
