"""The contrast of a study's cases with its controls, on which the later steps rest."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from phenotrail.errors import UserError
from phenotrail.ml import storing
from phenotrail.ml.histories import Histories
from phenotrail.orchestration.step import Metadata, Task, step
from phenotrail.orchestration.steps import histories
from phenotrail.orchestration.steps.descriptions import missing_dictionary
from phenotrail.orchestration.steps.encoders import condition_embeddings

if TYPE_CHECKING:
    from phenotrail.ml.themes import Space

READS = (*histories.READS, "cohort.sequences", "fitted.condition_embeddings")


@step(
    "Contrasting cases with controls",
    reads=[*READS, "core.code_coverage"],
    writes=["models.contrast"],
    uses=lambda task: [task.study.min_cases, task.settings.seed],
    fits=True,
)
def contrast(task: Task) -> Metadata:
    """The directions in which cases vary more than controls, and the themes that lie along them."""
    if shortage := cohort_shortage(task):
        return {"skipped": shortage}
    if missing := missing_dictionary(task):
        raise UserError(missing)
    from phenotrail.ml.themes import UNRELATED, learn_space

    (_, members), embeddings = read_study(task), condition_embeddings(task)
    space = learn_space(members.of(~members.is_held_out), embeddings, task.settings.seed)
    storing.save(space, task.model_folder("models.contrast"))
    return {
        "themes": len(set(space.themes) - {UNRELATED}),
        "variance ratios": ", ".join(f"{ratio:.2f}" for ratio in space.ratios),
        "years until a repeat counts": float(space.quiet_years),
    }


@step("", reads=["models.contrast", "internal.conditions"], writes=["fitted.condition_themes"])
def condition_themes(task: Task) -> Metadata:
    if not task.has_model("models.contrast"):
        return {}
    from phenotrail.ml.themes import UNRELATED

    names = histories.read_conditions(task)["condition_name"].to_numpy().astype(str)
    _, theme, _ = load_space(task).locate(names)
    themed = np.flatnonzero(theme != UNRELATED)
    task.write(
        "fitted.condition_themes", pl.DataFrame({"condition_id": themed, "theme_id": theme[themed]})
    )
    return {"conditions": len(themed)}


def read_study(task: Task) -> tuple[pl.DataFrame, Histories]:
    return histories.read_histories(task, histories.leaked_conditions(task))


def load_space(task: Task) -> Space:
    from phenotrail.ml.themes import Space

    return storing.load(Space, task.model_folder("models.contrast"))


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
