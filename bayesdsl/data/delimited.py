"""CSV, TSV and other delimited text, read row by row with every check."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from bayesdsl.data import grid
from bayesdsl.data.body import Body, find_body
from bayesdsl.data.faults import refuse
from bayesdsl.data.numerals import is_number
from bayesdsl.data.spelling import quoted, tidy
from bayesdsl.data.table import Contents, Reading
from bayesdsl.errors import SpecError

ONE_COLUMN = "\0"  # as a separator, since no text holds it
SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", ONE_COLUMN: "none", " ": "space"}
HEAD_CHARACTERS = 1 << 20

_EXCEL_HINT = re.compile(r'"?sep=([^\n"])"?[,;\t]*\n', re.IGNORECASE)
_MARKUP = re.compile(r"\s*<(?:\?xml|!doctype|html|head|meta|style|div|table)\b", re.IGNORECASE)


def read(text: str, name: str, keys: frozenset[str], reading: Reading) -> Contents:
    separator, body = parse(text, name, keys, reading)
    body.check(keys)
    return contents_of(body, separator, reading)


def contents_of(body: Body, separator: str, reading: Reading) -> Contents:
    return body.contents(reading, separator, {} if separator == ONE_COLUMN else {"separator": separator})


def parse(text: str, name: str, keys: frozenset[str], reading: Reading) -> tuple[str, Body]:
    """The separator and the table, with every row as wide as the header."""
    if "\0" in text:
        raise not_text(name, reading)
    if _MARKUP.match(text):  # as web sites export under the suffix .xls
        hint = "open it in a spreadsheet program and save it as .xlsx or .csv"
        raise SpecError(f"{name} is a web page or an XML file", hint=hint)
    text = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
    separator = reading.separator
    if stated := _EXCEL_HINT.match(text):
        separator, text = separator or stated[1], text[stated.end() - 1 :]
    separator = separator or _find_separator(text[:HEAD_CHARACTERS], keys)
    try:
        numbered = list(records(text, separator, name))
    except SpecError:  # R's write.table writes a quotation mark inside a cell as \"
        numbered = list(records(text.replace('\\"', '""'), separator, name))
    body = find_body(numbered, keys, reading, "line", name)
    if set(map(len, body.rows)) - {len(body.header)}:
        first_line = text.split("\n", body.lines[0])[body.lines[0] - 1]
        if _has_row_names(body, first_line, separator):
            return separator, replace(body, header=["", *body.header])
        refuse(_ragged_rows(body, separator))
    return separator, body


def not_text(name: str, reading: Reading) -> SpecError:
    expected = reading.encoding or "UTF-8, UTF-16 with a byte order mark, or Windows-1254"
    names = '`encoding = "windows-1252"` (Western), `"windows-1250"` (Central European) or `"UTF-16LE"`'
    hint = f"save it as CSV in UTF-8, or name its encoding, as in {names}"
    return SpecError(f"{name} is not a text file in {expected}", hint=hint)


def records(text: str, separator: str, name: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with the line on which it starts."""
    if separator == " ":
        text = "\n".join(line.strip().replace("\t", " ") for line in text.split("\n"))
    elif '" ' in text:
        # The strict reader, which catches quotes left open, would refuse spaces after a closing one.
        text = re.sub(rf'(?<=[^"\n{re.escape(separator)}]") +(?=[\n{re.escape(separator)}]|\Z)', "", text)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            if "".join(row).strip():
                yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise SpecError(
            f"line {line} of {name} has a quotation mark that is not closed at the end of its cell",
            hint='close the quotation, and write a quotation mark inside a quoted cell twice ("")',
        ) from None


def _find_separator(head: str, keys: frozenset[str]) -> str:
    """The separator under which a header holds the most wanted names, and the rows fit it best."""
    present = [separator for separator in "\t;,|" if separator in head]
    first, _, rest = head.partition("\n")
    even = len(present) == 1 and first.count(present[0]) == rest.partition("\n")[0].count(present[0]) > 0
    if even and not grid.matches([first], keys):  # "weight, kg" may be one name, over decimal commas
        return present[0]
    candidates = [*present, ONE_COLUMN, *([" "] if " " in head else [])]
    return max(candidates, key=lambda separator: _fit(head, separator, keys))


def _fit(head: str, separator: str, keys: frozenset[str]) -> tuple[int, bool, float]:
    rows = []
    try:
        for _, row in islice(records(head, separator, ""), grid.HEAD_ROWS):
            rows.append(row)
    except SpecError:
        pass  # the rows before the fault still tell; if this is the separator, reading will report it
    if not rows:
        return -1, False, 0
    at = grid.find_header(rows, keys)
    header, body = rows[at], rows[at + 1 :]
    agreeing = sum(0 <= len(row) - len(header) <= (separator != ",") for row in body) / max(1, len(body))
    splits = len(header) > 1 and not all(is_number(cell) for cell in header if cell)
    if separator == " ":  # names and labels hold spaces too, so only numbers show that spaces separate
        splits = splits and agreeing == 1 and all(any(map(is_number, row)) for row in body)
    whole = separator == ONE_COLUMN and not any("\t" in row[0].strip() for row in body)
    return grid.matches(header, keys), splits, agreeing if splits else whole


def _has_row_names(body: Body, first_line: str, separator: str) -> bool:
    """R's write.table starts each row with a name, for which the header has no cell."""
    header, rows = body.header, body.rows
    if any(len(row) != len(header) + 1 for row in rows) or not any(tidy(row[-1]) for row in rows):
        return False
    names = [tidy(row[0]) for row in rows]
    counted = separator != "," and names == [str(number + 1) for number in range(len(rows))]
    distinct = first_line.startswith('"') and len(set(names)) == len(names)
    # Between commas, the extra cell of "Ann",1,5 may come from a decimal comma.
    return counted or (distinct and (separator != "," or names[0].isdigit()))


def _ragged_rows(body: Body, separator: str) -> Iterator[SpecError]:
    """Empty cells past the last name are harmless only if they are the rule."""
    header, rows = body.header, body.rows
    named, mark = grid.filled(header)[-1] + 1, SEPARATORS.get(separator, "separator")
    usual = Counter(map(len, rows)).most_common(1)[0][0]
    for line, row in zip(body.lines, rows, strict=True):
        if named <= len(row) <= len(header) or (len(row) == usual > named and not grid.filled(row[named:])):
            continue
        cause = f"{body.place(line)} has {len(row)} cell{'s' * (len(row) > 1)}, but the header has {named}"
        if len(row) < named:
            hint = f"keep the {mark}s of empty cells, or write NA in them"
            yield SpecError(f"{cause}: it ends before column {quoted(header[len(row)])}", hint=hint)
        else:
            hint = f"put quotation marks around any cell that holds a {mark}"
            if len(row) == usual == named + 1:
                hint += "; if each row starts with a name of its own, give that column a header"
            yield SpecError(f"{cause}: it goes on after column {quoted(header[named - 1])}", hint=hint)
