"""From raw files to events and to a cohort: `python benchmarks/ingest.py EXTRACT`.

EXTRACT comes from `phenotrail simulate`. The floor is DuckDB copying the same files to Parquet.
"""

import argparse
import os
import shutil
import sysconfig
import tempfile
from pathlib import Path
from subprocess import DEVNULL, Popen
from time import perf_counter

import duckdb

from phenotrail.database import literal

PHENOTRAIL = Path(sysconfig.get_path("scripts"), "phenotrail")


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


def command(program: Path, *arguments: str | Path) -> tuple[float, float]:
    """A whole command's seconds, start-up included, and its peak memory in GiB."""
    began = perf_counter()
    process = Popen([program, *arguments], stdout=DEVNULL, stderr=DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{program.name} {' '.join(map(str, arguments))} failed")
    return perf_counter() - began, usage.ru_maxrss / 2**20


def peer_command(script: Path, extract: Path, scratch: Path) -> tuple[float, float]:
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
    return command(script, *options, "--out_dir", scratch / "converted")


def run(extract: Path, peer: Path | None = None) -> dict[str, float]:
    """Each stop is timed in a new workspace. The floor is the best of three, around them."""
    result = {}
    with tempfile.TemporaryDirectory(dir=extract.parent) as scratch:
        workspace, copy = Path(scratch, "workspace"), Path(scratch, "copy.parquet")
        floors = [floor_seconds(extract, copy)]
        for until in ("events", "cohort"):
            command(PHENOTRAIL, "init", workspace, "--source", extract)
            result[f"{until}_seconds"], result[f"{until}_gib"] = command(
                PHENOTRAIL, "run", workspace, "--until", until
            )
            shutil.rmtree(workspace)
            floors.append(floor_seconds(extract, copy))
        if peer:
            result["peer_seconds"], result["peer_gib"] = peer_command(peer, extract, Path(scratch))
            result["ratio"] = result["peer_seconds"] / result["events_seconds"]
    floor = min(floors)
    ratios = {f"{stop}_floors": result[f"{stop}_seconds"] / floor for stop in ("events", "cohort")}
    return {"floor_seconds": floor, "slowest_floor_seconds": max(floors), **result, **ratios}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Time the ingest of a simulated UK Biobank.")
    parser.add_argument("extract", type=Path)
    parser.add_argument("--peer", type=Path, help="the update_data.py of ukbiobank-loaders")
    given = parser.parse_args()
    for name, figure in run(given.extract.resolve(), given.peer).items():
        print(f"{name:<24}{figure:8.2f}")
