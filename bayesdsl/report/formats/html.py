"""The document as one self-contained HTML page, or as a fragment for a notebook."""

from base64 import b64encode
from html import escape

from markupsafe import Markup

from bayesdsl.report.document import Document, Figure, Text
from bayesdsl.report.drawing.layout import lay_out
from bayesdsl.report.drawing.scene import Scene
from bayesdsl.report.drawing.svg import svg
from bayesdsl.report.formats.panels import LONGEST_WORD, least_width, panels
from bayesdsl.report.formats.templating import fill
from bayesdsl.report.mathematics import Accent, Fenced, Fraction, Math, Node, Root, Scripts, Symbol
from bayesdsl.report.notation import with_powers
from bayesdsl.report.runs import plain, printable, runs
from bayesdsl.report.wording import Words

PRINTED_LINE = 104  # characters of a table across A4 paper
PHONE_LINE = 46

# Chromium misplaces true accents in common fonts, so these are set as ordinary overscripts.
_ACCENTS = {"bar": "−", "hat": "^", "tilde": "~"}
_TAGS = {"variable": "mi", "number": "mn", "operator": "mo", "word": "mtext", "space": "mtext"}


def render(document: Document, words: Words, template: str = "report.html.j2") -> str:
    scenes: dict[int, Scene] = {}  # a figure is laid out once, for the page and for its link

    def scene(figure: Figure) -> Scene:
        return scenes.get(id(figure)) or scenes.setdefault(id(figure), lay_out(figure, words.numbers))

    filters = {
        "inline": inline,
        "mathml": lambda math: Markup(_mathml(math)),
        "svg": lambda figure: Markup(svg(scene(figure))),
        "download": lambda figure: _data_address(svg(scene(figure), standalone=True)),
        "panels": lambda table: panels(table, [*map(least_width, table.columns)], PRINTED_LINE),
        "cramped": lambda table: sum(map(least_width, table.columns)) > PHONE_LINE,
        "unbreakable": lambda text: max(map(len, plain(text).split(" "))) > LONGEST_WORD,
    }
    return fill(template, document, words, filters)


def _data_address(picture: str) -> str:
    return f"data:image/svg+xml;base64,{b64encode(picture.encode()).decode()}"


def inline(text: Text) -> Markup:
    """Symbols inside a line are ordinary markup, which survives being pasted into a word processor."""
    pieces = []
    for piece, style in runs(with_powers(text)):
        piece = escape(piece, quote=False)
        tags = style.italic and "i", style.code and "code", style.script, style.bold and "b"
        for tag in filter(None, tags):
            piece = f"<{tag}>{piece}</{tag}>"
        pieces.append(piece)
    return Markup("".join(pieces))


def _mathml(node: Node) -> str:
    match node:
        case Symbol(text, "bold"):
            return f'<mtext class="bold">{escape(text)}</mtext>'
        case Symbol("(" | ")" | "[" | "]" | "{" | "}" | "|" | "‖" | "/" as text, "operator"):
            return f'<mo stretchy="false" lspace="0" rspace="0">{text}</mo>'
        case Symbol(text, kind):
            content = escape(printable(text)).replace(" ", "\u00a0")
            return f"<{_TAGS[kind]}>{content}</{_TAGS[kind]}>"
        case Fraction(top, bottom, bar):
            thickness = "" if bar else ' linethickness="0"'
            return f"<mfrac{thickness}>{_mathml(top)}{_mathml(bottom)}</mfrac>"
        case Root(body):
            return f"<msqrt>{_mathml(body)}</msqrt>"
        case Accent(body, name):
            return f"<mover>{_mathml(body)}<mtext>{_ACCENTS[name]}</mtext></mover>"
        case Scripts(base, below, above):
            names = ("under", "over") if base in (("∑", "operator"), ("∏", "operator")) else ("sub", "sup")
            tag = f"m{names[0] if below else ''}{names[1] if above else ''}"
            return f"<{tag}>{''.join(_mathml(part) for part in (base, below, above) if part)}</{tag}>"
        case Fenced(left, body, right):
            return f"<mrow><mo>{escape(left)}</mo>{_mathml(body)}<mo>{escape(right)}</mo></mrow>"
        case Math():
            row = "".join(map(_mathml, node.nodes))
            return f"<mrow>{row}</mrow>".replace("(</mo><mo>−", '(</mo><mo form="prefix">−')
