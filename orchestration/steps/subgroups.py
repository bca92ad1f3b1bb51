"""Outcome subgroups of a study's cases, from what was known at the landmark."""

import numpy as np
import polars as pl

from phenotrail.errors import UserError
from phenotrail.orchestration.step import Metadata, Task, step
from phenotrail.orchestration.steps.encoders import condition_embeddings, device_for
from phenotrail.subgroups.schema import WRITTEN

_MOST_MARKERS = 40
_MIN_SHARE = 0.02
_EMBEDDING_AXES = 8


@step(
    "Finding outcome subgroups",
    reads=[
        *("subgroups.features", "results.follow_up", "cohort.members", "internal.held_out"),
        *("internal.course_terms", "fitted.condition_embeddings"),
    ],
    writes=["models.subgroups", *(f"subgroups.{name}" for name in WRITTEN)],
    uses=lambda task: [task.study.subgroups.model_dump(), task.settings.seed],
)
def subgroups(task: Task) -> Metadata:
    """A deep mixture network for the study's outcome, fitted to those who are not held out."""
    rules = task.study.subgroups
    cases = task.read(
        """
        select person_id, start_years, end_years, status, is_held_out
        from results.follow_up join cohort.members using (study, person_id)
        join internal.held_out using (person_key)
        where study = $study and outcome = $outcome order by person_id
        """,
        outcome=rules.outcome,
    )
    from phenotrail.ml.dmnn import horizon

    # Whoever entered later was sure to survive until then, so would teach that nobody dies early.
    may_fit = ((cases["start_years"] == 0) & ~cases["is_held_out"]).to_numpy()
    end, status = cases["end_years"].to_numpy(), cases["status"].to_numpy()
    years = rules.horizon_years or horizon.usual_horizon(end[may_fit], status[may_fit])
    outcome = f"{rules.outcome} within {years:g} year{'s' * (years != 1)} of the landmark"

    def write(name: str, rows: pl.DataFrame) -> None:
        named = rows.with_columns(outcome=pl.lit(outcome)) if name == "summary" else rows
        task.write(
            f"subgroups.{name}",
            named.with_columns(task=pl.lit(task.study_name)) if len(rows) else rows,
        )

    def skip(reason: str) -> Metadata:
        write("summary", pl.DataFrame({"k": 0, "reason": reason}))
        return {"skipped": reason}

    if not may_fit.any():
        return skip("No clustered case is at risk from the landmark on.")
    if horizon.staying(end[may_fit], status[may_fit], years) < horizon.MIN_STAYING:
        return skip("Under a tenth of the cases are followed that long (subgroups.horizon_years).")
    from phenotrail.ml.dmnn import analysis
    from phenotrail.ml.dmnn.evaluation import Labelled

    has_event, is_known = horizon.within(end, status, years)
    weights = np.zeros(len(cases))
    weights[may_fit] = horizon.within(end[may_fit], status[may_fit], years)[1]
    is_fitted = weights > 0

    def labelled(table: pl.DataFrame) -> Labelled:
        y = has_event[is_fitted].astype(int)
        return Labelled(table.filter(is_fitted), y, weights[is_fitted], is_binary=True)

    if shortage := analysis.shortage(labelled(cases)):
        return skip(shortage)
    table = _features(task, cases, is_fitted).hstack(_embeddings(task, cases, is_fitted))
    if unknown := set(rules.strata) - set(table.columns):
        raise UserError(f"Setting 'subgroups.strata': '{min(unknown)}' is not among the features.")
    chosen = rules.model_dump(exclude={"outcome", "horizon_years"})
    options = analysis.Options(**chosen, seed=task.settings.seed, device=device_for(task).type)
    model, tables = analysis.analyse(
        table, cases["person_id"], labelled(table), options, task.progress
    )
    happened = pl.Series(np.where(is_known > 0, has_event, np.nan)).fill_nan(None)
    tables["assignments"] = tables["assignments"].with_columns(
        outcome=happened, is_fitted=is_fitted
    )
    for name, rows in tables.items():
        write(name, rows)
    model.save(task.model_folder("models.subgroups"))
    return {"k": model.n_subgroups_, "fitted rows": is_fitted.sum(), "features": table.width}


def _features(task: Task, cases: pl.DataFrame, is_fitted: np.ndarray) -> pl.DataFrame:
    """A column for each feature that enough of the fitted cases have."""
    rows = task.read("select * exclude (study) from subgroups.features where study = $study")
    is_marker = pl.col("kind").is_in(["condition", "drug"])
    common = (
        rows.join(cases.filter(is_fitted), "person_id", "semi")
        .group_by("kind", "feature")
        .len()
        .filter(pl.col("len") >= _MIN_SHARE * is_fitted.sum())
        .sort("len", "feature", descending=[True, False])
        .filter(~is_marker | (pl.int_range(pl.len()).over("kind") < _MOST_MARKERS))
        .sort("kind", "feature")
    )
    by_feature, columns = rows.partition_by("kind", "feature", as_dict=True), {}
    for kind, feature, _ in common.rows():
        own = cases.select("person_id").join(
            by_feature[kind, feature], "person_id", "left", maintain_order="left"
        )
        values = own["text" if feature in ("sex", "ethnicity") else "number"]
        columns[feature] = values.fill_null(0) if kind in ("condition", "drug") else values
    return pl.DataFrame(columns)


def _embeddings(task: Task, cases: pl.DataFrame, is_fitted: np.ndarray) -> pl.DataFrame:
    """The main axes of the mean embedding of each case's conditions up to the landmark."""
    from scipy import sparse
    from sklearn.decomposition import PCA

    held = task.read(
        """
        select distinct person_id, condition_id
        from internal.course_terms join cohort.members using (study, person_key)
        join results.follow_up using (study, person_id)
        where study = $study and outcome = $outcome and event_date <= landmark_date
        """,
        outcome=task.study.subgroups.outcome,
    ).join(cases.with_row_index("case"), "person_id")
    vectors = condition_embeddings(task).astype(np.float64)
    cells = (held["case"].to_numpy(), held["condition_id"].to_numpy())
    has = sparse.csr_array((np.ones(len(held)), cells), (len(cases), len(vectors)))
    means = has @ vectors / np.maximum(has.sum(axis=1), 1)[:, None]
    axes = PCA(min(_EMBEDDING_AXES, vectors.shape[1]), svd_solver="full").fit(means[is_fitted])
    scores = axes.transform(means).round(4)
    return pl.DataFrame({f"record embedding {i}": axis for i, axis in enumerate(scores.T, start=1)})
