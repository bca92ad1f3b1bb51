"""Whether a study has subtypes, and each case's cluster."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from phenotrail.ml import storing
from phenotrail.ml.histories import Histories
from phenotrail.ml.progress import OnProgress
from phenotrail.orchestration.spreading import with_other_studies
from phenotrail.orchestration.step import Metadata, Task, step
from phenotrail.orchestration.steps import histories
from phenotrail.orchestration.steps.continuity import numbering
from phenotrail.orchestration.steps.contrast import READS, cohort_shortage, load_space, read_study
from phenotrail.settings import ClusterRules

if TYPE_CHECKING:
    from phenotrail.ml.mixture import Counts
    from phenotrail.ml.search import Search
    from phenotrail.ml.subtypes import Assignments, Sample, SubtypeModel

type _Question = tuple[Counts, np.ndarray, int, int, int]

WITHHELD_FILE = "withheld.json"
_STANDS_IN_FILE = "stands_in_for_paper.json"
_EARLY_YEARS = (0, 2, 5)


@step(
    "Looking for subtypes",
    reads=[*READS, "models.contrast", "results.paper_clusters"],
    writes=["models.subtypes", "results.verdict", "results.gains", "results.gaps"],
    uses=lambda task: [task.study.part(ClusterRules), task.study.recipe],
    paper_only=["results.paper_clusters"],
    fits=True,
)
def subtypes(task: Task) -> Metadata:
    """A mixture model of each case's course, which also assigns new people."""
    if shortage := _shortage(task):
        return _verdict(task, verdict="too_few", k=0, reason=shortage) | {"skipped": shortage}
    from sklearn.metrics import adjusted_rand_score

    from phenotrail.ml.mixture import start_from
    from phenotrail.ml.search import with_classes
    from phenotrail.ml.subtypes import reordered
    from phenotrail.ml.validity import Gradient
    from phenotrail.ml.verdict import judge, judge_paper, with_given_k

    study, seed = task.study, task.settings.seed
    people, cases, sample = _cases(task)
    found = with_other_studies(
        task, "models.subtypes", _search, _question(task, sample), _other_question
    )
    gradient = Gradient.of(sample)
    verdict = judge(found, gradient, len(cases), study.nulls)
    _write_evidence(task, found)

    model, given = sample.model(found.best.model), None
    if study.recipe == "paper":
        theirs, ours = _paper_labels(task, people), model.assign(cases).labels
        agreement = adjusted_rand_score(theirs[theirs >= 0], ours[theirs >= 0])
        verdict = judge_paper(verdict, gradient, theirs.max() + 1, agreement)
        if study.k or verdict.verdict == "subtypes":
            given = theirs
    if given is not None:
        # The paper's recipe cannot score part of a record, so a mixture stands in for it.
        memberships = given[~cases.is_held_out, None] == np.arange(given.max() + 1)
        model = sample.model(start_from(sample.counts, memberships))
    else:
        k = study.k or (model.mixture.k if verdict.verdict == "subtypes" else 1)
        if k != model.mixture.k:
            model = sample.model(with_classes(k, sample.counts, sample.paths, seed).model)
        labels = model.assign(cases).labels
        order = numbering(task, people["person_id"], labels, model.mixture.k)
        model, labels = reordered(model, order), np.argsort(order)[labels]

    k = int((labels if given is None else given).max()) + 1
    if study.k:
        verdict = with_given_k(verdict, k, found.best.model.k)
    folder = task.model_folder("models.subtypes")
    storing.save(model, folder)
    (folder / WITHHELD_FILE).write_text(
        json.dumps(histories.leaked_conditions(task)), encoding="utf-8"
    )
    (folder / _STANDS_IN_FILE).write_text(json.dumps(given is not None), encoding="utf-8")
    return _verdict(
        task,
        **asdict(verdict),
        k=k,
        supported_k=found.best.model.k,
        p_value=found.p_value,
        reliability=round(gradient.reliability, 4),
    )


def _cases(task: Task) -> tuple[pl.DataFrame, Histories, Sample]:
    from phenotrail.ml.subtypes import Sample

    people, members = read_study(task)
    cases = members.of(members.is_case)
    sample = Sample.of(load_space(task), cases.of(~cases.is_held_out))
    return people.filter("is_case"), cases, sample


def _question(task: Task, sample: Sample) -> _Question:
    return sample.counts, sample.paths, task.study.max_k, task.study.nulls, task.settings.seed


def _other_question(task: Task) -> _Question | None:
    return None if _shortage(task) else _question(task, _cases(task)[2])


