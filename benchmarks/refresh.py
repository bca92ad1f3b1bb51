"""A refresh with 5% new people, who come as further parts of each file, against a full run."""

from pathlib import Path
from tempfile import TemporaryDirectory

from commands import PHENOTRAIL, stage_seconds, timed
from timing import Result, require

import phenotrail
from phenotrail.simulator import simulate
from phenotrail.simulator.people import FIRST_ID

PEOPLE, NEW_SHARE = 50_000, 0.05
_CLUSTERS = "select person_id, cluster, confidence from results.clusters"


def run(seed: int, scale: float) -> Result:
    """`ratio` is the full run's time over the refresh's."""
    people = round(scale * PEOPLE)
    with TemporaryDirectory() as scratch:
        extract, later, workspace = (Path(scratch, name) for name in ("in", "later", "study"))
        simulate(extract, round(people * (1 + NEW_SHARE)), seed)
        _set_aside(extract, FIRST_ID + people, later)
        timed(PHENOTRAIL, "init", workspace, "--source", extract)
        full = timed(PHENOTRAIL, "run", workspace)
        sql, first_stages = phenotrail.open(workspace).sql, stage_seconds(workspace)
        before = set(sql(_CLUSTERS).rows())
        for part in later.iterdir():
            part.rename(extract / part.name)
        refresh = timed(PHENOTRAIL, "run", workspace)
        require(before < set(sql(_CLUSTERS).rows()), "earlier cases changed, or none was added")
        stages = {
            stage: extra
            for stage, seconds in stage_seconds(workspace).items()
            if (extra := seconds - first_stages.get(stage, 0))
        }
    return {
        "ratio": full.seconds / refresh.seconds,
        "people": people,
        "full_seconds": full.seconds,
        "refresh_seconds": refresh.seconds,
        "refresh_stages": stages,
    }


def _set_aside(extract: Path, first_id: int, later: Path) -> None:
    later.mkdir()
    for path in list(extract.glob("*.t*")):
        whole = path.rename(later / "whole")
        with (
            whole.open("rb") as lines,
            path.open("wb") as old,
            (later / f"{path.stem}_2{path.suffix}").open("wb") as new,
        ):
            old.write(header := next(lines))
            new.write(header)
            for line in lines:
                (new if int(line[: line.index(b"\t")]) >= first_id else old).write(line)
        whole.unlink()
