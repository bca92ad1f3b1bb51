"""Which file of an extract holds which table, and so which format it is in."""

from __future__ import annotations

import re
from pathlib import Path

from phenotrail.errors import UserError
from phenotrail.extract.headers import Header, read_header
from phenotrail.extract.layouts import FORMATS, LOOKUPS, Table
from phenotrail.settings import SourceFormat

Extract = dict[Table, list[Header]]

_ENDING = re.compile(r"\.((csv|tsv|txt|tab)(\.gz)?|parquet)$")
_PART_NUMBER = r"([._-]?(part)?[._-]?\d+)?"


def recognise_format(folder: Path) -> SourceFormat:
    files = _data_files(folder)
    found = [name for name, tables in FORMATS.items() if any(_named(files, t) for t in tables)]
    if len(found) != 1:
        raise UserError(
            f"Cannot tell the format of {folder} from its file names. "
            f"Name it with --format ({' or '.join(FORMATS)})."
        )
    return found[0]


def find_tables(folder: Path, source_format: SourceFormat, lookups: Path | None = None) -> Extract:
    """The files of every table, an absent optional one having none."""
    files = _data_files(folder)
    if lookups is None:
        lookups = folder / "lookups" if (folder / "lookups").is_dir() else folder
    lookup_files = _data_files(lookups)
    paths = {table: _named(files, table) for table in FORMATS[source_format]}
    paths |= {table: _named(lookup_files, table) for table in LOOKUPS}
    unclaimed = [file for file in files if not any(file in named for named in paths.values())]

    extract: Extract = {}
    for table, named in paths.items():
        if table.stem is None:
            extract[table] = _with_columns(unclaimed, table)
        else:
            extract[table] = [read_header(path, table) for path in named]
        if table.required and not extract[table]:
            columns = ", ".join(c.label or c.name for c in table.columns if c.required)
            raise UserError(f"{folder} has no {table.name} file (with columns {columns}).")
    if source_format == "ukb":
        _check_ukb({table.name for table, headers in extract.items() if headers}, folder)
    return extract


def _check_ukb(present: set[str], folder: Path) -> None:
    if "hesin_diag" in present and "hesin" not in present:
        raise UserError(f"{folder} has no hesin file, which holds the dates of hesin_diag.")
    if not present & {"gp_clinical", "hesin_diag"}:
        raise UserError(f"{folder} has neither a gp_clinical nor a hesin_diag file.")


def _data_files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise UserError(f"The source {folder} is not a folder.")
    return sorted(p for p in folder.iterdir() if p.is_file() and _ENDING.search(p.name.lower()))


def _named(files: list[Path], table: Table) -> list[Path]:
    if table.stem is None:
        return []
    by_stem: dict[str, Path] = {}
    for file in files:
        stem = _ENDING.sub("", file.name.lower())
        if re.fullmatch(f"({table.stem or table.name}){_PART_NUMBER}", stem):
            if stem in by_stem:
                raise UserError(
                    f"{by_stem[stem].name} and {file.name} look like the same table; keep one."
                )
            by_stem[stem] = file
    return list(by_stem.values())


def _with_columns(files: list[Path], table: Table) -> list[Header]:
    headers = []
    for file in files:
        try:
            headers.append(read_header(file, table))
        except UserError:
            continue  # some other table, which this format does not read
    return headers
