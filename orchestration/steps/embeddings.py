"""The case classifiers, and the map of their embeddings."""

from __future__ import annotations

from dataclasses import asdict

import numpy as np
import polars as pl

from phenotrail.errors import UserError
from phenotrail.ml.ragged import Ragged
from phenotrail.orchestration.step import Metadata, Task, step
from phenotrail.orchestration.steps.descriptions import missing_dictionary
from phenotrail.orchestration.steps.text import device_for
from phenotrail.settings import ClassifierRules, MapRules


def cohort_shortage(task: Task) -> str | None:
    """Why the cohort is too small to train on, if it is."""
    cases, usable_cases, usable_controls = task.read("""
        select count(*) filter (is_case) as cases,
            count(*) filter (is_case and has_text) as usable_cases,
            count(*) filter (not is_case and has_text) as usable_controls
        from (
            select is_case,
                person_id in (select person_id from cohort.sequences where study = $study)
                    as has_text
            from cohort.members where study = $study
        )
    """).row(0)
    needed = task.study.min_cases
    if usable_cases >= needed and usable_controls >= needed // 2:
        return None
    return (
        f"The cohort has {cases:,} cases. {usable_cases:,} cases and {usable_controls:,} controls "
        f"have other records in their snapshots; training needs {needed:,} and {needed // 2:,} "
        "(setting min_cases)."
    )


@step(
    "Training five classifiers",
    reads=["models.encoder", "cohort.sequences", "cohort.members"],
    writes=["models.classifiers", "fitted.predictions", "fitted.classifier_checks"],
    uses=lambda task: task.study.part(ClassifierRules),
)
def classifiers(task: Task) -> Metadata:
    """Five classifiers of cases against controls, each tested on a fifth of the people."""
    if shortage := cohort_shortage(task):
        return {"skipped": shortage}
    if missing := missing_dictionary(task):
        raise UserError(missing)
    from phenotrail.ml.classifiers import EarlyStopping, assign_folds, cross_validate
    from phenotrail.ml.encoder import load_encoder
    from phenotrail.ml.training import Schedule

    rows = task.read("""
        select sequence_id, token_ids, match_id, is_case
        from cohort.sequences join cohort.members using (study, person_id)
        where study = $study order by sequence_id
    """)
    seed, is_case = task.settings.seed, rows["is_case"].to_numpy()
    options = task.study.classifier.model_dump()
    stopping = EarlyStopping(options.pop("check_every_epochs"), options.pop("patience"))
    best_losses = []
    for result in cross_validate(
        load_encoder(task.model_folder("models.encoder")),
        Ragged.from_arrow(rows["token_ids"].rechunk().to_arrow()),
        is_case,
        assign_folds(rows["match_id"].to_numpy(), is_case, seed),
        Schedule(**options),
        stopping,
        seed,
        device_for(task),
        task.progress,
    ):
        result.model.save(task.model_folder("models.classifiers") / f"fold_{result.fold}")
        predictions = rows[result.tested].select(
            "sequence_id",
            fold=result.fold,
            probability=result.probability,
            embedding=pl.Series(result.embedding),
        )
        task.write("fitted.predictions", predictions)
        checks = pl.DataFrame([asdict(check) for check in result.checks])
        task.write("fitted.classifier_checks", checks.with_columns(fold=result.fold))
        best_losses.append(checks["validation_loss"].to_numpy().min())
    return {"sequences": len(rows), "mean validation loss": np.mean(best_losses)}


@step(
    "Mapping with UMAP",
    reads=["fitted.predictions", "cohort.sequences", "cohort.members"],
    writes=["fitted.coordinates"],
    uses=lambda task: task.study.part(MapRules),
)
def coordinates(task: Task) -> Metadata:
    rows = task.read("""
        select sequence_id, embedding, is_case
        from fitted.predictions
        join cohort.sequences using (study, sequence_id)
        join cohort.members using (study, person_id)
        where study = $study order by sequence_id
    """)
    if rows.is_empty():
        return {}
    from phenotrail.ml.embedding_map import Neighbourhood

    study, embeddings, is_case = task.study, embedding_matrix(rows), rows["is_case"].to_numpy()
    cases = Neighbourhood(embeddings[is_case], study.n_neighbors)
    places = np.empty((len(rows), 2), dtype=np.float32)
    places[is_case] = cases.map(study.n_neighbors, study.min_dist, task.settings.seed)
    places[~is_case] = cases.place(embeddings[~is_case], places[is_case])
    task.write("fitted.coordinates", rows.select("sequence_id", u1=places[:, 0], u2=places[:, 1]))
    return {"case sequences": is_case.sum(), **study.part(MapRules)}


def embedding_matrix(rows: pl.DataFrame) -> np.ndarray:
    return rows["embedding"].explode().to_numpy().reshape(len(rows), -1)
