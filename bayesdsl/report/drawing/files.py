"""A document's figures as files."""

from collections.abc import Iterable, Iterator

from bayesdsl.report.document import Block, Document, Figure, Folded
from bayesdsl.report.drawing.layout import lay_out
from bayesdsl.report.drawing.scene import Scene
from bayesdsl.report.drawing.svg import svg
from bayesdsl.report.numbers import Numbers

_BUNDLED_FONT = "Liberation Sans"  # vl-convert has it, and takes any letter that it lacks from the system
_LOOKALIKES = str.maketrans("∣∼⋅⋯", "|~·…")  # for signs of our own that it lacks
_POINT = 0.75  # in a CSS pixel
_PPI = 300


def figure_files(document: Document, numbers: Numbers, extension: str) -> dict[str, bytes]:
    """Named by their numbers in the document: `2-robustness.svg`."""
    figures = _figures(block for chapter in document.chapters for block in chapter.blocks)
    return {
        f"{number}-{figure.name}.{extension}": picture(lay_out(figure, numbers), extension)
        for number, figure in enumerate(figures, 1)
    }


def _figures(blocks: Iterable[Block]) -> Iterator[Figure]:
    for block in blocks:
        if isinstance(block, Figure):
            yield block
        elif isinstance(block, Folded):
            yield from _figures(block.blocks)


def picture(scene: Scene, extension: str) -> bytes:
    """The scene as an SVG, PNG or PDF file. The last two are converted from the first."""
    if extension == "svg":
        return svg(scene, standalone=True).encode()
    import vl_convert  # a large library, which most runs do without

    in_points = svg(scene, standalone=True, font=_BUNDLED_FONT, zoom=_POINT).translate(_LOOKALIKES)
    return (
        vl_convert.svg_to_pdf(in_points) if extension == "pdf" else vl_convert.svg_to_png(in_points, ppi=_PPI)
    )
