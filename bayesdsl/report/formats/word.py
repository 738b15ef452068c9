"""The document as a Word file, with real styles, numbered captions, tables and equations."""

from collections import Counter
from html import escape
from io import BytesIO

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Cm, Pt, RGBColor
from docx.text.paragraph import Paragraph as WordParagraph
from docx.text.run import Run

from bayesdsl.report.document import (
    Block,
    Document,
    Equation,
    Facts,
    Figure,
    Folded,
    Heading,
    Listing,
    Paragraph,
    Strong,
    Table,
    Text,
)
from bayesdsl.report.drawing.files import pictures
from bayesdsl.report.drawing.layout import lay_out
from bayesdsl.report.formats.panels import least_width, longest_cell, panels
from bayesdsl.report.mathematics import ACCENTS, Accent, Fenced, Fraction, Math, Node, Root, Scripts, Symbol
from bayesdsl.report.notation import with_powers
from bayesdsl.report.runs import plain, printable, runs
from bayesdsl.report.wording import Words
from bayesdsl.version import VERSION

_W = nsdecls("w")
_LINE = 9070  # twentieths of a point between the margins
_CHARACTERS = 97  # of a table's text that fit on that line
_SMALL_CHARACTERS = 115  # likewise in small type, which a table takes sooner than be split
_LONGEST = 42  # characters, beyond which a column of text wraps even if there is room
_OPENING = {")": "(", "]": "[", "|": "|"}
_RULE = 'w:val="single" w:color="000000" w:space="0"'
_JOURNAL_TABLE = f"""<w:style {_W} w:type="table" w:customStyle="1" w:styleId="Journal">
<w:name w:val="Journal"/><w:basedOn w:val="TableNormal"/>
<w:tblPr><w:tblBorders><w:top {_RULE} w:sz="8"/><w:bottom {_RULE} w:sz="8"/></w:tblBorders>
<w:tblCellMar><w:left w:w="70" w:type="dxa"/><w:right w:w="70" w:type="dxa"/></w:tblCellMar></w:tblPr>
<w:tblStylePr w:type="firstRow"><w:tcPr><w:tcBorders><w:bottom {_RULE} w:sz="4"/></w:tcBorders></w:tcPr>
</w:tblStylePr></w:style>"""
# Size, space before and space after, in points.
_STYLES = {
    "Normal": (11, 0, 8),
    "Title": (20, 0, 12),
    "Heading 1": (15, 20, 6),
    "Heading 2": (12, 14, 4),
    "Caption": (10, 10, 4),
    "Table Text": (9.5, 2, 2),
    "Table Small": (8, 2, 2),
    "Table Note": (9, 4, 10),
    "Spec": (9, 2, 8),
}


def render(document: Document, words: Words) -> bytes:
    writer = _Writer(words)
    writer.file.core_properties.title = plain(document.title)[:255]
    if document.title:
        writer.paragraph(document.title, "Title")
    for block in document.preface:
        writer.block(block)
    for chapter in document.chapters:
        writer.paragraph(chapter.title, "Heading 1")
        for block in chapter.blocks:
            writer.block(block)
    writer.draw()
    content = BytesIO()
    writer.file.save(content)
    return content.getvalue()


