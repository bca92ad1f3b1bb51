"""Bringing the extract's files into the database. Those that are unchanged are not read again."""

import json
from dataclasses import asdict

import polars as pl

from phenotrail import __version__
from phenotrail.errors import UserError
from phenotrail.extract.files import DataFile
from phenotrail.extract.formats import tables_of
from phenotrail.extract.layouts import Table
from phenotrail.extract.loading import FileCounts, Loader, withdrawn_people
from phenotrail.orchestration import steady_source, withdrawal
from phenotrail.orchestration.graph import hash_of
from phenotrail.orchestration.step import Metadata, Step, Task
from phenotrail.source_formats import SourceFormat

# A table's files are numbered from a multiple of this, so that a new part renumbers no others.
_MOST_PARTS = 1_000_000


def loader(source_format: SourceFormat) -> Step:
    names = [table.name for table in tables_of(source_format)]
    writes = tuple(f"raw.{name}" for name in (*names, "files", "withdrawals"))
    return Step(_load, "load_extract", "Loading the extract", (), writes, _settings, data=_files)


def _settings(task: Task) -> object:
    return task.settings.source.model_dump(include={"format", "date_order"})


def _files(task: Task) -> object:
    tables = task.build.extract.tables
    roles = {table.name: [file.name for file in files] for table, files in tables.items()}
    return [task.settings.source.encoding, task.build.fingerprints, roles]


def _load(task: Task) -> Metadata:
    with steady_source.loading(task.build):
        return _read_changed_files(task)


def _read_changed_files(task: Task) -> Metadata:
    build = task.build
    extract, scratch = build.extract, build.dbt.folder / "scratch"
    scratch.mkdir()
    withdrawn = withdrawn_people(extract.withdrawals)
    lists = hash_of([build.fingerprints[file.name] for file in extract.withdrawals])
    withdrawal.purge(task, withdrawn, lists)

    files = Loader(build.connection(), task.settings.source.date_order, withdrawn, scratch)
    done, total, read = 0, sum(file.path.stat().st_size for file in extract.files) + 1, 0
    for number, (table, parts) in enumerate(extract.tables.items()):
        numbered = dict(enumerate(parts, start=number * _MOST_PARTS))
        how = [__version__, _settings(task), table.person_column and lists]
        stamps = {
            file_id: hash_of(
                [how, file_id, part.name, part.encoding, build.fingerprints[part.name]]
            )
            for file_id, part in numbered.items()
        }
        loaded = _keep_only(task, files, table, list(stamps.values()))
        for file_id, part in numbered.items():
            if counts := loaded.get(stamps[file_id]):
                files.counts.append(counts)
            else:
                note = json.dumps(asdict(files.load(table, part, file_id)))
                row = [table.name, stamps[file_id], note]
                build.connection().execute("insert into ledger.files values (?, ?, ?)", row)
                read += 1
            task.progress(done := done + part.path.stat().st_size, total)
        files.finish(table)
        if table.person_column:
            _refuse_twins(task, parts, files.counts)
    task.write("raw.files", pl.DataFrame([asdict(counts) for counts in files.counts]))
    people = len({person.removesuffix(".0") for person in withdrawn})
    task.write("raw.withdrawals", pl.DataFrame({"people": people, "lists": lists}))
    return {
        "files read": read,
        "files unchanged": len(files.counts) - read,
        "rows withdrawn": sum(counts.rows_withdrawn for counts in files.counts),
    }


def _keep_only(task: Task, files: Loader, table: Table, stamps: list[str]) -> dict[str, FileCounts]:
    """Leave in `table` only the files that were wholly loaded with one of these stamps."""
    connection = task.build.connection()
    connection.execute(
        "create table if not exists ledger.files (raw text, stamp text, counts text)"
    )
    outdated = "delete from ledger.files where raw = ? and not list_contains(?::text[], stamp)"
    connection.execute(outdated, [table.name, stamps])
    rows = connection.execute("select stamp, counts from ledger.files where raw = ?", [table.name])
    loaded = {stamp: FileCounts(**json.loads(counts)) for stamp, counts in rows.fetchall()}
    if loaded:
        ids = ", ".join(str(counts.file_id) for counts in loaded.values())
        others = f"file_id is null or file_id not in ({ids})"
        connection.execute(f"delete from raw.{table.name} where {others}")
    else:
        files.start(table)
    return loaded


def _refuse_twins(task: Task, parts: list[DataFile], counts: list[FileCounts]) -> None:
    """A file that was saved twice would double its records."""
    with_rows = {file.file for file in counts if file.rows_loaded}
    first_with: dict[str, str] = {}
    for name in (part.name for part in parts if part.name in with_rows and not part.member):
        if (first := first_with.setdefault(task.build.fingerprints[name], name)) != name:
            raise UserError(f"{first} and {name} are the same file; keep one.")
