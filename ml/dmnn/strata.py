"""Risk factors within groups that the user defines: the paper's motivating analysis."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from phenotrail.ml.dmnn.errors import UnusableTable
from phenotrail.ml.dmnn.evaluation import Labelled
from phenotrail.ml.dmnn.students import Student

_MOST_STRATA = 12
_MIN_ROWS = 40
_TOP = 10


def strata_of(values: pl.Series, cuts: Sequence[float]) -> Iterator[tuple[str, np.ndarray]]:
    """The column's own values, or the bands between `cuts`."""
    name = values.name
    if cuts and not values.dtype.is_numeric():
        raise UnusableTable(f"Column '{name}' holds text, so it cannot be cut at numbers.")
    if not cuts and values.n_unique() > _MOST_STRATA:
        raise UnusableTable(
            f"Column '{name}' has over {_MOST_STRATA} values. Give numbers to cut it at."
        )
    if not cuts:
        for value in values.drop_nulls().unique().sort():
            shown = f"{value:g}" if isinstance(value, float) else value
            yield f"{name} = {shown}", (values == value).fill_null(False).to_numpy()
        return
    edges, numbers = [-np.inf, *sorted(set(cuts)), np.inf], values.cast(pl.Float64).to_numpy()
    for low, high in pairwise(edges):
        label = f"{name} > {low:g}" if high == np.inf else f"{name} <= {high:g}"
        label = f"{low:g} < {label}" if np.isfinite([low, high]).all() else label
        yield label, (numbers > low) & (numbers <= high)


def risk_factors_by_stratum(
    rows: Labelled, strata: dict[str, np.ndarray], seed: int
) -> pl.DataFrame:
    """Boosted trees on the outcome itself, for everyone and then for each stratum."""
    found = []
    for stratum, is_member in {"everyone": np.ones(len(rows), bool), **strata}.items():
        own = rows[np.flatnonzero(is_member)]
        summary = pl.DataFrame({"stratum": stratum, "n_rows": len(own)})
        if len(own) >= _MIN_ROWS and np.ptp(own.y) > 0:
            student = Student.fit(own.table, own.y.astype(float), seed)
            score = None
            if np.ptp(student.target) > 0:
                score = (
                    roc_auc_score(student.target, student.predictions)
                    if rows.is_binary
                    else student.fidelity
                )
            factors = (
                student.risk_factors().head(_TOP).with_columns(score=pl.lit(score, pl.Float64))
            )
            summary = summary.join(factors, how="cross")
        found.append(summary)
    return pl.concat(found, how="diagonal_relaxed")
