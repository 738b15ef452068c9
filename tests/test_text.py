import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesdsl.errors import SpecError
from bayesdsl.text import decode

TURKISH = ["yaş", "değer", "kız", "sağ", "İlaç", "Işık", "ağırlık", "öğrenci", "ÇOCUĞU"]
WESTERN = ["Größe", "âge", "años", "µg", "°C", "œuf", "5 €", "“a”", "a\xa0b", "Ålder"]
FRAMES = [
    "{};grup\n1,5;a\n",
    'H0: mu = 0 vs H1: mu != 0\ndata = "a.csv"\nx = {}\n',
    "y,g\n" + "1,a\n" * 5000 + "2,{}",
]
UNICODE = ["utf-8", "utf-8-sig", "utf-16"]


@pytest.mark.parametrize(
    ("words", "encoding"),
    [(TURKISH, "cp1254"), (WESTERN, "cp1252"), *((TURKISH + WESTERN + ["μ − δ"], name) for name in UNICODE)],
)
def test_a_single_word_is_enough(words, encoding):
    texts = [frame.format(word) for frame in FRAMES for word in words]
    assert [decode(text.encode(encoding)).text for text in texts] == texts


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text('ab 1,;."~=\nçğıİşÖéßµ−“”μ°€\xa0中😀', max_size=60), st.sampled_from(UNICODE))
def test_unicode_is_never_taken_for_a_code_page(text, encoding):
    assert decode(text.encode(encoding)).text == text


def test_big_endian_utf16():
    assert decode("\ufeffyaş".encode("utf-16-be")).text == "yaş"


def test_a_label_cannot_declare_an_encoding():
    text = "coding: cp1254\nyaş"
    assert decode(text.encode()).text == text


def test_bytes_of_no_encoding_are_refused():
    with pytest.raises(SpecError, match="known encoding"):
        decode(b"\x81\x8d\x90\xff")
