"""Loading one table of an extract into DuckDB, as text and dates, with every row counted."""

from __future__ import annotations

import csv
from dataclasses import dataclass

import duckdb

from phenotrail.database import identifier, literal
from phenotrail.errors import UserError
from phenotrail.extract.dates import date_sql, find_date_order
from phenotrail.extract.headers import MAX_LINE_BYTES, Header
from phenotrail.extract.layouts import Column, Table
from phenotrail.settings import DateOrder

MAX_UNREADABLE_SHARE = 0.05
ALWAYS_TOLERATED_ROWS = 5

_CAUSES = {
    "No space left": "the disk is full",
    "reached an invalid state": "it mixes Windows and Unix line ends, or has an unclosed quote",
}
_OTHER_CAUSES = "it is cut short or damaged, or not in the encoding that source.encoding names"


@dataclass(frozen=True)
class FileCounts:
    table_name: str
    file: str
    rows_loaded: int
    rows_with_unreadable_date: int
    """These are among the loaded rows."""
    rows_malformed: int


def load_table(
    connection: duckdb.DuckDBPyConnection,
    table: Table,
    headers: list[Header],
    encoding: str | None = None,
    date_order: DateOrder | None = None,
) -> list[FileCounts]:
    """Replace `raw.<table>` with the rows of its files."""
    columns = ", ".join(f"{c.name} {'date' if c.is_date else 'varchar'}" for c in table.columns)
    connection.execute(f"""
        create schema if not exists raw;
        create or replace table raw.{table.name} (file varchar, {columns}, unreadable_date varchar)
    """)
    counts = []
    for header in headers:
        try:
            counts.append(_load_file(connection, table, header, encoding, date_order))
        except (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.IOException) as e:
            # DuckDB's own message quotes the row.
            cause = next((c for sign, c in _CAUSES.items() if sign in str(e)), _OTHER_CAUSES)
            raise UserError(f"{header.path.name} could not be loaded: {cause}.") from None
    return counts


def rows_sql(header: Header, encoding: str, *, keep_rejects: bool = True) -> str:
    """SQL for a file's rows, every field as text in columns c0, c1 and so on."""
    path = literal("".join(f"[{c}]" if c in "*?[" else c for c in str(header.path)))
    if not header.separator:
        fields = (f"{identifier(n)}::varchar as c{place}" for place, n in enumerate(header.names))
        return f"(select {', '.join(fields)} from read_parquet({path}, hive_partitioning = false))"
    # Tab-separated extracts hold stray quotes, which would swallow the rows after them.
    quote = "''" if header.separator == "\t" else "'\"'"
    columns = {f"c{place}": "varchar" for place in range(len(header.names))}
    return f"""read_csv(
        {path}, auto_detect = false, header = true, skip = {header.lines_above},
        delim = {literal(header.separator)}, quote = {quote}, escape = {quote},
        columns = {columns}, encoding = {literal(encoding)}, max_line_size = {MAX_LINE_BYTES},
        hive_partitioning = false, {"store_rejects" if keep_rejects else "ignore_errors"} = true
    )"""


def field_sql(header: Header, column: Column) -> str:
    """SQL for a column's trimmed text, with gaps as null."""
    if column.name not in header.positions:
        return "null::varchar"
    text = f"c{header.positions[column.name]}"
    if header.separator == "\t":
        unquoted = f"""replace({text}[2:-2], '""', '"')"""
        text = f"""case when {text} like '"%"' then {unquoted} else {text} end"""
    gaps = "''" if column.kind == "verbatim" else "'', 'NA', 'N/A', 'NULL'"
    return f"case when trim({text}) not in ({gaps}) then trim({text}) end"


def _load_file(
    connection: duckdb.DuckDBPyConnection,
    table: Table,
    header: Header,
    encoding: str | None,
    date_order: DateOrder | None,
) -> FileCounts:
    file = header.path.name
    _refuse_if_cut_short(header)
    encoding = encoding or table.encoding
    date_order = table.date_order or date_order
    dates = {c.label or c.name: c for c in table.columns if c.is_date}
    if dates and not date_order:
        spellings = {label: field_sql(header, column) for label, column in dates.items()}
        rows = rows_sql(header, encoding, keep_rejects=False)
        date_order = find_date_order(connection, rows, spellings, file)

    texts = [f"{field_sql(header, c)} as {c.name}_text" for c in table.columns]
    values = [f"{_value_sql(c, date_order)} as {c.name}" for c in table.columns]
    unreadable = [
        f"case when {c.name} is null and {c.name}_text is not null then '{label}' end"
        for label, c in dates.items()
    ]
    connection.execute("drop table if exists reject_errors; drop table if exists reject_scans")
    [(loaded,)] = connection.execute(f"""
        insert into raw.{table.name}
        with texts as (select {", ".join(texts)} from {rows_sql(header, encoding)}),
        typed as (select *, {", ".join(values)} from texts)
        select {literal(file)}, {", ".join(c.name for c in table.columns)},
            coalesce({", ".join([*unreadable, "null"])})
        from typed
        where {" or ".join(f"{c.name}_text is not null" for c in table.columns)}
    """).fetchall()
    [(bad_dates, worst_column)] = connection.execute(
        f"select count(unreadable_date), mode(unreadable_date) from raw.{table.name} "
        "where file = ? and unreadable_date is not null",
        [file],
    ).fetchall()
    malformed, first_line = _malformed_rows(connection, header, encoding)

    total, bad = loaded + malformed, bad_dates + malformed
    if bad > max(ALWAYS_TOLERATED_ROWS, MAX_UNREADABLE_SHARE * total) or 0 < bad == total:
        cause = (
            f"column '{worst_column}' does not hold dates such as 2020-12-31 or 31/12/2020"
            if bad_dates >= malformed
            else f"they do not have the header's {len(header.names)} fields (see line {first_line})"
        )
        raise UserError(f"{file}: {bad:,} of {total:,} rows are unreadable; {cause}.")
    if table.required and not total:
        raise UserError(f"{file} has a header but no rows.")
    return FileCounts(table.name, file, loaded, bad_dates, malformed)


def _value_sql(column: Column, order: DateOrder | None) -> str:
    text = f"{column.name}_text"
    if not column.is_date:
        return text
    return date_sql(text, order, accept_year=column.kind == "date_or_year")


def _malformed_rows(
    connection: duckdb.DuckDBPyConnection, header: Header, encoding: str
) -> tuple[int, int | None]:
    if not header.separator:
        return 0, None
    [(rows, first_line, wrong_encoding)] = connection.execute(r"""
        select count(distinct line), min(line), bool_or(error_type = 'INVALID ENCODING')
        from reject_errors
        where not regexp_full_match(csv_line, '[\s,;|]*')
    """).fetchall()
    connection.execute("drop table reject_errors")
    if wrong_encoding:
        raise UserError(
            f"{header.path.name} is not {encoding} text. Set source.encoding, or save it as UTF-8."
        )
    return rows, first_line


def _refuse_if_cut_short(header: Header) -> None:
    if not header.separator or header.path.suffix.lower() == ".gz":
        return
    with header.path.open("rb") as file:
        file.seek(max(0, header.path.stat().st_size - 65_536))
        tail = file.read().decode("latin-1").replace("\r", "\n")
    _, line_break, last_line = tail.rpartition("\n")
    fields = next(csv.reader([last_line], delimiter=header.separator), [])
    if line_break and last_line.strip() and len(fields) < len(header.names):
        raise UserError(f"{header.path.name} is cut short: its last line is incomplete.")
