"""MkDocs hooks: for the order of search results, and two things that the pages write as GitHub does."""

import re

from latex2mathml.converter import convert

EQUATION = re.compile(r"^```math\n(.*?)^```", re.MULTILINE | re.DOTALL)
TABLE_CODE = re.compile(r"`[^`\n]*`")


def _mathml(equation):
    tex = re.sub(r"\\sim\b", r"\\thicksim", equation[1])  # latex2mathml sets \sim without its spaces
    return f'<div class="equation">{convert(tex, display="block")}</div>'


def on_page_markdown(markdown, page, **_):
    if page.file.src_uri.startswith(("example/", "numerics/", "limits", "benchmarks")):
        page.meta["search"] = {"boost": 0.2}  # a search should first find how to do a thing
    # GitHub needs a bar escaped inside a table's code, where MkDocs would show the backslash.
    markdown = TABLE_CODE.sub(lambda code: code[0].replace(r"\|", "|"), markdown)
    # MathML needs no script in the browser.
    return EQUATION.sub(_mathml, markdown)
