"""Whether the clusters come back in resamples, and whether the encoder adds to plain counts."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from phenotrail.ml import storing
from phenotrail.orchestration.spreading import fan_out
from phenotrail.orchestration.step import Metadata, Task, step
from phenotrail.orchestration.steps.contrast import READS, read_study
from phenotrail.orchestration.steps.encoders import condition_embeddings
from phenotrail.orchestration.steps.paper import observed_paths
from phenotrail.settings import StabilityRules

if TYPE_CHECKING:
    from phenotrail.ml.subtypes import SubtypeModel

_READS = (*READS, "models.subtypes", "results.verdict")


@step(
    "Refitting on resamples",
    reads=[*_READS, "results.paper_clusters", "results.trajectories"],
    writes=["results.stability"],
    uses=lambda task: task.study.part(StabilityRules),
    paper_only=["results.paper_clusters", "results.trajectories"],
    fits=True,
)
def stability(task: Task) -> Metadata:
    if (model := _fitted_model(task)) is None:
        return {}
    from phenotrail.ml import clustering, validity

    study = task.study
    if study.recipe == "paper":
        query = "select cluster from results.paper_clusters where study = $study order by person_id"
        labels, (_, paths) = task.read(query)["cluster"].to_numpy(), observed_paths(task)
        relabel = partial(clustering.refit_labels, paths, labels.max() + 1, study.metric)
    else:
        (_, members), embeddings = read_study(task), condition_embeddings(task)
        labels = model.assign(members.of(members.is_case)).labels
        relabel = partial(validity.refit_labels, model, members, embeddings)
    if labels.max() == 0:
        return {}
    spread = fan_out(task, "bootstrap", validity.in_threads)
    scores = validity.stability(
        labels, relabel, study.bootstraps, task.settings.seed, task.progress, spread
    )
    means = scores.mean(axis=0).round(4)
    rows = {
        "jaccard": means,
        "lowest_jaccard": scores.min(axis=0).round(4),
        "bootstraps": len(scores),
        "rating": list(map(validity.rating, means)),
    }
    task.write("results.stability", pl.DataFrame(rows).with_row_index("cluster"))
    return {"least stable": means.min()}


@step("Comparing with plain counts", reads=_READS, writes=["results.count_baseline"], fits=True)
def count_baseline(task: Task) -> Metadata:
    if (model := _fitted_model(task)) is None:
        return {}
    from phenotrail.ml.validity import compare_with_counts

    (_, members), embeddings = read_study(task), condition_embeddings(task)
    if np.sum(members.is_case & members.is_held_out) < 2:
        return {}
    found = compare_with_counts(model, members, embeddings, task.settings.seed)
    task.write("results.count_baseline", pl.DataFrame([found]))
    return dict(found)


def _fitted_model(task: Task) -> SubtypeModel | None:
    if not task.read("select k from results.verdict where study = $study").item():
        return None
    from phenotrail.ml.subtypes import SubtypeModel

    return storing.load(SubtypeModel, task.model_folder("models.subtypes"))