def _search(question: _Question, on_progress: OnProgress) -> Search:
    from phenotrail.ml.search import search

    return search(*question, on_progress)


def assignment_rows(
    people: pl.DataFrame, found: Assignments, labels: np.ndarray | None = None
) -> pl.DataFrame:
    from phenotrail.ml.subtypes import MEASURES

    labels = found.labels if labels is None else labels
    return pl.DataFrame(
        {
            "person_id": people["person_id"],
            "cluster": labels,
            "confidence": found.probabilities[np.arange(len(labels)), labels],
            "probabilities": found.probabilities,
            "severity": found.severity,
            "is_unusual": found.is_unusual.any(axis=1),
            "unusual_in": [", ".join(np.compress(flags, MEASURES)) for flags in found.is_unusual],
        },
        schema_overrides={"unusual_in": pl.String},
    ).with_columns(pl.col("probabilities").arr.to_list())


@step(
    "Assigning the cases",
    reads=[*histories.READS, "models.subtypes", "results.paper_clusters"],
    writes=["results.clusters", "results.early_clusters"],
    uses=lambda task: task.study.landmark_years,
    paper_only=["results.paper_clusters"],
)
def clusters(task: Task) -> Metadata:
    if not task.has_model("models.subtypes"):
        return {}
    folder = task.model_folder("models.subtypes")
    model, people, cases = model_and_cases(task, folder)
    if people.is_empty():
        return {}
    stands_in = json.loads((folder / _STANDS_IN_FILE).read_text(encoding="utf-8"))
    given = _paper_labels(task, people) if stands_in else None
    # The paper's models have seen everybody.
    is_held_out = pl.Series(cases.is_held_out & (given is None))
    rows = assignment_rows(people, model.assign(cases), given)
    is_clustered = rows["cluster"] >= 0
    task.write("results.clusters", rows.with_columns(is_held_out=is_held_out).filter(is_clustered))
    for years in sorted({*_EARLY_YEARS, task.study.landmark_years}):
        early = assignment_rows(people, model.assign(cases.until(years)))
        early = early.with_columns(years_from_index=years, is_held_out=is_held_out)
        # Everybody, because having enough snapshots depends on surviving the landmark.
        task.write("results.early_clusters", early.drop("is_unusual", "unusual_in"))
    return {"cases": is_clustered.sum()}


def model_and_cases(task: Task, folder: Path) -> tuple[SubtypeModel, pl.DataFrame, Histories]:
    """A saved model, and the study's cases without the conditions that were withheld from it."""
    from phenotrail.ml.subtypes import SubtypeModel

    withheld = json.loads((folder / WITHHELD_FILE).read_text(encoding="utf-8"))
    people, members = histories.read_histories(task, withheld)
    return storing.load(SubtypeModel, folder), people.filter("is_case"), members.of(members.is_case)


def _paper_labels(task: Task, people: pl.DataFrame) -> np.ndarray:
    """-1 for those whom the paper's recipe leaves out."""
    paper = task.read("select person_id, cluster from results.paper_clusters where study = $study")
    joined = people.join(paper, "person_id", "left", maintain_order="left")
    return joined["cluster"].fill_null(-1).to_numpy()


def _write_evidence(task: Task, found: Search) -> None:
    gains = [{"k": k, "gain": round(gain, 4)} for k, gain in enumerate(found.gains, start=2)]
    task.write("results.gains", pl.DataFrame(gains))
    gaps = [
        {
            "k": trial.classes,
            "people": len(trial.pair.people),
            "overlap": round(trial.pair.overlap, 4),
            "evidence": trial.evidence and round(trial.evidence, 2),
            "bar": round(trial.bar, 2),
            "p_value": trial.p_value,
            "is_apart": trial.is_apart,
        }
        for trial in found.trials
    ]
    task.write("results.gaps", pl.DataFrame(gaps, infer_schema_length=None))


def _shortage(task: Task) -> str | None:
    return cohort_shortage(task) or _paper_shortage(task)


def _paper_shortage(task: Task) -> str | None:
    study = task.study
    if study.recipe != "paper" or task.has_model("models.centres"):
        return None
    return (
        f"Too few cases have {study.snapshots_needed} or more snapshots and distinct trajectories; "
        f"clustering needs {study.min_trajectories:,} (settings min_snapshots, windows and "
        "min_trajectories)."
    )


def _verdict(task: Task, **verdict: object) -> Metadata:
    task.write("results.verdict", pl.DataFrame([verdict]))
    return {name: value for name, value in verdict.items() if value is not None}
