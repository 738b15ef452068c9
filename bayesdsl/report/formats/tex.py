"""Text and mathematics in TeX, for LaTeX and for Markdown's equations."""

from bayesdsl.report.mathematics import (
    GREEK,
    OPERATORS,
    Accent,
    Fenced,
    Fraction,
    Math,
    Node,
    Root,
    Scripts,
    Symbol,
)
from bayesdsl.report.runs import printable

_COMMANDS = {char: f"\\{name} " for name, char in reversed((GREEK | OPERATORS).items()) if char != "|"}
_COMMANDS |= {
    "−": "-",
    "′": "'",
    "&": r"\&",
    "#": r"\#",
    "\u2009": r"\,",
    "\u202f": r"\,",
    "\u2003": r"\quad ",
    " ": r"\ ",
}
_ESCAPES = str.maketrans(
    {char: f"${command.strip()}$" for char, command in _COMMANDS.items() if not char.isascii()}
    | {char: f"\\{char}" for char in "#$%&_{}"}
    # Braces stop ligatures, and keep a row's first character from being read as an option of `\\`.
    | {char: f"{{{char}}}" for char in "[]*"}
    | {"-": "-{}", "`": r"\textasciigrave{}", "'": r"\textquotesingle{}", '"': r"\textquotedbl{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "\u00a0": "~",
        "\u202f": r"\,",
        "✓": r"\checkmark{}",
        "✗": r"$\times$",
    }
)


def escaped(text: str) -> str:
    return printable(text).translate(_ESCAPES)


def tex(node: Node) -> str:
    match node:
        case Symbol(text, "word") if text not in _COMMANDS or text.isascii():
            return f"\\text{{{escaped(text)}}}"
        case Symbol(text, "bold"):
            return f"\\boldsymbol{{{_COMMANDS.get(text, text)}}}"
        case Symbol(text, "number") if "e" in text:
            return f"\\text{{{escaped(text)}}}"
        case Symbol(text, kind):
            written = "".join(_COMMANDS.get(char, char) for char in text)
            return written.replace(",", "{,}") if kind == "number" else written
        case Fraction(top, bottom, bar):
            command = r"\frac" if bar else r"\genfrac{}{}{0pt}{}"
            return f"{command}{{{tex(top)}}}{{{tex(bottom)}}}"
        case Root(body):
            return f"\\sqrt{{{tex(body)}}}"
        case Accent(body, name):
            return f"\\{name}{{{tex(body)}}}"
        case Scripts(base, below, above):
            scripts = "".join(f"{mark}{{{tex(part)}}}" for mark, part in (("_", below), ("^", above)) if part)
            return (f"{{{tex(base)}}}" if isinstance(base, Math | Scripts) else tex(base)) + scripts
        case Fenced(left, body, right):
            left, right = (_COMMANDS.get(fence, fence) or "." for fence in (left, right))
            return f"\\left{left}{tex(body)}\\right{right}"
        case Math():
            return "".join(map(tex, node.nodes))