class _Writer:
    def __init__(self, words: Words) -> None:
        self.words = words
        self.counts: Counter[str] = Counter()
        self.undrawn: list[tuple[Run, Figure]] = []
        self.file = docx.Document()
        page = self.file.sections[0]
        page.page_width, page.page_height = Cm(21), Cm(29.7)
        page.left_margin = page.right_margin = Cm(2.5)
        properties = self.file.core_properties
        properties.author, properties.comments = "", f"bayesdsl {VERSION}"
        styles = self.file.styles
        styles.element.append(parse_xml(_JOURNAL_TABLE))
        styles.element.xpath("w:docDefaults//w:lang")[0].set(qn("w:val"), words.lang)
        for name, (size, before, after) in _STYLES.items():
            style = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
            for inherited in style.element.xpath(".//w:rFonts | .//w:pBdr"):
                inherited.getparent().remove(inherited)
            style.font.name = "Courier New" if name == "Spec" else "Times New Roman"
            style.font.size, style.font.color.rgb = Pt(size), RGBColor(0, 0, 0)
            style.paragraph_format.space_before, style.paragraph_format.space_after = Pt(before), Pt(after)
            style.paragraph_format.line_spacing = 1.15 if name == "Normal" else 1
        styles["Caption"].font.bold = False

    def paragraph(self, text: Text, style: str = "Normal") -> WordParagraph:
        return self.append(f'<w:pPr><w:pStyle w:val="{style.replace(" ", "")}"/></w:pPr>{_runs(text)}')

    def append(self, content: str) -> WordParagraph:
        paragraph = self.file.add_paragraph()
        paragraph._p.extend(parse_xml(f"<w:p {nsdecls('w', 'm')}>{content}</w:p>"))
        return paragraph

    def caption(self, kind: str, text: Text, fixed: str = "") -> WordParagraph:
        """A caption. Unless it is `fixed`, its number is a field, which Word renumbers and can refer to."""
        self.counts[kind] += 1
        name, number = plain(self.words(f"report.{kind}")), _runs(Strong(str(self.counts[kind])))
        field = f'<w:fldSimple w:instr=" SEQ {escape(name)} \\* ARABIC ">{number}</w:fldSimple>'
        label = (
            _runs(Strong(f"{name} "))
            + (_runs(Strong(fixed)) if fixed else field)
            + _runs([Strong(". "), text])
        )
        return self.append(f'<w:pPr><w:pStyle w:val="Caption"/></w:pPr>{label}')

    def block(self, block: Block) -> None:
        match block:
            case Paragraph(text, "reference"):
                layout = self.paragraph(text).paragraph_format
                layout.left_indent, layout.first_line_indent = Cm(1), Cm(-1)
            case Paragraph(text):
                self.paragraph(text)
            case Heading(text):
                self.paragraph(text, "Heading 2")
            case Equation(math):
                self.append(f"<m:oMathPara><m:oMath>{_omml(math)}</m:oMath></m:oMathPara>")
            case Listing(text):
                lines = "<w:r><w:br/></w:r>".join(map(_runs, text.splitlines()))
                self.append(f'<w:pPr><w:pStyle w:val="Spec"/></w:pPr>{lines}')
            case Facts(items):
                for label, value in items:
                    self.paragraph([Strong([label, ": "]), value])
            case Folded(summary, blocks):
                for inner in (
                    blocks if isinstance(blocks[0], Heading | Table) else (Heading(summary), *blocks)
                ):
                    self.block(inner)
            case Table():
                self.table(block)
            case Figure():
                self.figure(block)

    def figure(self, figure: Figure) -> None:
        paragraph = self.file.add_paragraph()
        paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
        paragraph.paragraph_format.keep_with_next = True
        paragraph.paragraph_format.space_before, paragraph.paragraph_format.space_after = Pt(10), Pt(0)
        self.undrawn.append((paragraph.add_run(), figure))
        self.caption("figure", figure.caption)

    def draw(self) -> None:
        """All the figures at once, which is quicker."""
        scenes = [lay_out(figure, self.words.numbers) for _, figure in self.undrawn]
        for (run, figure), scene, png in zip(self.undrawn, scenes, pictures(scenes, "png"), strict=True):
            placed = run.add_picture(BytesIO(png), width=Pt(min(0.7, 620 / scene.height) * scene.width))
            placed._inline.docPr.set("descr", plain(figure.alt))

    def table(self, table: Table) -> None:
        above = self.caption("table", table.caption, table.number)
        above.paragraph_format.keep_with_next = True
        *earlier, last = panels(table, [*map(least_width, table.columns)], _SMALL_CHARACTERS)
        for panel in earlier:
            above._p.addnext(parse_xml(_table(panel)))
            above = self.paragraph("", "Table Text")  # Word joins tables that touch
        above._p.addnext(parse_xml(_table(last)))
        self.paragraph(table.note, "Table Note")


