"""Printing the answer to a user's query."""

import csv
import shutil
import sys
from typing import TextIO

import duckdb

from phenotrail.errors import UserError
from phenotrail.workspace import Workspace

_SHOWN_ROWS = 100
_PIPED_WIDTH = 1000
_CSV_BATCH_ROWS = 10_000


def print_answer(workspace: Workspace, query: str, *, as_csv: bool) -> None:
    with workspace.reader() as reader:
        try:
            answer = reader.sql(query)
            if answer is None:  # a statement such as COPY
                return
            if as_csv:
                write_csv(answer, sys.stdout)
            else:
                width = shutil.get_terminal_size((_PIPED_WIDTH, 0)).columns
                answer.show(max_rows=_SHOWN_ROWS, max_width=width)
        except duckdb.Error as error:
            # The rest of the message only repeats the query.
            raise UserError(str(error).partition("\nLINE ")[0]) from None


def write_csv(answer: duckdb.DuckDBPyRelation, stream: TextIO) -> None:
    cells = [_cell(f"#{place}", str(kind)) for place, kind in enumerate(answer.types, start=1)]
    batches = answer.select(", ".join(cells)).to_arrow_reader(_CSV_BATCH_ROWS)
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(answer.columns)
    for batch in batches:
        writer.writerows(zip(*(column.to_pylist() for column in batch.columns), strict=True))


def _cell(column: str, kind: str) -> str:
    """SQL for a cell's text. An apostrophe keeps a spreadsheet from running text as a formula."""
    if kind != "VARCHAR":
        return f"{column}::varchar"
    is_formula = (
        rf"regexp_matches({column}, '^\s*[=+@-].') and try_cast({column} as double) is null"
    )
    return f"if({is_formula}, '''' || {column}, {column})"
