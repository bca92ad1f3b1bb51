"""Everything else that a user waits for, in seconds. It has no peer."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

import polars as pl
from commands import PHENOTRAIL, timed
from subgroups.planted_tables import planted
from timing import Result

import phenotrail

QUERIES = {
    "the verdict": "from results.verdict",
    "a theme pivot": """
        pivot (from results.theme_prevalence where years_from_index = 10)
        on cluster using first(prevalence) group by theme""",
    "mean paths": """
        select cluster, years_from_index, avg(u1), avg(u2)
        from results.trajectories join results.clusters using (study, person_id) group by all""",
    "one person's records": """
        from core.events where person_id = (select min(person_id) from results.clusters)""",
    "records by cluster and description": """
        select cluster, description, count(*)
        from core.events join results.clusters using (person_id) group by all""",
}
_LOAD_GRAPH = "from phenotrail.orchestration.definitions import definitions; definitions()"


def run(seed: int, scale: float) -> Result:
    """On the demo, whose first run starts with nothing compiled or parsed."""
    with TemporaryDirectory() as scratch:
        cache = {"XDG_CACHE_HOME": f"{scratch}/cache", "NUMBA_CACHE_DIR": f"{scratch}/numba"}
        os.environ.update(cache)
        demo, again, table = (Path(scratch, name) for name in ("demo", "again", "table.csv"))
        people = ("--people", round(3000 * scale))
        seconds = {
            "demo, nothing cached": timed(PHENOTRAIL, "demo", demo, *people).seconds,
            "demo, a second time": timed(PHENOTRAIL, "demo", again, *people).seconds,
            **on_workspace(demo),
        }
        for rows in (1000, 100_000):
            data, out = planted(seed, rows=rows), Path(scratch, f"subgroups_{rows}")
            pl.DataFrame(data.x).with_columns(y=data.y).write_csv(table)
            cost = timed(PHENOTRAIL, "subgroups", table, "--outcome", "y", "--out", out)
            seconds[f"subgroups, {rows:,} rows"] = cost.seconds
    return seconds


def on_workspace(workspace: Path) -> dict[str, float]:
    def best(*command: object) -> float:
        return min(timed(*command).seconds for _ in range(3))

    os.environ["PHENOTRAIL_WORKSPACE"] = str(workspace)
    opened = phenotrail.open(workspace)
    from_python = f"import phenotrail; phenotrail.open({str(workspace)!r}).sql('select 1')"
    seconds = {
        "--help": best(PHENOTRAIL, "--help"),
        "sql": best(PHENOTRAIL, "sql", workspace, QUERIES["the verdict"]),
        "Python, import and first query": best(sys.executable, "-c", from_python),
        "run, with nothing to do": best(PHENOTRAIL, "run", workspace),
        "loading the Dagster graph": best(sys.executable, "-c", _LOAD_GRAPH),
    }
    for name, query in QUERIES.items():
        seconds[f"query: {name}"] = min(repeat(lambda q=query: opened.sql(q), number=1, repeat=3))
    opened.report("t2d").unlink()
    seconds["run, for the report alone"] = timed(PHENOTRAIL, "run", workspace).seconds
    with TemporaryDirectory() as scratch:
        new, out = Path(scratch, "new"), Path(scratch, "assigned.csv")
        seconds["simulate 100 people"] = timed(PHENOTRAIL, "simulate", new, "--people", 100).seconds
        seconds["init"] = timed(PHENOTRAIL, "init", Path(scratch, "study"), "--source", new).seconds
        assign = (PHENOTRAIL, "assign", workspace, "--source", new, "--out", out)
        seconds["assign 100 people"] = timed(*assign).seconds
    return seconds
