"""Any CSV, Excel or Parquet file as a frame of numbers, dates and text."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import duckdb
import polars as pl

from phenotrail import database
from phenotrail.errors import UserError
from phenotrail.extract.files import DataFile, readable_copy, sheets_of
from phenotrail.extract.headers import Header, MissingColumns, read_header
from phenotrail.extract.layouts import Column, Table
from phenotrail.extract.loading import Loader
from phenotrail.extract.rows import fields_sql, number_sql, text_sql
from phenotrail.settings import known_encodings, plain_name

MAX_COLUMNS = 3000
MAX_BYTES = 5 * 10**9
GAPS = ("?", ".", "-", "nan", "na", "n/a", "#n/a", "null", "missing", "unknown")
"""Among numbers and in the outcome. Elsewhere they are levels like any other."""
_MIN_NUMERIC_SHARE = 0.5
_LEADING_ZERO = r"^0\d"


def read_table(
    path: Path, outcome: str, as_text: Sequence[str], encoding: str
) -> tuple[pl.DataFrame, list[str]]:
    """The table under its own headers, and notes on what could not be read."""
    if not path.is_file():
        raise UserError(f"{path} is not a file.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path.name} is over the limit of {MAX_BYTES / 1e9:.0f} GB.")
    try:
        # Only headers in ASCII are read right in the Latin-1 that DuckDB decodes itself.
        encoding = str(known_encodings(encoding)).replace("latin-1", "cp1252")
    except ValueError as error:
        raise UserError(f"--encoding: {error}.") from None
    with tempfile.TemporaryDirectory() as scratch, database.connect(spill_to=scratch) as connection:
        header = _checked_header(
            connection, DataFile(path, path.name, encoding=encoding), outcome, Path(scratch)
        )
        columns, notes, verbatim = [], [], set(map(plain_name, as_text))
        for values in _texts(connection, header, verbatim):
            if plain_name(values.name) in verbatim:
                columns.append(values)
                continue
            is_outcome = plain_name(values.name) == plain_name(outcome)
            typed, unread = _typed(
                connection, header, values, GAPS if is_outcome else (*GAPS, "none")
            )
            if unread and is_outcome:
                typed = values
            elif unread:
                notes.append(
                    f"Values in '{values.name}' that are no number, taken as missing: {unread:,}. "
                    "If it holds codes, use --categorical."
                )
            columns.append(typed)
    if unnamed := sum(not name.strip() for name in header.names):
        notes.append(f"Columns without a name, left out: {unnamed:,}.")
    return pl.DataFrame(columns), notes


def _checked_header(
    connection: duckdb.DuckDBPyConnection, given: DataFile, outcome: str, scratch: Path
) -> Header:
    """Of the first sheet that has the outcome. The file gets the checks that an extract's get."""
    wanted = Column("outcome_", header=re.escape(plain_name(outcome)), label=outcome)
    usual = Table("given", (wanted,), required=True)
    for sheet in sheets_of(given) if given.ending == ".xlsx" else [given]:
        file = readable_copy(sheet, scratch)
        for table in (usual, replace(usual, separators=" ")):
            with suppress(MissingColumns):
                header = read_header(file, table)
                _refuse_odd_headers(header)
                loader = Loader(connection, scratch=scratch)
                loader.start(table)
                if malformed := loader.load(table, file).rows_malformed:
                    raise UserError(
                        f"{given.name}: rows without the header's fields: {malformed:,}."
                    )
                loader.finish(table)
                return header
    raise UserError(f"{given.name} has no column '{outcome}'.")


def _refuse_odd_headers(header: Header) -> None:
    names = [plain_name(name) for name in header.names if name.strip()]
    for cause, is_found in {
        f"is over the limit of {MAX_COLUMNS:,} columns": len(names) > MAX_COLUMNS,
        "has two columns of the same name": len(set(names)) < len(names),
        "has a line break within a header": header.separator
        and any(n.endswith('"') and n.count('"') == 1 for n in names[:1]),
    }.items():
        if is_found:
            raise UserError(f"{header.file.name} {cause}.")


def _texts(
    connection: duckdb.DuckDBPyConnection, header: Header, verbatim: set[str]
) -> Iterator[pl.Series]:
    """Each named column, without the blank rows."""
    named = {place: name.strip() for place, name in enumerate(header.names) if name.strip()}
    placed = replace(header, positions={f"c{place}": place for place in named})
    fields = (
        text_sql(
            placed, Column(f"c{place}", "verbatim" if plain_name(name) in verbatim else "text")
        )
        + f" as c{place}"
        for place, name in named.items()
    )
    rows = connection.sql(
        f"select {', '.join(fields)} from {fields_sql(header, keep_rejects=False)}"
    ).pl()
    rows = rows.filter(pl.any_horizontal(pl.all().is_not_null()))
    return (values.alias(name) for values, name in zip(rows, named.values(), strict=True))


def _typed(
    connection: duckdb.DuckDBPyConnection, header: Header, text: pl.Series, gaps: Sequence[str]
) -> tuple[pl.Series, int]:
    """The column as numbers or ISO dates if most of it is, and how many values then are not."""
    name, text = text.name, text.alias("c0")
    filled = text.set(text.str.to_lowercase().is_in(gaps).fill_null(False), None)
    dates = filled.str.slice(0, 10).str.to_date("%Y-%m-%d", strict=False)
    if dates.count() == filled.count() > 0:
        return dates.alias(name), 0
    numbers = filled.cast(pl.Float64, strict=False)
    numbers = numbers.set(~numbers.is_finite().fill_null(True), None)
    if len(odd := filled.filter(numbers.is_null()).drop_nulls().unique()):
        query = f"select c0, {number_sql('c0', header.separator)} from odd"
        connection.register("odd", odd.to_frame().to_arrow())
        spelt = connection.sql(query).pl()
        numbers = numbers.fill_null(
            filled.replace_strict(*spelt, default=None, return_dtype=pl.Float64)
        )
    is_code = filled.str.contains(_LEADING_ZERO).any()
    if is_code or numbers.count() < max(_MIN_NUMERIC_SHARE * filled.count(), bool(text.count())):
        return text.alias(name), 0
    return numbers.alias(name), filled.count() - numbers.count()
