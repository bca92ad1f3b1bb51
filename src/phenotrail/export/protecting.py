"""The protected database, from which alone the report, the figures and the files are made."""

import json
from typing import Any

import duckdb
import pyarrow as pa

from phenotrail import database
from phenotrail.export import wording
from phenotrail.export.allowed import ALLOWED, Allowed
from phenotrail.export.cohort import cohort_tables
from phenotrail.export.courses import course_tables
from phenotrail.export.groups import Groups
from phenotrail.export.markers import counts_at, marker_tables
from phenotrail.export.prognosis import prognosis_tables
from phenotrail.export.records import record_tables
from phenotrail.export.rules import Rule
from phenotrail.export.source import Row, Source, Tables
from phenotrail.export.subgroups import subgroup_tables
from phenotrail.export.validity import validity_tables

# These stand in for tables of single people.
_NEW_TABLES = {
    "results.map_density": "u1 double, u2 double, width double, height double",
    "results.severity_bands": "cluster integer, severity_from double, severity_to double",
}


def protected_database(source: Source, rule: Rule) -> duckdb.DuckDBPyConnection:
    """In memory, under the warehouse's names. Columns that may not leave are null."""
    protected = database.connect()
    for table, rows in protected_tables(source, rule).items():
        if table in _NEW_TABLES:
            declared = f"study varchar, {_NEW_TABLES[table]}, people bigint"
            types = dict(column.split() for column in declared.split(", "))
        elif table in source.tables:
            described = source.connection.execute(f"describe {table}").fetchall()
            types = {name: kind for name, kind, *_ in described}
        else:
            continue
        protected.execute(f"create schema if not exists {table.partition('.')[0]}")
        protected.execute(f"create table {table} ({database.column_list(types)})")
        if rows:
            columns = {
                name: _array([row.get(name) for row in rows])
                for name in ALLOWED[table].kinds
                if name in types
            }
            protected.register("new_rows", pa.table(columns))
            protected.execute(f"insert into {table} by name from new_rows")
            protected.unregister("new_rows")
    protected.execute("set enable_external_access = false")
    return protected


def protected_tables(source: Source, rule: Rule) -> Tables:
    groups, tables, at_landmark = Groups.of(source, rule), {}, {}
    if source.study is not None:
        [run] = source.rows("results.runs", then="order by rowid desc limit 1")
        settings = json.loads(run["settings"])
        own = settings["studies"][source.study]
        tables = {
            "results.runs": [run | {"settings": wording.plain_settings(settings, source.study)}],
            **record_tables(source, rule),
            **cohort_tables(source, rule, groups),
            **validity_tables(source, rule, groups),
            **course_tables(source, rule, groups),
            **marker_tables(source, rule, groups, own),
            **prognosis_tables(source, rule, groups),
        }
        at_landmark = counts_at(source, rule, own["landmark_years"], tables)
    tables |= subgroup_tables(source, rule, groups, at_landmark)
    return {table: _released(table, rows, rule) for table, rows in tables.items()}


def _released(table: str, rows: list[Row], rule: Rule) -> list[Row]:
    """The allowed columns alone. A count that was left unprotected stops the export."""
    allowed: Allowed = ALLOWED[table]
    columns, decimals = allowed.kinds, allowed.decimals
    for column in allowed.counts.split():
        for value in (row.get(column) for row in rows):
            counts = value.values() if isinstance(value, dict) else [value]
            if not all(n is None or rule.is_safe(n) for n in counts):
                raise AssertionError(f"{table}.{column} was not protected")
    return [
        {
            name: round(value, decimals[name]) + 0.0
            if name in decimals and value is not None
            else value
            for name, value in row.items()
            if name in columns
        }
        for row in rows
    ]


def _array(values: list[Any]) -> pa.Array:
    is_map = any(isinstance(value, dict) for value in values)
    return pa.array(values, pa.map_(pa.string(), pa.int64()) if is_map else None)
