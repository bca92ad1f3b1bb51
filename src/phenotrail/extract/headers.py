"""Finding a file's header: its line, its separator, and which column is which."""

from __future__ import annotations

import csv
import gzip
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from phenotrail.errors import UserError
from phenotrail.extract.layouts import Table

MAX_TITLE_LINES = 20
MAX_LINE_BYTES = 2_000_000
_SEPARATORS = "\t,;|"


@dataclass(frozen=True)
class Header:
    path: Path
    names: tuple[str, ...]
    positions: dict[str, int]
    """Where each of the table's columns is in `names`. Absent optional columns are left out."""
    separator: str
    """Empty for Parquet."""
    lines_above: int


def read_header(path: Path, table: Table) -> Header:
    """The first line that has all of the table's required columns."""
    fewest_missing: list[str] | None = None
    for lines_above, separator, names in _candidates(path):
        found = _positions(names, table)
        missing = [c.label or c.name for c in table.columns if c.required and not found[c.name]]
        if not missing:
            if repeated := [name for name, places in found.items() if len(places) > 1]:
                raise UserError(f"{path.name} has more than one column '{repeated[0]}'.")
            positions = {name: places[0] for name, places in found.items() if places}
            return Header(path, tuple(names), positions, separator, lines_above)
        if fewest_missing is None or len(missing) < len(fewest_missing):
            fewest_missing = missing
    if fewest_missing is None:
        raise UserError(f"{path.name} is empty.")
    raise UserError(f"{path.name} lacks a required column: {', '.join(fewest_missing)}.")


def _positions(names: list[str], table: Table) -> dict[str, list[int]]:
    plain = [re.sub(r"\s+", "_", name.strip().lower()) for name in names]
    return {
        column.name: [
            place
            for place, name in enumerate(plain)
            if re.fullmatch(column.header or column.name, name)
        ]
        for column in table.columns
    }


def _candidates(path: Path) -> Iterator[tuple[int, str, list[str]]]:
    if path.suffix.lower() == ".parquet":
        yield 0, "", _parquet_names(path)
        return
    for lines_above, line in enumerate(_first_lines(path)):
        if "\0" in line:
            raise UserError(f"{path.name} is not UTF-8 or Latin-1 text; save it as UTF-8.")
        if line.strip():
            for separator in _SEPARATORS:
                fields = csv.reader([line], delimiter=separator, skipinitialspace=True)
                try:
                    yield lines_above, separator, next(fields)
                except csv.Error:
                    yield lines_above, separator, []


def _parquet_names(path: Path) -> list[str]:
    import pyarrow.parquet

    try:
        return list(pyarrow.parquet.read_schema(path).names)
    except (OSError, ValueError):
        raise UserError(f"{path.name} is cut short or is not a Parquet file.") from None


def _first_lines(path: Path) -> list[str]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        # Headers are ASCII, so the encoding of the rest does not matter here.
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            return [file.readline(MAX_LINE_BYTES) for _ in range(MAX_TITLE_LINES + 1)]
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise UserError(f"{path.name} is cut short or is not a gzip file.") from None
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from None
