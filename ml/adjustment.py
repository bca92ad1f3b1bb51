"""Turning whatever covariates a user has into columns that a regression can hold."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

_MIN_LEVEL_PEOPLE = 5
_MAX_LEVELS = 25
_MIN_NUMERIC_SHARE = 0.9
_MIN_NEW_VARIANCE = 1e-6


@dataclass(frozen=True)
class Adjustment:
    columns: np.ndarray
    used: list[str]
    redundant: list[str]
    """Constant, id-like, or told by the columns before them."""
    no_room: list[str]


def typed(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """A covariate is numeric if nearly all of it is. The rest, such as "n/a", is then missing."""
    numbers = numbers.set(~numbers.is_finite().fill_null(True), None)
    return numbers if numbers.count() >= _MIN_NUMERIC_SHARE * text.count() else text


def adjustment(tested: np.ndarray, variables: Mapping[str, pl.Series], room: int) -> Adjustment:
    """Take each variable in turn that adds to `tested` and fits within `room` columns."""
    held, used, redundant, no_room = tested, [], [], []
    for name, values in variables.items():
        free = room - (held.shape[1] - tested.shape[1])
        if free <= 0:
            no_room.append(name)
            continue
        new = independent(np.column_stack([np.empty((len(held), 0)), *_encoded(values)]), held)
        if not new.shape[1]:
            redundant.append(name)
        elif new.shape[1] > free:
            no_room.append(name)
        else:
            held = np.column_stack([held, new])
            used.append(name)
    return Adjustment(held[:, tested.shape[1] :], used, redundant, no_room)


def independent(columns: np.ndarray, held: np.ndarray | None = None) -> np.ndarray:
    """Those of `columns` that vary, and that `held` and the ones before them do not explain."""
    basis = np.empty((len(columns), 0))
    if held is not None and held.size:
        basis = np.linalg.qr(held - held.mean(axis=0)).Q
    kept = []
    for number, column in enumerate(columns.T):
        if np.ptp(column) <= 1e-12 * np.abs(column).max():
            continue
        centred = column - column.mean()
        rest = centred - basis @ (basis.T @ centred)
        if rest @ rest > _MIN_NEW_VARIANCE * (centred @ centred):
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
            kept.append(number)
    return columns[:, kept]


def _encoded(values: pl.Series) -> Iterator[np.ndarray]:
    if values.dtype.is_numeric():
        if values.count():
            numbers = values.cast(pl.Float64).fill_null(values.median()).to_numpy()
            yield numbers / (np.abs(numbers).max() or 1)
            yield values.is_null().to_numpy().astype(float)
        return
    # Missing is a level. Rare levels share the column that is left implied, so an id gives none.
    labels = values.fill_null("").rename("level")
    counts = labels.value_counts().sort("count", "level", descending=[True, False])
    for level in counts.filter(pl.col("count") >= _MIN_LEVEL_PEOPLE)["level"][:_MAX_LEVELS]:
        yield (labels == level).to_numpy().astype(float)
