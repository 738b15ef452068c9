"""A scene as SVG. Its text stays text, and a page's style sheet can recolour it by class."""

from html import escape

from bayesdsl.arrays import Floats
from bayesdsl.report.drawing.scene import COLOURS, FONT, RISE, SCRIPT, Dots, Label, Paths, Scene, Shape

_ANCHORS = {0: "start", 0.5: "middle", 1: "end"}
_READERS_FONTS = "Helvetica, Arial, sans-serif"


def svg(scene: Scene, standalone: bool = False, font: str = _READERS_FONTS, zoom: float = 1) -> str:
    """The scene as SVG. Inside a page it has the page's background; as a file it has its own."""
    width, height = f"{scene.width:g}", f"{scene.height:g}"
    namespace = ' xmlns="http://www.w3.org/2000/svg"' * standalone
    lines = [
        f'<svg{namespace} viewBox="0 0 {width} {height}" '
        f'width="{zoom * scene.width:g}" height="{zoom * scene.height:g}" role="img" '
        f'aria-label="{escape(scene.alt)}" font-family="{font}" font-size="{FONT}" '
        'stroke-linejoin="round">',
        f"<title>{escape(scene.alt)}</title>",
        *[f'<rect width="{width}" height="{height}" fill="#fff"/>'] * standalone,
        *map(_element, scene.shapes),
        "</svg>\n",
    ]
    return "\n".join(lines)


def _element(shape: Shape) -> str:
    colour = f'class="{shape.colour}" color="{COLOURS[shape.colour]}"'
    match shape:
        case Paths(lines, _, stroke, fill, dash):
            path = "".join(
                f"M{_repeated('%.1f %.1f ', line)[:-1]}{'z' if fill else ''}" for line in lines if len(line)
            )
            paint = f'fill="currentColor" fill-opacity="{fill:.2g}"' if fill else 'fill="none"'
            paint += f' stroke="currentColor" stroke-width="{stroke}"' if stroke else ""
            paint += f' stroke-dasharray="{" ".join(map(str, dash))}"' if dash else ""
            return f'<path {colour} {paint} d="{path}"/>'
        case Dots(centres, _, radius, opacity):
            # A stroke of no length with round ends is the shortest way to write a dot.
            paint = f'stroke="currentColor" stroke-width="{2 * radius:g}" stroke-opacity="{opacity}"'
            path = _repeated("M%.1f %.1fh.01", centres)
            return f'<path {colour} fill="none" {paint} stroke-linecap="round" d="{path}"/>'
        case Label(_, x, y, anchor, _, size, angle):
            place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{_ANCHORS[anchor]}"'
            place += f' transform="rotate({-angle} {x:.1f} {y:.1f})"' if angle else ""
            place += f' font-size="{size}"' if size != FONT else ""
            return f'<text {colour} fill="currentColor" {place}>{_spans(shape)}</text>'


def _repeated(pattern: str, points: Floats) -> str:
    return pattern * len(points) % tuple(points.ravel().tolist())


def _spans(label: Label) -> str:
    spans, level = [], 0.0
    for text, style in label.runs:
        rise = RISE[style.script] * label.size
        look = f' dy="{level - rise:.1f}"' if rise != level else ""
        look += f' font-size="{SCRIPT * label.size:.1f}"' if style.script else ""
        look += ' font-style="italic"' * style.italic + ' font-weight="bold"' * style.bold
        spans.append(f"<tspan{look}>{escape(text)}</tspan>" if look else escape(text))
        level = rise
    return "".join(spans)
