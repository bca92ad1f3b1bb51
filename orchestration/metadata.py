"""What the Dagster UI shows about a table or a report."""

import base64

import dagster as dg
import numpy as np
import polars as pl

from phenotrail.orchestration.build import Build
from phenotrail.orchestration.step import Metadata

# Dagster keeps metadata in its logs, so only tables of aggregates are previewed.
_PREVIEWED = {
    *("raw.files", "core.data_quality", "cohort.attrition", "results.metrics"),
    *("core.code_coverage", "core.measurement_quality", "cohort.leaks"),
    *("results.top_markers", "results.verdict", "results.cluster_demographics"),
    *("results.gains", "results.gaps", "results.stability", "results.count_baseline"),
    *("results.influences", "results.cluster_names", "results.stages", "results.foretelling"),
    *("results.hazard_ratios", "results.concordance", "subgroups.summary"),
    *("subgroups.descriptions", "subgroups.trials", "subgroups.cluster_crossing"),
}
_PREVIEW_ROWS = 40


def table_metadata(build: Build, key: str) -> Metadata:
    if key not in build.tables:
        return {}
    table = build.connection().sql(f"from {key}")
    columns = [
        dg.TableColumn(name, str(kind), build.tables[key].column_descriptions.get(name))
        for name, kind in zip(table.columns, table.types, strict=True)
    ]
    metadata: Metadata = {"dagster/column_schema": dg.TableSchema(columns)}
    if not build.tables[key].is_view:  # counting a view's rows would run it
        metadata["dagster/row_count"] = len(table)
    if key in _PREVIEWED:
        as_text = table.limit(_PREVIEW_ROWS).select("columns(*)::varchar").pl()
        metadata["preview"] = dg.MetadataValue.table(
            [
                dg.TableRecord(row)
                for row in as_text.with_columns(pl.all().fill_null("")).to_dicts()
            ],
            dg.TableSchema([dg.TableColumn(name) for name in table.columns]),
        )
    return metadata


def report_metadata(build: Build, study: str, *, is_alone: bool) -> Metadata:
    """Pictures take over a second, so a refresh has them only if the report is all that it does."""
    from phenotrail.report import previews
    from phenotrail.report.results import Results

    metadata: Metadata = {study: dg.MetadataValue.path(build.workspace.report(study))}
    with build.workspace.reader() as reader:
        if Results(reader, study).drift and not is_alone:
            return metadata
        for title, png in previews(reader, study).items():
            picture = f"![{title}](data:image/png;base64,{base64.b64encode(png).decode()})"
            metadata[f"{study}: {title}"] = dg.MetadataValue.md(picture)
    return metadata


def labelled(metadata: Metadata, study: str) -> Metadata:
    """A step's own metadata, in types that Dagster stores, under its study's name."""
    return {
        f"{study}: {name}" if study else name: value.item()
        if isinstance(value, np.generic)
        else value
        for name, value in metadata.items()
    }
