"""The results as strict JSON, with one line for each row. A number that is not finite is null."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias, cast

import numpy as np
import orjson

from bayesdsl.arrays import Array, row_count
from bayesdsl.report.exports.cells import Cells, blocks, cells, interleaved
from bayesdsl.results.analysis import Analysis, Comparison, Forecast, Incomplete, Results
from bayesdsl.results.mappings import ByHypothesis
from bayesdsl.results.notation import spec_text
from bayesdsl.results.records import Audit, DataRead
from bayesdsl.version import VERSION

Layout: TypeAlias = Mapping[str, "Array | Layout"]
"""The shape of one row, with a whole column in the place of each value."""

WIDE = 64  # hypotheses, beyond which a row's values are written together rather than a column's


def as_dict(results: Results) -> dict[str, Any]:
    return cast("dict[str, Any]", orjson.loads(as_json(results)))


def as_json(results: Results) -> str:
    whole = {
        "format": 1,
        "version": VERSION,
        "title": results.title,
        "note": results.remark,
        "analyses": [_analysis(analysis) for analysis in results.analyses],
    }
    return _dumps(whole, orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def _dumps(value: object, option: int = 0) -> str:
    return orjson.dumps(value, default=dict, option=option | orjson.OPT_SERIALIZE_NUMPY).decode()


def _analysis(analysis: Analysis) -> dict[str, object]:
    layout: dict[str, Array | Layout] = {"inputs": analysis.inputs}
    if isinstance(analysis, Comparison):
        layout |= {"log_bf": analysis.log_bf, "posterior": analysis.posterior, "decision": analysis.decision}
        layout |= analysis.directions
    elif isinstance(analysis, Forecast):
        layout["probability"] = analysis.probability
    layout |= {"error": analysis.error, "statistics": analysis.statistics}
    if isinstance(analysis, Incomplete):
        layout["reason"] = analysis.reasons
    tables = {name: columns for name, columns in analysis.tables.items() if columns}
    return {
        "title": analysis.title,
        "note": analysis.remark,
        "kind": analysis.kind,
        "family": analysis.family,
        "baseline": analysis.hypotheses[0],
        "statements": {name: spec_text(statement) for name, statement in analysis.statements.items()},
        "prior": analysis.prior_text,
        "priors": [
            {"prior": spec_text(prior.notation), "hypothesis": prior.hypothesis, "default": prior.default}
            for prior in analysis.priors
        ],
        "scale": analysis.scale.name,
        "method": analysis.outcome.method,
        "facts": analysis.facts,
        "notes": analysis.notes,
        "varying": analysis.varying,
        "rows": _rows(layout, len(analysis), 3),
        "tables": {name: _rows(table, row_count(table), 4) for name, table in tables.items()},
        "audits": [_audit(audit) for audit in analysis.audits],
        "data": [_data(read) for read in analysis.data],
        "spec": analysis.spec,
    }


def _rows(layout: Layout, count: int, depth: int) -> orjson.Fragment:
    indent = "\n" + "  " * depth
    pieces = [
        interleaved([",", indent, "  ", *_object(layout, rows)], rows.stop - rows.start)
        for rows in blocks(count)
    ]
    pieces[:1] = [piece[1:] for piece in pieces[:1]]  # the first row has no comma before it
    return orjson.Fragment("".join(["[", *pieces, indent, "]"]))


def _object(layout: Layout, rows: slice) -> Iterator[Cells]:
    if isinstance(layout, ByHypothesis) and len(layout) > WIDE:
        yield [_dumps(dict(zip(layout, row, strict=True))) for row in layout.matrix[rows].tolist()]
        return
    yield "{"
    for position, (name, value) in enumerate(layout.items()):
        yield ", " * (position > 0) + _dumps(name) + ": "
        yield from (
            [cells(value[rows], _dumps, "null")] if isinstance(value, np.ndarray) else _object(value, rows)
        )
    yield "}"


def _audit(audit: Audit) -> dict[str, object]:
    rows = audit.rows or [None] * len(audit.printed)
    computed = "computed_log" if audit.kind == "log_bf" else "computed"
    return {
        "quantity": spec_text(audit.quantity),
        "values": [
            dict(zip(("row", "printed", computed, "verdict"), each, strict=True))
            for each in zip(rows, audit.printed, audit.computed, audit.verdicts, strict=True)
        ],
    }


def _data(read: DataRead) -> dict[str, object]:
    return {
        "role": read.role,
        "file": read.file,
        "rows": read.rows,
        "dropped": read.dropped,
        "columns": read.columns,
        "layout": read.layout,
        **({"account": read.account} if read.account else {}),
        **({"weights": read.weights, "weightless": read.weightless} if read.weights else {}),
        **({"emptied_groups": read.emptied} if read.emptied else {}),
        "sha256": read.checksum(),
    }
