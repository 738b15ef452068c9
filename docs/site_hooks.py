"""MkDocs hooks, for the two things that the pages write as GitHub does."""

import re

from latex2mathml.converter import convert

EQUATION = re.compile(r"^```math\n(.*?)^```", re.MULTILINE | re.DOTALL)
TABLE_CODE = re.compile(r"`[^`\n]*`")


def on_page_markdown(markdown, **_):
    # GitHub needs a bar escaped inside a table's code, where MkDocs would show the backslash.
    markdown = TABLE_CODE.sub(lambda code: code[0].replace(r"\|", "|"), markdown)
    # MathML needs no script in the browser.
    return EQUATION.sub(
        lambda tex: f'<div class="equation">{convert(tex[1], display="block")}</div>', markdown
    )
