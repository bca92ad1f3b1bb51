"""What has been built, and from what. It is kept in the database that it describes."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path

import duckdb

Part = tuple[str, str]
"""An asset's key, and the study whose share of it is meant."""

SHARED = ""
"""Stands for the study in the parts that all studies share."""

WAREHOUSE, REPORT = "published.warehouse", "published.report"


class Ledger:
    def __init__(self, connection: Callable[[], duckdb.DuckDBPyConnection]) -> None:
        self._connection = connection
        connection().execute("""
            create schema if not exists ledger;
            create table if not exists ledger.stamps (asset text, study text, stamp text);
            create table if not exists ledger.digests
                (path text primary key, seen text, digest text)
        """)
        rows = connection().execute("from ledger.stamps").fetchall()
        self.stamps: dict[Part, str] = {(asset, study): stamp for asset, study, stamp in rows}

    def record(self, stamps: dict[Part, str]) -> None:
        self._save(self.stamps | stamps)

    def forget(self, parts: Iterable[Part]) -> None:
        forgotten = set(parts)
        self._save({part: stamp for part, stamp in self.stamps.items() if part not in forgotten})

    def digest(self, path: Path) -> str:
        """A file's SHA-256. The file is read again only if it has been touched."""
        status = path.stat()
        seen = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        query = "select digest from ledger.digests where path = ? and seen = ?"
        if known := self._connection().execute(query, [str(path), seen]).fetchall():
            return str(known[0][0])
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        self._connection().execute(
            "insert or replace into ledger.digests values (?, ?, ?)", [str(path), seen, digest]
        )
        return digest

    def _save(self, stamps: dict[Part, str]) -> None:
        if stamps == self.stamps:
            return
        assets, studies = [asset for asset, _ in stamps], [study for _, study in stamps]
        self._connection().execute(
            "create or replace table ledger.stamps as select unnest(?::text[]) as asset, "
            "unnest(?::text[]) as study, unnest(?::text[]) as stamp",
            [assets, studies, list(stamps.values())],
        )
        self.stamps = stamps
