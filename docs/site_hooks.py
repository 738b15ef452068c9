"""MkDocs hooks. Equations become MathML when the site is built, so that no page loads a script for them."""

import re

from latex2mathml.converter import convert

EQUATION = re.compile(r"^```math\n(.*?)^```", re.MULTILINE | re.DOTALL)


def on_page_markdown(markdown, **_):
    return EQUATION.sub(
        lambda tex: f'<div class="equation">{convert(tex[1], display="block")}</div>', markdown
    )
