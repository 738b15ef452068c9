"""A document's figures as files."""

from collections.abc import Iterable, Iterator

from bayesdsl.report.document import Block, Document, Figure, Folded
from bayesdsl.report.drawing.layout import lay_out
from bayesdsl.report.drawing.scene import Scene
from bayesdsl.report.drawing.svg import svg
from bayesdsl.report.numbers import Numbers


def figure_files(document: Document, numbers: Numbers, extension: str) -> dict[str, bytes]:
    """Named by their numbers in the document: `2-robustness.svg`."""
    figures = _figures(block for chapter in document.chapters for block in chapter.blocks)
    return {
        f"{number}-{figure.name}.{extension}": _content(lay_out(figure, numbers), extension)
        for number, figure in enumerate(figures, 1)
    }


def _figures(blocks: Iterable[Block]) -> Iterator[Figure]:
    for block in blocks:
        if isinstance(block, Figure):
            yield block
        elif isinstance(block, Folded):
            yield from _figures(block.blocks)


def _content(scene: Scene, extension: str) -> bytes:
    if extension == "svg":
        return svg(scene, standalone=True).encode()
    from bayesdsl.report.drawing.paint import painted  # matplotlib is slow to load

    return painted(scene, extension)
