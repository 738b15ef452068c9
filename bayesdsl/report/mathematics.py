"""Mathematics as a small tree that every format can set, read from the TeX of the wording catalogues."""

import re
from typing import Literal, NamedTuple, TypeAlias

from bayesdsl.errors import SpecError


class Symbol(NamedTuple):
    """A variable is italic; a word (a function's name, the user's text) is upright."""

    text: str
    kind: Literal["variable", "bold", "number", "operator", "word", "space"]


class Fraction(NamedTuple):
    top: "Math"
    bottom: "Math"
    bar: bool = True  # a binomial coefficient has none


class Root(NamedTuple):
    body: "Math"


class Accent(NamedTuple):
    body: "Math"
    name: str  # a key of ACCENTS


class Scripts(NamedTuple):
    base: "Node"
    below: "Math | None" = None
    above: "Math | None" = None


class Fenced(NamedTuple):
    """Brackets that grow with what they hold."""

    left: str
    body: "Math"
    right: str


class Math:
    """A row of symbols."""

    __slots__ = ("nodes",)

    def __init__(self, *nodes: "Node") -> None:
        self.nodes = nodes

    def __repr__(self) -> str:
        return f"Math{self.nodes!r}"


Node: TypeAlias = Symbol | Fraction | Root | Accent | Scripts | Fenced | Math


def _table(pairs: str) -> dict[str, str]:
    words = pairs.split()
    return dict(zip(words[::2], words[1::2], strict=True))


GREEK = _table(
    "alpha α beta β gamma γ delta δ varepsilon ε epsilon ε zeta ζ eta η theta θ iota ι kappa κ lambda λ "
    "mu μ nu ν xi ξ pi π rho ρ sigma σ tau τ upsilon υ phi ϕ varphi φ chi χ psi ψ omega ω Gamma Γ Delta Δ "
    "Theta Θ Lambda Λ Xi Ξ Pi Π Sigma Σ Phi Φ Psi Ψ Omega Ω ell ℓ infty ∞ partial ∂"
)
RELATIONS = _table(
    "sim ∼ neq ≠ ne ≠ leq ≤ le ≤ geq ≥ ge ≥ approx ≈ propto ∝ in ∈ rightarrow → to → mid ∣ equiv ≡ "
    "times × pm ± otimes ⊗ cup ∪ cap ∩ subset ⊂ subseteq ⊆ perp ⊥"
)
OPERATORS = RELATIONS | _table(
    "sum ∑ prod ∏ int ∫ iint ∬ cdot ⋅ cdots ⋯ ldots … dots … top ⊤ prime ′ lVert ‖ rVert ‖ | ‖ "
    "lvert | rvert | vert | { { } } % %"
)
ACCENTS = {"bar": "\u0304", "hat": "\u0302", "tilde": "\u0303"}
SPACES = {",": "\u2009", ";": " ", " ": " ", "!": "", "quad": "\u2003", "qquad": "\u2003\u2003"}
_FUNCTIONS = {"exp", "log", "ln", "det", "min", "max", "Pr", "tanh", "cosh", "sinh", "arcsin", "sin", "cos"}
_WORDS = r"\\(?:text|mathrm|operatorname)\{([^{}]*)\}"
_TOKEN = re.compile(rf"{_WORDS}|\\[A-Za-z]+|\\.|\d+(?:\.\d+|\{{,\}}\d+)?|\S")


def parse(tex: str, decimal: str = ".") -> Math:
    """Read TeX: the commands named above, scripts, frac, binom, sqrt, mathbf, left and right."""
    tokens = [match[0] for match in _TOKEN.finditer(tex)]
    try:
        return _Parser(tokens[::-1], decimal).row(None)
    except IndexError:
        raise SpecError(f"something is not closed in the wording's mathematics: {tex}") from None


class _Parser:
    def __init__(self, stack: list[str], decimal: str) -> None:
        self.stack = stack
        self.decimal = decimal

    def row(self, end: str | None) -> Math:
        nodes: list[Node] = []
        while (token := self.stack.pop() if self.stack or end else None) != end:
            if token in ("_", "^"):
                base = nodes.pop() if nodes else Math()
                scripts = base if isinstance(base, Scripts) else Scripts(base)
                script = self.argument()
                nodes.append(
                    scripts._replace(below=script) if token == "_" else scripts._replace(above=script)
                )
            elif token:
                nodes.append(self.atom(token))
        return Math(*nodes)

    def argument(self) -> Math:
        node = self.atom(self.stack.pop())
        return node if isinstance(node, Math) else Math(node)

    def atom(self, token: str) -> Node:
        if token == "{":
            return self.row("}")
        if word := re.fullmatch(_WORDS, token):
            return Symbol(word[1].replace("\\_", "_").replace("\\ ", " "), "word")
        if token[0] == "\\":
            return self.command(token[1:])
        if token[0].isdigit():
            return Symbol(re.sub(r"\.|\{,\}", self.decimal, token), "number")
        if token.isalpha():
            return Symbol(token, "variable")
        return Symbol({"-": "−", "'": "′"}.get(token, token), "operator")

    def command(self, name: str) -> Node:
        if name in GREEK:
            return Symbol(GREEK[name], "variable" if GREEK[name].islower() else "word")
        if name in OPERATORS:
            return Symbol(OPERATORS[name], "operator")
        if name in SPACES:
            return Symbol(SPACES[name], "space")
        if name in _FUNCTIONS:
            return Symbol(name, "word")
        if name in ACCENTS:
            return Accent(self.argument(), name)
        if name in ("frac", "tfrac", "dfrac"):
            return Fraction(self.argument(), self.argument())
        if name == "binom":
            return Fenced("(", Math(Fraction(self.argument(), self.argument(), bar=False)), ")")
        if name == "sqrt":
            return Root(self.argument())
        if name in ("mathbf", "boldsymbol"):
            nodes = self.argument().nodes
            return Math(*(Symbol(node.text, "bold") if isinstance(node, Symbol) else node for node in nodes))
        if name == "left":
            return Fenced(self.fence(), self.row("\\right"), self.fence())
        raise SpecError(
            f"the wording uses \\{name}, which is not among the TeX commands that reports can set"
        )

    def fence(self) -> str:
        token = self.stack.pop()
        return OPERATORS[token[1:]] if token[0] == "\\" else token.replace(".", "")
