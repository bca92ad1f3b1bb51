"""From a table's numbers and text to a matrix, by rules learnt from the training rows alone."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.stats import norm, skew

from phenotrail.ml.dmnn.errors import UnusableTable
from phenotrail.ml.dmnn.frames import MIN_LEVEL_ROWS, common_levels

MAX_INPUTS = 3000
_MAX_LEVELS = 30
_KNOTS = 33
_SKEWED = 1.0
_WIDEST = 5.0
# A rare level keeps a small scale, so that its few rows do not get a large weight cheaply.
_SMALLEST_SPREAD = 0.3
_CHUNK_ROWS = 100_000


@dataclass(frozen=True)
class Inputs:
    """Each input is a numeric column's value, or marks a level of a text column or a gap."""

    column: np.ndarray
    kind: np.ndarray
    """'value', 'level' or 'gap'."""
    level: np.ndarray
    knots: np.ndarray
    heights: np.ndarray
    """(inputs, knots): a value is interpolated between these."""
    fill: np.ndarray
    """What a missing value counts as."""
    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def learn(cls, table: pl.DataFrame, plain: bool = False) -> Inputs:
        """`plain` is the paper's way: means and majorities for gaps, and standard scores."""
        rows = [
            (place, *row)
            for place, values in enumerate(table)
            for row in (_levels if values.dtype == pl.String else _numbers)(values, plain)
        ]
        if len(rows) > MAX_INPUTS:
            raise UnusableTable(
                f"The columns and their levels make {len(rows):,} inputs; the limit is "
                f"{MAX_INPUTS:,}. Drop some."
            )
        # With nothing to learn from, one constant input keeps every shape valid.
        rows = rows or [(0, "gap", "", *_unused(), 0.0)]
        column, kind, level, knots, heights, fill = map(np.array, zip(*rows, strict=True))
        raw = cls(
            column, kind, level, knots, heights, fill, np.zeros(len(rows)), np.ones(len(rows))
        )
        matrix = raw.of(table.gather_every(-(-len(table) // _CHUNK_ROWS)), np.float64)
        spread = matrix.std(axis=0)
        floor = np.where((raw.kind == "value") | plain, 0, _SMALLEST_SPREAD)
        spread = np.where(spread > 0, np.maximum(spread, floor), 1)
        return replace(raw, centre=matrix.mean(axis=0), spread=spread)

    def of(self, table: pl.DataFrame, dtype: type = np.float32) -> np.ndarray:
        """(rows, inputs). A level that training never saw marks nothing."""
        matrix: np.ndarray = np.empty((len(self.kind), len(table)), dtype)
        for i, kind in enumerate(self.kind):
            values = table.to_series(int(self.column[i]))
            if kind == "gap":
                raw = values.is_null().to_numpy()
            elif kind == "level":
                raw = (values == str(self.level[i])).fill_null(bool(self.fill[i])).to_numpy()
            else:
                filled = values.fill_null(float(self.fill[i])).to_numpy()
                raw = np.interp(filled, self.knots[i], self.heights[i])
            matrix[i] = (raw - self.centre[i]) / self.spread[i]
        return np.ascontiguousarray(matrix.T)


def _numbers(values: pl.Series, plain: bool) -> list[tuple]:
    known = values.drop_nulls().to_numpy()
    rows: list[tuple] = []
    if len(known) and np.ptp(known) > 0:
        centre, spread, distinct = known.mean(), known.std(), np.unique(known)
        if plain or len(distinct) <= 2:
            knots = heights = np.linspace(-1, 1, _KNOTS) * 100 * spread + centre
        elif abs(skew(known)) < _SKEWED:
            knots = heights = np.linspace(-1, 1, _KNOTS) * _WIDEST * spread + centre
        else:  # normal scores tame a long tail
            knots = np.quantile(known, norm.cdf(np.linspace(-3, 3, _KNOTS)), method="nearest")
            ranks = [np.searchsorted(np.sort(known), knots, side) for side in ("left", "right")]
            heights = norm.ppf(np.mean(ranks, axis=0) / len(known))
        rows.append(("value", "", knots, heights, centre if plain else np.median(known)))
    return rows + _gap(values, plain)


def _levels(values: pl.Series, plain: bool) -> list[tuple]:
    common = common_levels(values, _MAX_LEVELS) if values.n_unique() > 1 else []
    levels = common[-1:] if values.n_unique() == 2 and not values.has_nulls() else common
    rows = [("level", level, *_unused(), float(plain and level == common[0])) for level in levels]
    return rows + _gap(values, plain)


def _gap(values: pl.Series, plain: bool) -> list[tuple]:
    is_telling = MIN_LEVEL_ROWS <= values.null_count() <= len(values) - MIN_LEVEL_ROWS
    return [("gap", "", *_unused(), 0.0)] if is_telling and not plain else []


def _unused() -> tuple[np.ndarray, np.ndarray]:
    return np.zeros(_KNOTS), np.zeros(_KNOTS)
