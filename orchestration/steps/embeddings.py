"""The case classifiers, and the map of the sequences."""

from dataclasses import asdict

import numpy as np
import polars as pl

from phenotrail.ml.ragged import Ragged
from phenotrail.orchestration.step import Metadata, Task, step
from phenotrail.orchestration.steps.contrast import cohort_shortage, load_space
from phenotrail.orchestration.steps.encoders import (
    condition_embeddings,
    device_for,
    embedding_matrix,
)
from phenotrail.orchestration.steps.histories import read_conditions
from phenotrail.settings import ClassifierRules, MapRules

_READS = (
    "cohort.sequences",
    "cohort.members",
    "internal.conditions",
    "fitted.condition_embeddings",
)


@step(
    "Training five classifiers",
    # The contrast comes first, as it stops a study whose codes are not described.
    reads=[*_READS, "models.paper_encoder", "models.contrast"],
    writes=["models.classifiers", "fitted.predictions", "fitted.classifier_checks"],
    uses=lambda task: task.study.part(ClassifierRules),
    paper_only=["models.paper_encoder"],
)
def classifiers(task: Task) -> Metadata:
    """Five classifiers of cases against controls, each tested on a fifth of the people."""
    if shortage := cohort_shortage(task):
        return {"skipped": shortage}
    from phenotrail.ml.folds import assign_folds

    rows = task.read("""
        select sequence_id, token_ids, match_id, is_case
        from cohort.sequences join cohort.members using (study, person_id)
        where study = $study order by sequence_id
    """)
    is_case = rows["is_case"].to_numpy()
    folds = assign_folds(rows["match_id"].to_numpy(), is_case, task.settings.seed)
    train = _fine_tune if task.study.recipe == "paper" else _fit_heads
    return train(task, rows, is_case, folds)


def _fit_heads(task: Task, rows: pl.DataFrame, is_case: np.ndarray, folds: np.ndarray) -> Metadata:
    from safetensors.numpy import save_file
    from sklearn.preprocessing import normalize

    from phenotrail.ml.folds import linear_heads

    embeddings = normalize(_sums(task, condition_embeddings(task))).astype(np.float32)
    probability, heads = linear_heads(embeddings, is_case, folds)
    folder = task.model_folder("models.classifiers")
    folder.mkdir(parents=True, exist_ok=True)
    save_file(heads, folder / "heads.safetensors")
    predictions = {"fold": folds, "probability": probability, "embedding": embeddings}
    task.write(
        "fitted.predictions", pl.DataFrame({"sequence_id": rows["sequence_id"], **predictions})
    )
    return {"sequences": len(rows)}


def _fine_tune(task: Task, rows: pl.DataFrame, is_case: np.ndarray, folds: np.ndarray) -> Metadata:
    from phenotrail.ml.classifiers import EarlyStopping, cross_validate
    from phenotrail.ml.encoder import load_encoder
    from phenotrail.ml.training import Schedule

    seed = task.settings.seed
    options = task.study.classifier.model_dump()
    stopping = EarlyStopping(options.pop("check_every_epochs"), options.pop("patience"))
    best_losses = []
    for result in cross_validate(
        load_encoder(task.model_folder("models.paper_encoder")),
        Ragged.from_arrow(rows["token_ids"].rechunk().to_arrow()),
        is_case,
        folds,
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
    reads=[*_READS, "fitted.predictions", "models.contrast"],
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

    study, is_case = task.study, rows["is_case"].to_numpy()
    is_paper = study.recipe == "paper"
    points = embedding_matrix(rows) if is_paper else _contrast_positions(task)
    cases = Neighbourhood(points[is_case], study.n_neighbors)
    places = np.empty((len(rows), 2), dtype=np.float32)
    places[is_case] = cases.map(study.n_neighbors, study.min_dist, task.settings.seed)
    places[~is_case] = cases.place(points[~is_case], places[is_case])
    position = pl.Series(places if is_paper else points)
    task.write(
        "fitted.coordinates",
        rows.select("sequence_id", u1=places[:, 0], u2=places[:, 1], position=position),
    )
    return {"case sequences": is_case.sum(), **study.part(MapRules)}


def _contrast_positions(task: Task) -> np.ndarray:
    """The mean place of each sequence's themed conditions, and of one more at the origin."""
    from phenotrail.ml.themes import UNRELATED

    names = read_conditions(task)["condition_name"].to_numpy().astype(str)
    places, theme, _ = load_space(task).locate(names)
    sums = _sums(task, np.column_stack([places, theme != UNRELATED]))
    return (sums[:, :-1] / (sums[:, -1:] + 1)).astype(np.float32)


def _sums(task: Task, vectors: np.ndarray) -> np.ndarray:
    """For each sequence in order, the sum of the vectors of its distinct conditions."""
    from scipy import sparse

    held = task.read("""
        select distinct dense_rank() over (order by sequence_id) - 1 as sequence, condition_id
        from (
            select sequence_id, unnest(code_ids) as code_id
            from cohort.sequences where study = $study
        )
        join internal.conditions using (code_id)
    """)
    cells = (held["sequence"].to_numpy(), held["condition_id"].to_numpy())
    shape = (cells[0].max() + 1, len(vectors))
    sums: np.ndarray = sparse.csr_array((np.ones(len(held)), cells), shape) @ vectors
    return sums
