"""Writing CSV that is safe to open in a spreadsheet."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

import duckdb

_FORMULA = re.compile(r"\s*[=+@-]|[\t\r\n]")
_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d+)?")
_BATCH_ROWS = 10_000


def write_rows(
    columns: Sequence[str],
    rows: Iterable[Iterable[Any]],
    stream: TextIO,
    *,
    quote_all_text: bool = False,
) -> None:
    writer = csv.writer(
        stream,
        lineterminator="\n",
        quoting=csv.QUOTE_STRINGS if quote_all_text else csv.QUOTE_MINIMAL,
    )
    writer.writerow(map(_cell, columns))
    writer.writerows(map(_cell, row) for row in rows)


def write_relation(relation: duckdb.DuckDBPyRelation, stream: TextIO) -> None:
    """Values are spelt as DuckDB spells them."""
    # As text, -inf would be taken for a formula.
    cells = [
        f"#{place}::varchar" + ("::double" if kind.id in ("float", "double") else "")
        for place, kind in enumerate(relation.types, start=1)
    ]
    rows = (
        row
        for batch in relation.select(", ".join(cells)).to_arrow_reader(_BATCH_ROWS)
        for row in zip(*(column.to_pylist() for column in batch.columns), strict=True)
    )
    write_rows(relation.columns, rows, stream)


def _cell(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
