"""The outcome subgroups' part of a report, which is all of a table's."""

import duckdb
import polars as pl

from phenotrail import __version__
from phenotrail.report import subgroup_figures
from phenotrail.report.templates import render
from phenotrail.subgroups.schema import WRITTEN

_PROFILE_ROWS = 5
_FACTOR_ROWS = 8


def section(connection: duckdb.DuckDBPyConnection, task: str) -> dict[str, object]:
    """What subgroups.html shows."""
    tables = {
        name: connection.sql(f"from subgroups.{name} where task = ?", params=[task]).pl()
        for name in WRITTEN.keys() - {"assignments"}
    }
    shown: dict[str, object] = {
        name: tables[name].to_dicts() for name in ("summary", "flags", "descriptions", "trials")
    }
    if tables["descriptions"].is_empty():
        return shown
    scores = tables["metrics"].group_by("model", "metric", maintain_order=True)
    distinct = (
        tables["profiles"]
        .drop_nulls("difference")
        .sort(pl.col("difference").abs(), descending=True, maintain_order=True)
    )
    statistics = tables["feature_statistics"]
    return shown | {
        "scores": scores.agg(mean=pl.col("value").mean(), sd=pl.col("value").std()).to_dicts(),
        "profiles": distinct.group_by("subgroup", maintain_order=True)
        .head(_PROFILE_ROWS)
        .to_dicts(),
        "statistics": statistics.to_dicts(),
        "outcome_groups": statistics["outcome_group"].unique(maintain_order=True).to_list(),
        "figures": subgroup_figures.draw_all(tables, _FACTOR_ROWS),
    }


def table_page(connection: duckdb.DuckDBPyConnection, task: str) -> str:
    return render("table.html", task=task, subgroups=section(connection, task), version=__version__)
