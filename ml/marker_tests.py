"""Exact tests of markers that the clustering never saw."""

from __future__ import annotations

import numpy as np
import polars as pl
from scipy.special import gammaln
from scipy.stats import false_discovery_control

COUNTS = ("people_in", "at_risk_in", "people_out", "at_risk_out")


def with_tests(markers: pl.DataFrame) -> pl.DataFrame:
    """Add p and q to the rows that are `is_withheld`. For the rest a test would be circular."""
    tested = markers["is_withheld"].to_numpy()
    p, q = np.full((2, len(markers)), np.nan)
    if tested.any():
        p[tested] = fisher_p_values(markers.select(COUNTS).to_numpy()[tested])
        q[tested] = false_discovery_control(p[tested])
    return markers.with_columns(
        p_value=pl.Series(p).fill_nan(None), q_value=pl.Series(q).fill_nan(None)
    )


def fisher_p_values(counts: np.ndarray) -> np.ndarray:
    """Fisher's two-sided test of each row of `COUNTS`. Equal margins share one distribution."""
    people_in, at_risk_in, people_out, at_risk_out = counts.T
    margins = np.column_stack([at_risk_in, at_risk_out, people_in + people_out])
    distinct, which, sizes = np.unique(margins, axis=0, return_inverse=True, return_counts=True)
    rows_with = np.split(np.argsort(which.ravel()), np.cumsum(sizes)[:-1])
    log_factorial = gammaln(np.arange(margins.max() + 1) + 1)
    p = np.empty(len(counts))
    for (inside, outside, marked), rows in zip(distinct.tolist(), rows_with, strict=True):
        possible = np.arange(max(0, marked - outside), min(marked, inside) + 1)
        cells = [possible, inside - possible, marked - possible, outside - marked + possible]
        log_weight = -log_factorial[cells].sum(axis=0)
        weight = np.exp(log_weight - log_weight.max())
        ascending = np.sort(weight)
        tail = np.cumsum(ascending)
        # The margin keeps equally likely tables equal despite rounding.
        seen = weight[people_in[rows] - possible[0]] * (1 + 1e-9)
        p[rows] = tail[np.searchsorted(ascending, seen, side="right") - 1] / tail[-1]
    return p
