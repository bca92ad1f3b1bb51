"""One self-contained HTML page for a study, made from the published warehouse alone."""

import json
from pathlib import Path

import polars as pl

from phenotrail import access, disk
from phenotrail.report import figures
from phenotrail.report.subgroups import section
from phenotrail.report.templates import render
from phenotrail.workspace import Workspace

_QUERIES = {
    "verdict": "from results.verdict where study = $study",
    "attrition": "from cohort.attrition where study = $study order by step_number",
    "leaks": "from cohort.leaks where study = $study order by case_share desc, code_id",
    "members": """
        select count(*) filter (is_case) as cases, count(*) filter (not is_case) as controls
        from cohort.members where study = $study
    """,
    "metrics": """
        select fold, first(value) filter (metric = 'recall') as recall,
            first(value) filter (metric = 'precision') as "precision",
            first(value) filter (metric = 'auroc') as auroc,
            first(value) filter (metric = 'case_share') as case_share
        from results.metrics where study = $study group by fold order by fold
    """,
    "history": "from results.training_history where study = $study order by model, fold, step",
    "markers": "from results.top_markers where study = $study order by marker_type, rank",
    "points": """
        select u1, u2 from results.embeddings join cohort.members using (study, person_id)
        where study = $study and is_case
    """,
    "paths": "from results.cluster_paths where study = $study order by cluster, years_from_index",
    "prevalence": "from results.theme_prevalence where study = $study order by all",
    "demographics": """
        from results.cluster_demographics join results.cluster_names using (study, cluster)
        where study = $study order by cluster
    """,
    "stability": "from results.stability where study = $study order by cluster",
    "influences": "from results.influences where study = $study order by share desc, variable",
    "ethnicity": """
        select cluster, entry.key as ethnicity, 100 * entry.value / size as percent
        from results.cluster_demographics, unnest(map_entries(people_by_ethnicity)) as _ (entry)
        where study = $study order by all
    """,
    "crossing": "from subgroups.cluster_crossing where study = $study order by all",
    "drift": "from results.drift where study = $study and change > 0 order by area, measure",
    "elbow": "from results.elbow where study = $study order by k, seed",
    "sweep": "from results.sweep_similarity where study = $study order by all",
    "runs": "from results.runs where study = $study order by published_at",
}
_QUALITY = """
    select outcome, reason, sum(n_rows)::bigint as n_rows from core.data_quality
    group by all order by n_rows desc, reason
"""


def write_report(workspace: Workspace, study: str, readable_by: str = "owner") -> Path:
    with workspace.reader() as reader:
        tables = {n: reader.sql(q, params={"study": study}).pl() for n, q in _QUERIES.items()}
        tables["quality"] = reader.sql(_QUALITY).pl()
        subgroups = section(reader, study)
    unfinished = workspace.private / "tmp-report.html"
    unfinished.write_text(_page(study, tables, subgroups), encoding="utf-8")
    disk.flush(unfinished)
    workspace.reports.mkdir(exist_ok=True)
    access.allow(readable_by, unfinished, workspace.reports)
    return unfinished.replace(workspace.report(study))


def _page(study: str, tables: dict[str, pl.DataFrame], subgroups: dict[str, object]) -> str:
    verdict, run = tables["verdict"].row(0, named=True), tables["runs"].row(-1, named=True)
    ethnicity = tables["ethnicity"]
    return render(
        "page.html",
        **{
            name: table.to_dicts()
            for name, table in tables.items()
            if name not in ("points", "verdict", "ethnicity")
        },
        study=study,
        verdict=verdict,
        mean_metrics=tables["metrics"].mean().row(0, named=True),
        ethnicities=sorted(set(ethnicity["ethnicity"])),
        ethnicity={(cluster, name): percent for cluster, name, percent in ethnicity.rows()},
        run=run,
        settings=json.loads(run["settings"]),
        versions=json.loads(run["versions"]),
        figures=figures.draw_all(tables, len(tables["stability"]) or 1),
        subgroups=subgroups,
    )
