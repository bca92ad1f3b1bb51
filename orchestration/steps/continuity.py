"""What a refresh or a refit takes over from earlier runs: matches, numbers and names."""

import numpy as np
import polars as pl

from phenotrail import database
from phenotrail.orchestration import history
from phenotrail.orchestration.step import Metadata, Task, step

# A cluster that shares less with its namesake is named afresh.
_SAME_CLUSTER_JACCARD = 0.5


@step(
    "",
    reads=[],
    writes=["internal.earlier_matches"],
    uses=lambda task: history.matching_rules(task.build, task.study_name),
    # Reading that table would hold this step back, and split the SQL before it in two.
    data=lambda task: task.build.graph.stamp(("cohort.eligibility", task.study_name)),
    per_study=True,
)
def earlier_matches(task: Task) -> Metadata:
    if history.MATCHES not in database.table_names(task.build.connection()):
        return {}  # `assign` has no history
    pairs = task.read(
        f"select case_id, control_id from {history.latest_run(history.MATCHES, 'rules = $rules')}",
        rules=history.matching_rules(task.build, task.study_name),
    ).drop_nulls()
    task.write("internal.earlier_matches", pairs)
    return {"pairs": len(pairs)}


def numbering(task: Task, people: pl.Series, labels: np.ndarray, k: int) -> np.ndarray:
    """The clusters in the order in which to number them: as they were, or else from the largest."""
    from scipy.optimize import linear_sum_assignment

    order = np.argsort(-np.bincount(labels, minlength=k), kind="stable")
    both = _with_earlier(task, pl.DataFrame({"person_id": people, "cluster": labels}), k)
    if both.is_empty():
        return order
    # Numbers have no gaps, so one beyond k cannot be kept.
    both, shared = both.filter(pl.col("was") < k), np.zeros((k, k))
    np.add.at(shared, (both["was"].to_numpy(), both["cluster"].to_numpy()), 1)
    return order[linear_sum_assignment(shared[:, order], maximize=True)[1]]


def earlier_names(task: Task, k: int) -> dict[int, str]:
    """The names of the clusters that are still much what they were."""
    now = task.read("select person_id, cluster from results.clusters where study = $study")
    both, names = _with_earlier(task, now, k).filter(k=k), {}
    for was, name, run_id in both.select("was", "name", "run_id").unique().rows():
        is_now, is_then = both["cluster"] == was, both["was"] == was
        is_same = (is_now & is_then).sum() >= _SAME_CLUSTER_JACCARD * (is_now | is_then).sum()
        if is_same and not _was_set(task, run_id, was):
            names[was] = name
    return names


def _was_set(task: Task, run_id: str, cluster: int) -> bool:
    """A name from the settings must go when it is taken out of them."""
    return not task.read(
        f"""
        select 1 from {history.RUNS}
        where study = $study and run_id = $run and json_exists(settings, $path)
        """,
        run=run_id,
        path=f"/studies/{task.study_name}/cluster_names/{cluster}",
    ).is_empty()


def _with_earlier(task: Task, now: pl.DataFrame, k: int) -> pl.DataFrame:
    """Beside the last run with as many clusters, or else the last with several."""
    for condition in (f"k = {k:d}", "k > 1"):
        earlier = history.latest_run(history.ASSIGNMENTS, condition)
        rows = task.read(f"select person_id, cluster as was, name, k, run_id from {earlier}")
        if len(rows):
            break
    return now.join(rows, "person_id")


@step(
    "",
    reads=["internal.study_profile"],
    writes=["fitted.fit_profile"],
    fits=True,
)
def fit_profile(task: Task) -> Metadata:
    task.write("fitted.fit_profile", task.read("from internal.study_profile where study = $study"))
    return {}
