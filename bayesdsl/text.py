"""Bytes to text, for specs and data alike."""

from typing import NamedTuple

from charset_normalizer import from_bytes

from bayesdsl.errors import SpecError

# Windows-1254 stands for Windows-1252 too: it only puts Turkish letters where 1252 has Icelandic ones,
# and a few words are too little for any detector to tell the two apart.
CODE_PAGE = "cp1254"
ENCODINGS = ["utf_8", "utf_16", CODE_PAGE]


class Decoded(NamedTuple):
    text: str
    encoding: str


def decode(raw: bytes, encoding: str | None = None) -> Decoded:
    """The text of a file in `encoding`, or else in one of `ENCODINGS`, without its byte order mark."""
    unknown = SpecError("the file is not text in a known encoding", hint="save it as UTF-8")
    if encoding:
        try:
            return Decoded(raw.decode(encoding).removeprefix("\ufeff"), encoding)
        except (UnicodeError, LookupError):
            raise unknown from None
    # Tables and specs are not prose, and judged as prose, sound UTF-8 can lose to its own garbled reading.
    # A sample of one byte leaves the choice to the byte order mark and to which encoding fits every byte.
    match = from_bytes(
        raw, steps=1, chunk_size=1, threshold=float("inf"), cp_isolation=ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise unknown
    return Decoded(str(match), match.encoding)
