"""The unprotected warehouse, as one study or one table's task sees it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import duckdb

from phenotrail import database

Row = dict[str, Any]
Tables = dict[str, list[Row]]


@dataclass(frozen=True)
class Source:
    connection: duckdb.DuckDBPyConnection
    study: str | None
    """None for the result of `phenotrail subgroups`."""

    @cached_property
    def tables(self) -> set[str]:
        return database.table_names(self.connection)

    def rows(self, table: str, select: str = "*", then: str = "order by all") -> list[Row]:
        """This study's rows. A run that stopped early has not published every table."""
        if table not in self.tables:
            return []
        own = "true" if table.startswith("core.") else "study is not distinct from $study"
        return self.query(f"select {select} from {table} where {own} {then}")

    def query(self, sql: str) -> list[Row]:
        answer = self.connection.execute(sql, {"study": self.study} if "$study" in sql else None)
        names = [column[0] for column in answer.description]
        return [dict(zip(names, row, strict=True)) for row in answer.fetchall()]


def grouped(rows: Iterable[Row], *columns: str) -> dict[Any, list[Row]]:
    """Keyed by one column's value, or by a tuple of several."""
    groups = defaultdict(list)
    for row in rows:
        key = tuple(row[column] for column in columns)
        groups[key if len(key) > 1 else key[0]].append(row)
    return dict(groups)


def lines[K: tuple](keys: Iterable[K], *places: int) -> list[list[K]]:
    """A table's rows and columns: for each of `places`, the keys that are alike there."""
    found = defaultdict(list)
    for key in keys:
        for place in places:
            found[place, key[place]].append(key)
    return list(found.values())
