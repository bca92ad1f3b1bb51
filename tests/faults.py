"""What the tests of faults share with the drills."""

import hashlib
import stat

from phenotrail import disk


def contents(workspace):
    """A digest of each published table, but for run ids and times. Every row is read."""
    if not workspace.warehouse.exists():
        return {}
    with workspace.reader() as reader:
        return tables_in(reader)


def tables_in(reader):
    query = """
        select table_schema || '.' || table_name from information_schema.tables
        where table_catalog = current_database()
    """
    found = {}
    for (table,) in reader.execute(query).fetchall():
        columns = "study" if table == "results.runs" else "columns(lambda c: c != 'run_id')"
        [found[table]] = reader.execute(
            f"select count(*), sum(hash(kept)) from (select {columns} from {table}) as kept"
        ).fetchall()
    return found


def published(workspace):
    """The bytes of all that a reader can see, as digests."""
    files = {"warehouse": workspace.warehouse, "report": workspace.report("t2d")}
    digests = {n: hashlib.sha256(p.read_bytes()).hexdigest() for n, p in files.items()}
    return digests | disk.folder_digests(workspace.models)


def readable_by_others(root):
    """The files and folders in `root` on which anybody but the owner has any right."""
    return [p for p in root.rglob("*") if p.lstat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)]


def logs(workspace):
    """Every byte that Dagster and dbt have kept of their runs."""
    files = [*(workspace.private / "dagster").rglob("*"), *workspace.private.rglob("*.log*")]
    files += (workspace.private / "build/target").rglob("*")
    return b"".join(path.read_bytes() for path in files if path.is_file())


def run_statuses(workspace):
    """Of Dagster's runs, the oldest first."""
    from phenotrail.orchestration.run_history import instance_of

    with instance_of(workspace) as instance:
        return [run.status.value for run in reversed(instance.get_runs())]
