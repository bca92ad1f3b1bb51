"""The whole recipe `paper` against a plain script, on equal training and the default sweeps.

Each side is one whole command. Ours also tests its clusters, estimates prognosis, finds outcome
subgroups and writes a report, none of which the script does.
"""

import json
import math
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from commands import PHENOTRAIL, stage_seconds, timed
from timing import Result, compared, note, require
from tslearn.clustering import TimeSeriesKMeans
from tslearn.utils import to_time_series_dataset

import phenotrail.orchestration  # both sides then share its cache of compiled code
from phenotrail.simulator import simulate

PEOPLE = 8000
# The default schedule stops at these steps on the paper's cohort, whose 17,396 trajectories take
# about this many people here. Cutting them in proportion keeps training's share of the work.
PAPER_PEOPLE, PRETRAINING_STEPS, CLASSIFIER_STEPS = 60_000, 1500, 400
# The sides draw different controls, folds and batches.
COUNT_TOLERANCE, AUROC_TOLERANCE = 0.1, 0.05
# The best of 20 starts against the best of 3.
INERTIA_TOLERANCE = 0.05


def run(seed: int, scale: float) -> Result:
    with TemporaryDirectory() as scratch:
        extract, workspace, answer = (Path(scratch, name) for name in ("in", "ours", "peer.json"))
        people = round(scale * PEOPLE)
        share = min(people / PAPER_PEOPLE, 1)
        steps = [math.ceil(share * most) for most in (PRETRAINING_STEPS, CLASSIFIER_STEPS)]
        simulate(extract, people, seed, "events", population="organs")
        timed(PHENOTRAIL, "init", workspace, "--source", extract)
        # Neither side's time includes what umap-learn compiles at its first import.
        timed(sys.executable, "-c", "import umap")
        limits = (
            f"--set=pretraining.max_steps={steps[0]}",
            f"--set=classifier.max_steps={steps[1]}",
        )
        ours = timed(PHENOTRAIL, "run", workspace, "--set=recipe=paper", *limits)
        note(f"ours: {ours.seconds:.0f} s")
        script = Path(__file__).with_name("plain_study.py")
        sql = phenotrail.open(workspace).sql
        k = sql("select count(distinct cluster) from results.paper_clusters").item()
        peer = timed(sys.executable, script, extract, answer, *steps, k)
        theirs = json.loads(answer.read_text())
        found = sql("""
            select
                (select count_if(is_case)::int from cohort.members) as cases,
                (select count(*) from cohort.sequences) as sequences,
                (select count(*) from results.paper_clusters) as clustered,
                (select avg(value) from results.metrics where metric = 'auroc') as auroc,
                (select count(distinct cluster) from results.paper_clusters) as k
        """)
        stages, inertia = stage_seconds(workspace), _inertias(sql, k)
    answers = {"ours": found.row(0, named=True), "peer": {n: theirs[n] for n in found.columns}}
    note(f"peer: {peer.seconds:.0f} s; {answers}")
    for count in ("cases", "sequences", "clustered"):
        require(abs(found[count].item() / theirs[count] - 1) <= COUNT_TOLERANCE, count)
    require(found["auroc"].item() >= theirs["auroc"] - AUROC_TOLERANCE, "AUROC")
    require(abs(inertia["ours"] / inertia["tslearn"] - 1) <= INERTIA_TOLERANCE, f"{inertia}")
    return compared(ours.seconds, peer.seconds, answers=answers, inertia=inertia, our_stages=stages)


def _inertias(sql: Callable, k: int) -> dict[str, float]:
    """Of our clusters and of tslearn's, on our map: two trainings give maps that do not compare."""
    paths = sql("""
        select list([u1::double, u2::double] order by years_from_index) as path
        from results.trajectories where is_observed group by person_id order by person_id
    """)["path"].to_list()
    model = TimeSeriesKMeans(k, metric="dtw", n_init=3, random_state=0)
    return {
        "ours": sql("select min(inertia) from results.elbow where k = ?", [k]).item(),
        "tslearn": float(model.fit(to_time_series_dataset(paths)).inertia_),
    }