def _widths(table: Table) -> list[int]:
    """Where the line is too short, the longest columns wrap, so that words and numbers stay whole."""
    needs = [(least_width(column), 2 + longest_cell(column)) for column in table.columns]
    for longest in range(_LONGEST, 0, -1):
        lengths = [max(least, min(full, longest)) for least, full in needs]
        if sum(lengths) <= _CHARACTERS:
            break
    return [min(_LINE * length // sum(lengths), 170 * length) for length in lengths]


def _table(table: Table) -> str:
    """Written as XML in one piece, since python-docx takes a millisecond for each cell."""
    widths = _widths(table)
    rows = [tuple(column.head for column in table.columns), *table.rows]
    style = "TableText" if sum(map(least_width, table.columns)) <= _CHARACTERS else "TableSmall"
    keep = "<w:keepNext/>" if len(rows) <= 25 else ""
    body = "".join(
        f"<w:tr><w:trPr><w:cantSplit/>{'' if number else '<w:tblHeader/>'}</w:trPr>"
        + "".join(
            f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/></w:tcPr><w:p><w:pPr>'
            f'<w:pStyle w:val="{style}"/>{keep}<w:jc w:val="{"right" if column.numeric else "left"}"/>'
            f"</w:pPr>{_runs(cell)}</w:p></w:tc>"
            for cell, column, width in zip(row, table.columns, widths, strict=True)
        )
        + "</w:tr>"
        for number, row in enumerate(rows)
    )
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    return (
        f'<w:tbl {_W}><w:tblPr><w:tblStyle w:val="Journal"/><w:tblW w:w="{sum(widths)}" w:type="dxa"/>'
        f'<w:tblLook w:val="0020" w:firstRow="1"/></w:tblPr><w:tblGrid>{grid}</w:tblGrid>{body}</w:tbl>'
    )


def _runs(text: Text) -> str:
    written = []
    for piece, style in runs(with_powers(text)):
        properties = (
            '<w:rFonts w:ascii="Courier New" w:hAnsi="Courier New"/>' * style.code
            + "<w:b/>" * style.bold
            + "<w:i/>" * style.italic
            + '<w:sz w:val="18"/>' * style.code
            + {
                "": "",
                "sub": '<w:vertAlign w:val="subscript"/>',
                "sup": '<w:vertAlign w:val="superscript"/>',
            }[style.script]
        )
        written.append(
            f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{escape(piece)}</w:t></w:r>'
        )
    return "".join(written)


def _omml(node: Node) -> str:
    """Office Math, which Word lets its user edit."""
    match node:
        case Symbol(text, kind):
            style = {"variable": "", "bold": '<m:sty m:val="b"/>', "word": "<m:nor/>"}.get(
                kind, '<m:sty m:val="p"/>'
            )
            return (
                f'<m:r><m:rPr>{style}</m:rPr><m:t xml:space="preserve">{escape(printable(text))}</m:t></m:r>'
            )
        case Fraction(top, bottom, bar):
            properties = "" if bar else '<m:fPr><m:type m:val="noBar"/></m:fPr>'
            return f"<m:f>{properties}<m:num>{_omml(top)}</m:num><m:den>{_omml(bottom)}</m:den></m:f>"
        case Root(body):
            return f'<m:rad><m:radPr><m:degHide m:val="1"/></m:radPr><m:deg/><m:e>{_omml(body)}</m:e></m:rad>'
        case Accent(body, name):
            return (
                f'<m:acc><m:accPr><m:chr m:val="{ACCENTS[name]}"/></m:accPr><m:e>{_omml(body)}</m:e></m:acc>'
            )
        case Scripts(base, below, above):
            tag = f"m:s{'Sub' if below else ''}{'Sup' if above else ''}"
            parts = (("e", base), ("sub", below), ("sup", above))
            content = "".join(f"<m:{name}>{_omml(part)}</m:{name}>" for name, part in parts if part)
            return f"<{tag}>{content}</{tag}>"
        case Fenced(left, body, right):
            fences = f'<m:begChr m:val="{escape(left)}"/><m:endChr m:val="{escape(right)}"/>'
            return f"<m:d><m:dPr>{fences}</m:dPr><m:e>{_omml(body)}</m:e></m:d>"
        case Math():
            return "".join(map(_omml, _bracketed(node)))


def _bracketed(math: Math) -> list[Node]:
    """In `(a + b)^2` the script goes on the whole bracket. LibreOffice cannot read one on `)` alone."""
    nodes: list[Node] = []
    opened: list[tuple[str, int]] = []
    for node in math.nodes:
        base = node.base if isinstance(node, Scripts) else node
        sign = base.text if isinstance(base, Symbol) and base.kind == "operator" else ""
        if opened and opened[-1][0] == _OPENING.get(sign):
            left, start = opened.pop()
            fenced = Fenced(left, Math(*nodes[start + 1 :]), sign)
            nodes[start:] = [node._replace(base=fenced) if isinstance(node, Scripts) else fenced]
            continue
        if sign in _OPENING.values():
            opened.append((sign, len(nodes)))
        nodes.append(node)
    return nodes
