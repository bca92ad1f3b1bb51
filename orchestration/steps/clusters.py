"""Trajectories, their clusters, and how much those depend on UMAP's settings."""

from __future__ import annotations

from itertools import product

import numpy as np
import polars as pl

from phenotrail.ml.trajectories import interpolate, observed_only
from phenotrail.orchestration.step import Metadata, Task, step
from phenotrail.orchestration.steps.embeddings import cohort_shortage, embedding_matrix
from phenotrail.settings import ClusterRules, SweepRules, TrajectoryRules

MAX_FOLD_ARI = 0.02
"""Clusters that agree with the folds more than this are partly an artefact of them."""


@step(
    "Aligning trajectories",
    reads=["results.embeddings", "internal.time_points"],
    writes=["results.trajectories"],
    uses=lambda task: task.study.part(TrajectoryRules),
)
def trajectories(task: Task) -> Metadata:
    points = task.read("""
        select person_key, years_from_index, u1, u2
        from results.embeddings
        join (select distinct study, person_id, person_key from internal.time_points)
            using (study, person_id)
        where study = $study order by sequence_id
    """)
    if points.is_empty():
        return {}
    people, paths = _paths(task, points, points.select("u1", "u2").to_numpy())
    rows = task.read("""
        select person_key, person_id, years_from_index, is_observed from internal.time_points
        where study = $study order by person_key, years_from_index
    """).filter(pl.col("person_key").is_in(people.tolist()))
    u1, u2 = paths.reshape(-1, 2).T
    task.write("results.trajectories", rows.drop("person_key").with_columns(u1=u1, u2=u2).with_columns(position=pl.concat_list('u1','u2')))
    return {
        "people": len(people),
        "people with too few snapshots": points["person_key"].n_unique() - len(people),
        "points not observed": (~rows["is_observed"]).sum(),
    }


@step(
    "Clustering trajectories",
    reads=["results.trajectories", "results.embeddings", "cohort.sequences", "cohort.members"],
    writes=["results.clusters", "results.elbow", "results.verdict", "fitted.condition_themes"],
    uses=lambda task: task.study.part(ClusterRules),
)
def clusters(task: Task) -> Metadata:
    if shortage := cohort_shortage(task):
        return _too_few(task, shortage)
    from sklearn.metrics import adjusted_rand_score

    from phenotrail.ml.clustering import elbow, partitions

    study = task.study
    rows = task.read("""
        select person_id, fold, u1, u2, is_observed
        from results.trajectories
        join (select distinct study, person_id, fold from results.embeddings)
            using (study, person_id)
        where study = $study
        qualify bool_or(is_observed) over (partition by person_id)
        order by person_id, years_from_index
    """)
    people = rows.gather_every(len(study.time_points))
    if len(people) < study.min_trajectories:
        return _too_few(
            task,
            f"{len(people):,} cases have {study.min_snapshots} or more snapshots; clustering needs "
            f"{study.min_trajectories:,} (settings min_snapshots, windows and min_trajectories).",
        )
    shape = (len(people), len(study.time_points))
    paths = observed_only(
        rows.select("u1", "u2").to_numpy().reshape(*shape, 2),
        rows["is_observed"].to_numpy().reshape(shape),
    )
    ks = sorted({*range(1, study.max_k + 1), study.k or 1})
    found = partitions(
        paths, ks, study.cluster_seeds, task.settings.seed, study.metric, task.progress
    )
    k = study.k or elbow({k: partition.inertias.min() for k, partition in found.items()})
    if k not in found or (k == 1 and study.k is None):
        return _too_few(task, f"There are too few distinct trajectories: {max(found)}.")

    for size, partition in found.items():
        fits = pl.DataFrame({"k": size, "inertia": partition.inertias})
        task.write("results.elbow", fits.with_row_index("seed"))
    best = found[k]
    task.write("fitted.condition_themes", task.read("select distinct condition_id, list_position(['I','N','G','H','J'], condition_name[7])-1 as theme_id from internal.conditions where condition_name like 'icd10 %' and theme_id is not null"))
    task.write(
        "results.clusters", people.select("person_id", cluster=best.labels, confidence=best.margin)
    )
    fold_ari = adjusted_rand_score(people["fold"].to_numpy(), best.labels)
    reason = (
        f"{len(people):,} cases form {k} clusters, "
        f"{'as set by k' if study.k else 'the number at the elbow'}. The paper's recipe always "
        "finds clusters, and does not test whether they are real."
    )
    if fold_ari > MAX_FOLD_ARI:
        reason += (
            f" In part they follow the cross-validation folds, which is an artefact: ARI "
            f"{fold_ari:.2f}, where 0 is chance and 1 is complete agreement."
        )
    return _verdict(task, verdict="subtypes", k=k, reason=reason, fold_ari=fold_ari)


@step(
    "Sweeping UMAP's settings",
    reads=["results.clusters", "results.trajectories", "results.embeddings", "cohort.members"],
    writes=["fitted.sweep_clusters"],
    uses=lambda task: task.study.part(SweepRules),
)
def sweep(task: Task) -> Metadata:
    study, seed = task.study, task.settings.seed
    clustered = task.read("from results.clusters where study = $study order by person_id")
    grid = list(product(study.sweep_n_neighbors, study.sweep_min_dist))
    if clustered.is_empty() or not grid:
        return {}
    from phenotrail.ml.clustering import partitions
    from phenotrail.ml.embedding_map import Neighbourhood

    k = clustered["cluster"].n_unique()
    chosen = np.random.default_rng(seed).permutation(len(clustered))[: study.sweep_people]
    people = clustered[np.sort(chosen)].select("person_id")
    points = task.read("""
        select person_id, person_key, years_from_index, embedding
        from results.embeddings join cohort.members using (study, person_id)
        where study = $study and is_case order by sequence_id
    """).join(people, "person_id", "semi", maintain_order="left")
    observed = task.read("""
        select person_id, is_observed from results.trajectories
        where study = $study order by person_id, years_from_index
    """).join(people, "person_id", "semi", maintain_order="left")
    is_observed = observed["is_observed"].to_numpy().reshape(len(people), -1)

    neighbourhood = Neighbourhood(embedding_matrix(points), max(study.sweep_n_neighbors))
    for done, (n_neighbors, min_dist) in enumerate(grid, start=1):
        _, paths = _paths(task, points, neighbourhood.map(n_neighbors, min_dist, seed))
        paths = observed_only(paths, is_observed)
        for found in partitions(paths, [k], study.cluster_seeds, seed, study.metric).values():
            rows = people.with_columns(n_neighbors=n_neighbors, min_dist=min_dist)
            task.write("fitted.sweep_clusters", rows.with_columns(cluster=found.labels))
        task.progress(done, len(grid))
    return {"settings": len(grid), "people": len(people), "k": k}


def _paths(task: Task, points: pl.DataFrame, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    person, years = points["person_key"].to_numpy(), points["years_from_index"].to_numpy()
    return interpolate(person, years, places, task.study.time_points, task.study.min_snapshots)


def _too_few(task: Task, reason: str) -> Metadata:
    return _verdict(task, verdict="too_few", k=0, reason=reason)


def _verdict(task: Task, **verdict: object) -> Metadata:
    task.write("results.verdict", pl.DataFrame([verdict]))
    return verdict
