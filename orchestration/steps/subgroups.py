"""Outcome subgroups of a study's cases, from what was known at the landmark."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from phenotrail.errors import UserError
from phenotrail.ml import storing
from phenotrail.orchestration.step import Metadata, Task, step
from phenotrail.orchestration.steps.encoders import condition_embeddings, device_for
from phenotrail.subgroups.schema import WRITTEN

_MOST_MARKERS = 40
_MIN_SHARE = 0.02
_EMBEDDING_AXES = 8
_READS = (
    *("subgroups.features", "results.follow_up", "cohort.members", "internal.held_out"),
    *("internal.course_terms", "fitted.condition_embeddings"),
)
_MODEL = "models.subgroups"


@dataclass(frozen=True)
class _Inputs:
    """How a study's cases become the network's rows."""

    kinds: np.ndarray
    features: np.ndarray
    embedding_mean: np.ndarray
    embedding_axes: np.ndarray
    horizon_years: np.ndarray


@step(
    "Finding outcome subgroups",
    reads=_READS,
    writes=[
        *(_MODEL, "fitted.subgroup_people"),
        *(f"subgroups.{name}" for name in WRITTEN if name != "assignments"),
    ],
    uses=lambda task: [task.study.subgroups.model_dump(), task.settings.seed],
    fits=True,
)
def subgroups(task: Task) -> Metadata:
    """A deep mixture network for the study's outcome, fitted to those who are not held out."""
    rules, cases = task.study.subgroups, _cases(task)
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

    has_event, _ = horizon.within(end, status, years)
    weights = np.zeros(len(cases))
    weights[may_fit] = horizon.within(end[may_fit], status[may_fit], years)[1]
    is_fitted = weights > 0

    def labelled(table: pl.DataFrame) -> Labelled:
        y = has_event[is_fitted].astype(int)
        return Labelled(table.filter(is_fitted), y, weights[is_fitted], is_binary=True)

    if shortage := analysis.shortage(labelled(cases)):
        return skip(shortage)
    inputs = _learn_inputs(task, cases.filter(is_fitted), years)
    table = _table(task, cases, inputs)
    if unknown := set(rules.strata) - set(table.columns):
        raise UserError(f"Setting 'subgroups.strata': '{min(unknown)}' is not among the features.")
    chosen = rules.model_dump(exclude={"outcome", "horizon_years"})
    options = analysis.Options(**chosen, seed=task.settings.seed, device=device_for(task).type)
    model, tables = analysis.analyse(
        table, cases["person_id"], labelled(table), options, task.progress
    )
    del tables["assignments"]  # those follow the data
    for name, rows in tables.items():
        write(name, rows)
    task.write("fitted.subgroup_people", cases.filter(is_fitted).select("person_id"))
    model.save(task.model_folder(_MODEL))
    storing.save(inputs, task.model_folder(_MODEL) / "study_inputs")
    return {"k": model.n_subgroups_, "fitted rows": is_fitted.sum(), "features": table.width}


@step(
    "Assigning outcome subgroups",
    reads=[*_READS, _MODEL, "fitted.subgroup_people"],
    writes=["subgroups.assignments"],
)
def subgroup_assignments(task: Task) -> Metadata:
    cases = _cases(task)
    if cases.is_empty() or not task.has_model(_MODEL):
        return {}
    from phenotrail.ml.dmnn import analysis, horizon
    from phenotrail.ml.dmnn.estimators import DMNNClassifier

    folder = task.model_folder(_MODEL)
    model, inputs = DMNNClassifier.load(folder), storing.load(_Inputs, folder / "study_inputs")
    end, status = cases["end_years"].to_numpy(), cases["status"].to_numpy()
    has_event, is_known = horizon.within(end, status, float(inputs.horizon_years))
    fitted = task.read("select person_id from fitted.subgroup_people where study = $study")
    rows = analysis.assignments(
        model, _table(task, cases, inputs), cases["person_id"]
    ).with_columns(
        task=pl.lit(task.study_name),
        outcome=pl.Series(np.where(is_known > 0, has_event, np.nan)).fill_nan(None),
        is_fitted=cases["person_id"].is_in(fitted["person_id"].to_list()),
    )
    task.write("subgroups.assignments", rows)
    return {"rows": len(rows)}


def _cases(task: Task) -> pl.DataFrame:
    return task.read(
        """
        select person_id, start_years, end_years, status, is_held_out
        from results.follow_up join cohort.members using (study, person_id)
        join internal.held_out using (person_key)
        where study = $study and outcome = $outcome order by person_id
        """,
        outcome=task.study.subgroups.outcome,
    )


def _learn_inputs(task: Task, fitted: pl.DataFrame, years: float) -> _Inputs:
    """The features that enough of the `fitted` cases have, and the main axes of their records."""
    from sklearn.decomposition import PCA

    rows = task.read("select person_id, kind, feature from subgroups.features where study = $study")
    is_marker = pl.col("kind").is_in(["condition", "drug"])
    common = (
        rows.join(fitted, "person_id", "semi")
        .group_by("kind", "feature")
        .len()
        .filter(pl.col("len") >= _MIN_SHARE * len(fitted))
        .sort("len", "feature", descending=[True, False])
        .filter(~is_marker | (pl.int_range(pl.len()).over("kind") < _MOST_MARKERS))
        .sort("kind", "feature")
    )
    means = _mean_embeddings(task, fitted)
    axes = PCA(min(_EMBEDDING_AXES, means.shape[1]), svd_solver="full").fit(means)
    kinds, features = (common[name].to_numpy().astype(str) for name in ("kind", "feature"))
    return _Inputs(kinds, features, axes.mean_, axes.components_, np.array(float(years)))


def _table(task: Task, cases: pl.DataFrame, inputs: _Inputs) -> pl.DataFrame:
    rows = task.read("select * exclude (study) from subgroups.features where study = $study")
    by_feature, columns = rows.partition_by("kind", "feature", as_dict=True), {}
    for kind, feature in zip(inputs.kinds.tolist(), inputs.features.tolist(), strict=True):
        own = cases.select("person_id").join(
            by_feature.get((kind, feature), rows.clear()),
            "person_id",
            "left",
            maintain_order="left",
        )
        values = own["text" if feature in ("sex", "ethnicity") else "number"]
        columns[feature] = values.fill_null(0) if kind in ("condition", "drug") else values
    scores = (_mean_embeddings(task, cases) - inputs.embedding_mean) @ inputs.embedding_axes.T
    axes = {f"record embedding {i}": axis for i, axis in enumerate(scores.round(4).T, start=1)}
    return pl.DataFrame(columns | axes)


def _mean_embeddings(task: Task, cases: pl.DataFrame) -> np.ndarray:
    """Of each case's conditions up to the landmark."""
    from scipy import sparse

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
    return has @ vectors / np.maximum(has.sum(axis=1), 1)[:, None]
