"""Printing the answer to a user's query."""

import shutil
import sys

import duckdb

from phenotrail.csv_writing import write_relation
from phenotrail.errors import UserError
from phenotrail.workspace import Workspace

_SHOWN_ROWS = 100
_PIPED_WIDTH = 1000


def print_answer(workspace: Workspace, query: str, *, as_csv: bool) -> None:
    with workspace.reader() as reader:
        try:
            answer = reader.sql(query)
            if answer is None:  # a statement such as COPY
                return
            if as_csv:
                write_relation(answer, sys.stdout)
            else:
                width = shutil.get_terminal_size((_PIPED_WIDTH, 0)).columns
                answer.show(max_rows=_SHOWN_ROWS, max_width=width)
        except duckdb.Error as error:
            # The rest of the message only repeats the query.
            raise UserError(str(error).partition("\nLINE ")[0]) from None
