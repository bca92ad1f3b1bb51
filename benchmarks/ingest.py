"""From a simulated UK Biobank's files to events, and to a cohort.

The peer is ukbiobank-loaders, if UKB_LOADERS_SCRIPT names its update_data.py. Otherwise it is the
floor: DuckDB only copying the same files to Parquet.
"""

import os
import shutil
import tempfile
from pathlib import Path
from time import perf_counter

import duckdb
from commands import PHENOTRAIL, Cost, timed
from timing import Result, compared, require

import phenotrail
from phenotrail.database import literal
from phenotrail.simulator import simulate

PEOPLE = 23_000
_ROWS_READ = "select sum(n_rows)::bigint from core.data_quality where file in (select unnest(?))"


def floor_seconds(extract: Path, out: Path) -> float:
    """The quickest plain copy: all text, no sniffing, and rows in any order."""
    began = perf_counter()
    with duckdb.connect(config={"preserve_insertion_order": False}) as connection:
        connection.execute("set enable_progress_bar = false")
        for path in [*extract.glob("*.txt"), *extract.glob("*.tsv")]:
            with path.open(encoding="latin-1") as file:
                columns = dict.fromkeys(file.readline().rstrip("\n").split("\t"), "varchar")
            encoding = "latin-1" if path.name.startswith("gp_") else "utf-8"
            connection.execute(f"""
                copy (from read_csv(
                    {literal(path)}, auto_detect = false, header = true, delim = '\t', quote = '',
                    columns = {columns}, encoding = '{encoding}'
                )) to {literal(out)}
            """)
    return perf_counter() - began


def peer_command(script: Path, extract: Path, scratch: Path) -> Cost:
    """ukbiobank-loaders' conversion, which insists on operations and a withdrawal list."""
    (raw := scratch / "raw").mkdir()
    for path in extract.glob("*.txt"):
        # Stray quotes make it lose rows or fail, so it gets the files without them.
        with path.open("rb") as given, (raw / path.name).open("wb") as tidied:
            while block := given.read(2**24):
                tidied.write(block.replace(b'"', b""))
    (raw / "hesin_oper.txt").write_text(
        "eid\tins_index\tlevel\topdate\toper3\toper4\n1\t0\t1\t01/02/2010\t001\tH021\n"
    )
    (raw / "withdrawn.csv").write_text("2\n")
    options = ("--raw_dir", raw, "--withdrawn_file", raw / "withdrawn.csv")
    return timed(script, *options, "--out_dir", scratch / "converted")


def run(seed: int, scale: float) -> Result:
    """Each stop is timed in a new workspace. The floor is the best of three, around them."""
    with tempfile.TemporaryDirectory() as scratch:
        extract, workspace, copy = (Path(scratch, name) for name in ("in", "study", "copy.parquet"))
        written = simulate(extract, round(scale * PEOPLE), seed).rows
        floors, stops = [floor_seconds(extract, copy)], {}
        for until in ("events", "cohort"):
            timed(PHENOTRAIL, "init", workspace, "--source", extract)
            stops[until] = timed(PHENOTRAIL, "run", workspace, "--until", until)
            read = phenotrail.open(workspace).sql(_ROWS_READ, [list(written)]).item()
            require(read == sum(written.values()), f"{read:,} rows were read of {written}")
            shutil.rmtree(workspace)
            floors.append(floor_seconds(extract, copy))
        script = os.environ.get("UKB_LOADERS_SCRIPT")
        peer = peer_command(Path(script), extract, Path(scratch)).seconds if script else min(floors)
    return compared(
        stops["events"].seconds,
        peer,
        against="ukbiobank-loaders" if script else "the floor",
        rows=read,
        floor_seconds=min(floors),
        **{until: cost._asdict() for until, cost in stops.items()},
    )
