"""The default recipe at the paper's size and at a tenth of it, stage by stage. It has no peer."""

import json
import mmap
import sys
import threading
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

import polars as pl
import waits
from commands import PHENOTRAIL, timed
from sklearn.metrics import adjusted_rand_score
from timing import Result, note

import phenotrail
from phenotrail.simulator import simulate
from phenotrail.simulator.truth import TRUTH_FILE

PEOPLE = 155_000
# The simulator has over twice the paper's share of cases. This leaves its 20,500.
SETTINGS = "index_to = 2003-01-18\n"
_SECONDS_BETWEEN_SAMPLES = 0.05


def run(seed: int, scale: float) -> Result:
    sizes = (round(scale * PEOPLE / 10), round(scale * PEOPLE))
    tenth, whole = (_at_size(people, seed) for people in sizes)
    growth = {
        stage: figures["seconds"] / tenth["stages"][stage]["seconds"]
        for stage, figures in whole["stages"].items()
        if figures["seconds"] >= 1 and stage in tenth["stages"]
    }
    return {"tenth": tenth, "whole": whole, "growth_in_seconds": growth}


def _at_size(people: int, seed: int) -> Result:
    with TemporaryDirectory() as scratch:
        extract, workspace, log = (Path(scratch, name) for name in ("in", "study", "stages.json"))
        simulate(extract, people, seed)
        timed(PHENOTRAIL, "init", workspace, "--source", extract)
        with (workspace / "phenotrail.toml").open("a") as settings:
            settings.write(SETTINGS)
        # A process of its own, whose memory is the run's alone.
        cost = timed(sys.executable, __file__, workspace, log)
        note(f"{people:,} people: {cost}")
        sql = phenotrail.open(workspace).sql
        clusters = sql("select person_id, cluster from results.clusters").join(
            pl.read_csv(extract / TRUTH_FILE, infer_schema=False).fill_null("none"), "person_id"
        )
        return {
            "people": people,
            "cohort": sql("select count(*) from cohort.members").item(),
            **sql("select verdict, k from results.verdict").row(0, named=True),
            "ari": adjusted_rand_score(clusters["subtype"], clusters["cluster"]),
            **cost._asdict(),
            "stages": json.loads(log.read_text()),
            "waits": waits.on_workspace(workspace),
        }


def _watched_run(workspace: str, log: str) -> None:
    """Each stage's seconds, from its start to the next one's, and its peak resident memory."""
    stages: dict[str, dict[str, float]] = defaultdict(lambda: {"seconds": 0.0, "gib": 0.0})
    current, since = "Starting", perf_counter()

    def enter(label: str, *_: float) -> None:
        nonlocal current, since
        stages[current]["seconds"] += perf_counter() - since
        current, since = label or current, perf_counter()

    def watch() -> None:
        while True:
            stage, pages = stages[current], int(Path("/proc/self/statm").read_text().split()[1])
            stage["gib"] = max(stage["gib"], pages * mmap.PAGESIZE / 2**30)
            sleep(_SECONDS_BETWEEN_SAMPLES)

    threading.Thread(target=watch, daemon=True).start()
    from phenotrail.orchestration import runner

    runner.run(phenotrail.open(workspace), enter)
    enter("")
    Path(log).write_text(json.dumps(stages))


if __name__ == "__main__":
    _watched_run(*sys.argv[1:])
