"""The Dagster graph: thin assets that read tables, call `phenotrail.ml` and write tables."""
