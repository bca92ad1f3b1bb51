"""What has been built, and from what. It is kept in the database that it describes."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb

from phenotrail import disk

Part = tuple[str, str]
"""An asset's key, and the study whose share of it is meant."""

SHARED = ""
"""Stands for the study in the parts that all studies share."""

WAREHOUSE, REPORT = "published.warehouse", "published.report"
BASIS = "basis"


def model_path(part: Part) -> Path:
    """Where a fitted model is, within a folder of models."""
    key, study = part
    name = key.removeprefix("models.")
    return Path(name) if study == SHARED else Path("studies", study, name)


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

    def record(self, stamps: dict[Part, str], instead_of: Iterable[Part] = ()) -> None:
        """In one step, which a kill cannot split."""
        forgotten = set(instead_of)
        self._save({p: stamp for p, stamp in self.stamps.items() if p not in forgotten} | stamps)

    def forget(self, parts: Iterable[Part]) -> None:
        self.record({}, instead_of=parts)

    def digests(self, paths: Iterable[Path]) -> dict[Path, str]:
        """Each file's SHA-256. A file is read again only if it has been touched."""
        states = {path: disk.state(path.stat()) for path in paths}
        rows = self._connection().execute("from ledger.digests").fetchall()
        known = {
            Path(path): digest for path, seen, digest in rows if states.get(Path(path)) == seen
        }
        if touched := [path for path in states if path not in known]:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                known |= zip(touched, pool.map(disk.file_digest, touched), strict=True)
            self._connection().execute(
                "insert or replace into ledger.digests select unnest(?), unnest(?), unnest(?)",
                [list(map(column, touched)) for column in (str, states.get, known.get)],
            )
        return known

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
