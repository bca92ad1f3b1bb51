"""Reads what the simulator wrote."""

from pathlib import Path

import polars as pl


def read_folder(folder: Path) -> dict[str, pl.DataFrame]:
    """Every table as text, by its file's stem."""
    return {
        path.stem: pl.read_csv(
            path.read_text("latin-1" if path.name.startswith("gp_") else "utf-8").encode(),
            separator="," if path.suffix == ".csv" else "\t",
            quote_char='"' if path.suffix == ".csv" else None,
            infer_schema=False,
        )
        for path in folder.rglob("*.*")
    }


def contents(folder: Path) -> dict[Path, bytes]:
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}
