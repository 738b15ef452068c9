"""What a run returns. Nothing is drawn or formatted until it is asked for."""

import os
import re
import zlib
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from bayesdsl.errors import SpecError, suggestion
from bayesdsl.report import quotes, references
from bayesdsl.report.compose import Depth, compose, own_words
from bayesdsl.report.document import Document, Paragraph
from bayesdsl.report.drawing.files import figure_files
from bayesdsl.report.exports.csv import as_csv
from bayesdsl.report.exports.json import as_dict, as_json
from bayesdsl.report.files import check_target, write_all
from bayesdsl.report.formats import html, latex, markdown, pandoc, terminal
from bayesdsl.report.wording import Words, works
from bayesdsl.results.analysis import Analysis, Results

FORMATS = ("text", "json", "md", "html", "csv", "tex", "bib")
_QUARTO = "QUARTO_DOCUMENT_PATH"  # set while Quarto renders, for a format that may not be HTML


class Report:
    """The results of a spec, in any format. `save` refuses to write over the `protected` files."""

    def __init__(
        self, results: Results, templates: Path | None = None, protected: Sequence[Path] = ()
    ) -> None:
        self._results = results
        self._templates = templates
        self._protected = [path.absolute() for path in protected]
        self._documents: dict[Depth, Document] = {}

    @property
    def analyses(self) -> tuple[Analysis, ...]:
        return self._results.analyses

    def to_dict(self) -> dict[str, Any]:
        return as_dict(self._results)

    def to_json(self) -> str:
        return as_json(self._results)

    def to_csv(self) -> str:
        return as_csv(self._results)

    def to_text(self) -> str:
        return terminal.render(self._document("answers"), self._words())

    def to_html(self) -> str:
        return html.render(self._document("figures"), self._words())

    def to_markdown(self) -> str:
        """The report in Markdown, without figures. `save` writes those as files beside it."""
        return markdown.render(self._document("tables"), self._words())

    def to_latex(self) -> str:
        """The report in LaTeX, without figures. `save` writes those as files beside it."""
        return latex.render(self._document("tables"), self._words())

    def to_bibtex(self) -> str:
        """The works that the report cites."""
        return references.bibtex(
            references.in_order(references.cited(self._document("figures")), works(self._templates))
        )

    def render(self, format: str) -> str:
        """The report in one of FORMATS."""
        if format not in FORMATS:
            raise SpecError(f"there is no format `{format}`", hint=suggestion(format, FORMATS))
        methods = {
            "text": self.to_text,
            "json": self.to_json,
            "md": self.to_markdown,
            "html": self.to_html,
            "csv": self.to_csv,
            "tex": self.to_latex,
            "bib": self.to_bibtex,
        }
        return methods[format]()

    def save(self, path: str | Path) -> list[Path]:
        """Write the format that the extension names, and return the files written."""
        path = Path(path)
        files = self._files(path, check_target(path, self._protected))
        write_all(files, self._protected)
        return list(files)

    def __str__(self) -> str:
        return self.to_text().rstrip("\n")

    __repr__ = __str__

    def quote(self, what: str = "bf", /, *names: str, test: int = 0, row: int = 0) -> quotes.Quote:
        """One result, to stand inside a sentence: "bf", "strength", "posterior", "estimate" or "answer".

        `names` choose hypotheses, as in `quote("bf", "H0", "H1")`. Tests and rows count from 0.
        """
        if not 0 <= test < len(self.analyses):
            raise SpecError(f"there is no test {test}; this report has {len(self.analyses)}, counted from 0")
        if what == "answer":
            blocks = self._document("answers").chapters[test].blocks
            return quotes.Quote(
                next(b.text for b in blocks if isinstance(b, Paragraph) and b.role == "answer")
            )
        analysis = self.analyses[test]
        return quotes.Quote(quotes.quote(what, names, analysis, row, own_words(analysis, self._words())))

    def _repr_html_(self) -> str:
        return html.render(self._document("figures"), self._words(), "notebook.html.j2")

    def _ipython_display_(self) -> None:
        display = import_module("IPython.display").display
        if _QUARTO in os.environ:
            pictures = self._figures("png").values()
            display(*pandoc.outputs(self._document("figures"), self._words(), pictures), raw=True)
        else:
            display({"text/plain": str(self), "text/html": self._repr_html_()}, raw=True)

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_documents": {}}

    def _words(self) -> Words:
        return Words(self._results.lang, templates=self._templates)

    def _document(self, depth: Depth) -> Document:
        if depth not in self._documents:
            self._documents[depth] = compose(self._results, self._words(), depth)
        return self._documents[depth]

    def _files(self, path: Path, format: str) -> dict[Path, bytes]:
        if format == "docx":
            from bayesdsl.report.formats import word  # python-docx is slow to load

            return {path: word.render(self._document("figures"), self._words())}
        if format in ("svg", "png", "pdf"):
            figures = self._figures(format)
            if not figures:
                raise SpecError(f"cannot write {path}: this report has no figures")
            paths = [path, *(path.with_name(f"{path.stem}-{name}") for name in list(figures)[1:])]
            return dict(zip(paths, figures.values(), strict=True))
        if format in ("md", "tex"):
            render, drawn = (markdown.render, "svg") if format == "md" else (latex.render, "pdf")
            folder = _figure_folder(path)
            figures = {f"{folder}/{name}": content for name, content in self._figures(drawn).items()}
            text = render(self._document("figures"), self._words(), list(figures))
            return {path: text.encode()} | {path.parent / name: content for name, content in figures.items()}
        # Without its byte order mark, Excel takes a UTF-8 file for the local code page.
        text = self.render(format)
        return {path: text.encode("utf-8-sig" if format == "csv" and not text.isascii() else "utf-8")}

    def _figures(self, extension: str) -> dict[str, bytes]:
        return figure_files(self._document("figures"), self._words().numbers, extension)


def _figure_folder(path: Path) -> str:
    """A name that LaTeX can read. Where that changes it, a checksum keeps `exp 1` apart from `exp-1`."""
    name = re.sub(r"[^\w.-]", "-", path.stem)
    return (
        f"{name}-figures" if name == path.stem else f"{name}-{zlib.crc32(os.fsencode(path.stem)):08x}-figures"
    )
