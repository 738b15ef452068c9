import json
import subprocess
import sys
from pathlib import Path

import pytest
from pygments.lexers import get_lexer_by_name
from pygments.token import Keyword, Name, Text

from bayesdsl.api import Prepared
from bayesdsl.editor import assistance
from bayesdsl.errors import Source

EXAMPLES = Path(__file__).parents[2] / "examples"
DATA = 'data = "data/toothgrowth.csv"\n'


def at_cursor(text):
    return Prepared(Source("spec", text.replace("¦", "")), EXAMPLES / "spec.bayes"), text.index("¦")


@pytest.mark.parametrize(
    ("text", "offered", "not_offered"),
    [
        ("sam¦", {"sampling", "sigma2", "outliers("}, "len"),
        ("t = 2; sampling = ¦", {"rows", "cols"}, "sampling"),
        ("sequential = T¦", {"TRUE", "FALSE"}, "rows"),
        ("prior: delta ~ ca¦", {"cauchy", "normal"}, "sampling"),
        (DATA + "H0: delta = 0 vs H1: delta ~ ¦", {"cauchy"}, "len"),
        (DATA + "H0: len ~ 1 vs H1: len ~ ¦", {"supp"}, "cauchy"),
        (DATA + "len ~ supp * ¦", {"len", "supp", "dose"}, "sampling"),
        ("len ~ s¦\n" + DATA, {"supp"}, "OJ"),
        (DATA + "len ~ supp\nH0: mu[OJ] = mu[¦", {"OJ", "VC"}, "len"),
        (DATA + "mutate(mm = len / 10)\nfilter(m¦ > 1)", {"mm"}, "OJ"),
        (DATA + "le¦", {"len", "level"}, "OJ"),
        (DATA + "filter(len > 1,  # short ones\n  su¦)", {"supp"}, "sampling"),
        (DATA + "mm ~ ¦\nsummarise(mm = mean(len), .by = c(supp, dose))", {"mm", "supp"}, "len"),
        (DATA + "filter(l¦)\nsummarise(mm = mean(len), .by = supp)", {"len"}, "mm"),
        (DATA + "len ~ supp; reference = ¦", {"OJ", "VC"}, "len"),
        (DATA + "filter(supp == ¦", {'"OJ"', '"VC"'}, "len"),
        (DATA + 'filter(supp %in% c("OJ", "¦', {"OJ", "VC"}, "len"),
        (f'test "a"\n{DATA}len ~ supp\ntest "b"\ndata = "data/sleep.csv"\nextra ~ ¦', {"group"}, "supp"),
    ],
)
def test_completions(text, offered, not_offered):
    found = {each.text for each in assistance.completions(*at_cursor(text))}
    assert offered <= found
    assert not_offered not in found


@pytest.mark.parametrize("text", ["# sam¦", 'data = "absent.csv"\ny ~ ¦', "y ~ ¦"])
def test_nothing_is_offered_in_a_comment_or_without_data(text):
    assert assistance.completions(*at_cursor(text)) == []


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("samp¦ling = rows", "The default is `joint`."),
        (DATA + "len ~ su¦pp", "with the levels `OJ` and `VC`"),
        ("prior: delta ~ cau¦chy(0, 1)", "`cauchy(location, scale)`"),
    ],
)
def test_help(text, told):
    assert told in assistance.help_at(*at_cursor(text))


def test_the_server_places_a_fault_in_the_editors_own_units():
    def send(**message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        server.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        server.stdin.flush()

    def receive():
        headers = dict(line.split(b": ") for line in iter(server.stdout.readline, b"\r\n"))
        return json.loads(server.stdout.read(int(headers[b"Content-Length"])))

    document = {"uri": (EXAMPLES / "unsaved.bayes").as_uri()}
    text = 'data = "data/toothgrowth.csv"\r\ntitle = "🦷"; len ~ sup\r\n'
    command = [sys.executable, "-m", "bayesdsl", "lsp"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        try:
            send(id=1, method="initialize", params={"capabilities": {}})
            assert receive()["result"]["capabilities"]["hoverProvider"]
            opened = {**document, "languageId": "bayes", "version": 1, "text": text}
            send(method="textDocument/didOpen", params={"textDocument": opened})
            (fault,) = receive()["params"]["diagnostics"]
            assert fault["range"] == {
                "start": {"line": 1, "character": 20},
                "end": {"line": 1, "character": 23},
            }
            assert "did you mean `supp`?" in fault["message"]
            cursor = {"textDocument": document, "position": {"line": 1, "character": 23}}
            send(id=2, method="textDocument/completion", params=cursor)
            assert "supp" in [item["label"] for item in receive()["result"]]
        finally:
            server.kill()


def test_the_lexer_knows_every_character_of_the_examples():
    lexer = get_lexer_by_name("bayes")
    for path in EXAMPLES.rglob("*.bayes"):
        assert [
            text for kind, text in lexer.get_tokens(path.read_text(encoding="utf-8")) if kind is Text
        ] == []
    kinds = {text: kind for kind, text in lexer.get_tokens("H0: mu = 0 vs H1: mu > 0; n = 5; y ~ a:b")}
    assert [kinds[word] for word in ("H0", "vs", "H1", "n", "a")] == [
        Name.Label,
        Keyword,
        Name.Label,
        Name.Attribute,
        Name,
    ]
