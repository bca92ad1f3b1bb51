"""What the clusters mean: their markers and names, the themes, and what else they follow."""

from dataclasses import asdict

import polars as pl

from phenotrail.ml.artefacts import ARTEFACTS
from phenotrail.orchestration.step import Metadata, Task, step
from phenotrail.orchestration.steps import renaming
from phenotrail.orchestration.steps.continuity import earlier_names

_CONTINUOUS = ("age", "calendar_year", "record_length", "follow_up")


@step(
    "Checking what the clusters follow",
    reads=["results.clusters", "results.paper_clusters", "internal.case_circumstances"],
    writes=["results.influences"],
    uses=lambda task: task.settings.seed,
)
def influences(task: Task) -> Metadata:
    # The paper's clusters are checked even where the verdict has set them aside.
    table = "paper_clusters" if task.study.recipe == "paper" else "clusters"
    cases = task.read(f"""
        from results.{table} join internal.case_circumstances using (study, person_id)
        where study = $study order by person_id
    """)
    if cases.is_empty():
        return {}
    from phenotrail.ml.influences import influence

    rows = []
    for variable in (*ARTEFACTS, "sex", *_CONTINUOUS):
        known = cases.drop_nulls(variable)
        found = influence(
            known["cluster"].to_numpy(),
            known[variable].to_numpy(),
            is_continuous=variable in _CONTINUOUS,
            is_artefact=variable in ARTEFACTS,
            seed=task.settings.seed,
        )
        scores = asdict(found) if found else {"is_flagged": False}
        rows.append({"variable": variable, "people": len(known), **scores})
    task.write("results.influences", pl.DataFrame(rows))
    return {"flagged": ", ".join(row["variable"] for row in rows if row["is_flagged"]) or "none"}


@step(
    "Describing the clusters",
    reads=["results.clusters", "results.verdict", "internal.cluster_marker_counts"],
    writes=["results.cluster_markers", "results.cluster_names"],
    data=lambda task: task.study.cluster_names or None,
)
def cluster_markers(task: Task) -> Metadata:
    query = "select distinct cluster from results.clusters where study = $study order by 1"
    clusters = task.read(query)["cluster"].to_list()
    if len(clusters) < 2:
        names = renaming.cluster_names(task, dict.fromkeys(clusters, "All cases"))
        lone = pl.DataFrame({"cluster": clusters, "name": names})
        description = pl.lit("The cases are not divided into subtypes.")
        task.write("results.cluster_names", lone.with_columns(description=description))
        return {}
    from phenotrail.ml.group_names import name_groups
    from phenotrail.ml.marker_tests import with_tests

    markers = with_tests(
        task.read("""
        from internal.cluster_marker_counts where study = $study
        order by cluster, years_from_index, difference desc, marker_type, vocabulary, marker
    """)
    )
    task.write("results.cluster_markers", markers)
    formative = markers.filter(~pl.col("is_withheld")).with_columns(
        group="cluster", condition_name=pl.concat_str("vocabulary", "marker", separator=" ")
    )
    named = name_groups(formative, clusters).rename({"group": "cluster"})
    kept = earlier_names(
        task, task.read("select k from results.verdict where study = $study").item()
    )
    found = {c: kept.get(c, name) for c, name in named.select("cluster", "name").rows()}
    names = renaming.cluster_names(task, found)
    task.write("results.cluster_names", named.with_columns(name=pl.Series(names)))
    return {"tests": markers["p_value"].count(), "q under 0.05": (markers["q_value"] < 0.05).sum()}


@step(
    "Naming the themes",
    reads=["fitted.condition_themes", "internal.case_conditions"],
    writes=["results.themes"],
    data=renaming.theme_choices,
)
def themes(task: Task) -> Metadata:
    conditions = task.read("""
        select theme_id, condition_name, description, people
        from fitted.condition_themes join internal.case_conditions using (study, condition_id)
        where study = $study order by theme_id, people desc, condition_name
    """)
    if conditions.is_empty():
        renaming.theme_names(task, {})
        return {}
    import simple_icd_10 as who

    from phenotrail.ml.theme_names import name_themes
    from phenotrail.ml.wording import icd10_category

    headings = {
        category: [who.get_description(ancestor) for ancestor in who.get_ancestors(category)]
        for category in set(map(icd10_category, conditions["condition_name"]))
        if category and who.is_valid_item(category)
    }
    names = renaming.theme_names(task, name_themes(conditions, headings))
    named = conditions.with_columns(theme=pl.col("theme_id").replace_strict(names))
    task.write("results.themes", named)
    return {"themes": len(names), "conditions": len(conditions)}
