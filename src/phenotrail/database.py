"""DuckDB connections that fetch nothing from the network and read alike in every time zone."""

from __future__ import annotations

from pathlib import Path

import duckdb


def connect(path: Path | None = None, *, spill_to: str = "") -> duckdb.DuckDBPyConnection:
    """Connect to a file, or to memory. Files always spill beside themselves."""
    config: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False
    }
    if path is None:
        config["temp_directory"] = spill_to
    connection = duckdb.connect(path or ":memory:", config=config)
    connection.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
    return connection


def literal(text: str | Path) -> str:
    """Text as a SQL string, for the statements that take no parameters."""
    return "'" + str(text).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
