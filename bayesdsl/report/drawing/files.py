"""A document's figures as files."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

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
    figures = list(_figures(block for chapter in document.chapters for block in chapter.blocks))
    names = (f"{number}-{figure.name}.{extension}" for number, figure in enumerate(figures, 1))
    return dict(zip(names, pictures((lay_out(each, numbers) for each in figures), extension), strict=True))


def _figures(blocks: Iterable[Block]) -> Iterator[Figure]:
    for block in blocks:
        if isinstance(block, Figure):
            yield block
        elif isinstance(block, Folded):
            yield from _figures(block.blocks)


def pictures(scenes: Iterable[Scene], extension: str) -> list[bytes]:
    """The scenes as SVG, PNG or PDF files. The last two are converted from the first, on all cores."""
    if extension == "svg":
        return [svg(scene, standalone=True).encode() for scene in scenes]
    texts = (svg(scene, standalone=True, font=_BUNDLED_FONT, zoom=_POINT) for scene in scenes)
    with ThreadPoolExecutor() as pool:
        return list(pool.map(partial(_converted, extension), texts))


def _converted(extension: str, text: str) -> bytes:
    import vl_convert  # a large library, which most runs do without

    text = text.translate(_LOOKALIKES)
    return vl_convert.svg_to_pdf(text) if extension == "pdf" else vl_convert.svg_to_png(text, ppi=_PPI)
