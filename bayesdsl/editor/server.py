"""`bayesdsl lsp`: the Language Server Protocol, on standard input and output."""

import asyncio
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.workspace import TextDocument

from bayesdsl.api import Prepared
from bayesdsl.editor import assistance
from bayesdsl.errors import Source, Span
from bayesdsl.version import VERSION

PAUSE = 0.2  # seconds without typing before a spec is checked, since that reads its data

_Kind = types.CompletionItemKind
_KINDS = {
    "setting": _Kind.Property,
    "call": _Kind.Function,
    "value": _Kind.Keyword,
    "prior": _Kind.Function,
    "column": _Kind.Variable,
    "level": _Kind.EnumMember,
}

server = LanguageServer("bayesdsl", VERSION)


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
async def diagnose(params: types.DidChangeTextDocumentParams) -> None:
    document = server.workspace.get_text_document(params.text_document.uri)
    version = document.version
    await asyncio.sleep(PAUSE)
    if document.version != version or document.uri not in server.workspace.text_documents:
        return
    spec = _spec(document)
    found = [
        types.Diagnostic(
            _range(document, spec.source.text, fault.span or Span(0, 0)),
            fault.cause + (f"\nhint: {fault.hint}" if fault.hint else ""),
            types.DiagnosticSeverity.Error,
            source="bayesdsl",
        )
        for fault in assistance.faults(spec)
    ]
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(document.uri, found, version))


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def forget(params: types.DidCloseTextDocumentParams) -> None:
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=[*'~["']))
def complete(params: types.CompletionParams) -> list[types.CompletionItem]:
    return [
        types.CompletionItem(found.text, kind=_KINDS[found.kind], documentation=_markdown(found.help))
        for found in assistance.completions(*_at(params))
    ]


@server.feature(types.TEXT_DOCUMENT_HOVER)
def hover(params: types.HoverParams) -> types.Hover | None:
    text = assistance.help_at(*_at(params))
    return types.Hover(_markdown(text)) if text else None


def _spec(document: TextDocument) -> Prepared:
    text = document.source.replace("\r\n", "\n")
    return Prepared(
        Source(document.uri, text), Path(document.path) if document.uri.startswith("file:") else None
    )


def _at(params: types.CompletionParams | types.HoverParams) -> tuple[Prepared, int]:
    document = server.workspace.get_text_document(params.text_document.uri)
    spec = _spec(document)
    lines = spec.source.text.split("\n")
    place = document.position_codec.position_from_client_units(
        [f"{line}\n" for line in lines], params.position
    )
    return spec, sum(len(line) + 1 for line in lines[: place.line]) + place.character


def _range(document: TextDocument, text: str, span: Span) -> types.Range:
    """Editors count characters in their own units, usually those of UTF-16."""
    start, end = (text[:offset].split("\n") for offset in span)
    count = document.position_codec.client_num_units
    return types.Range(*(types.Position(len(lines) - 1, count(lines[-1])) for lines in (start, end)))


def _markdown(text: str) -> types.MarkupContent:
    return types.MarkupContent(types.MarkupKind.Markdown, text)
