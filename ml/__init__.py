"""Arrays and frames in, arrays and frames out. Nothing here knows Dagster, dbt or DuckDB."""
