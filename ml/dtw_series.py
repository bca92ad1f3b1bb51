"""Time series in any form that `DTWKMeans` takes, checked and laid out for the kernels."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from phenotrail.ml.dtw_kernels import PLANE, Blocks, Floats, Integers, pack, squared_distances

# Soft-DTW's inertia sums fourth powers of the values, and even that must stay finite.
LARGEST_VALUE = 1e50


class Dataset:
    """Validated series: `values` (n, longest, dims), padded with NaN, and their `lengths` (n,)."""

    def __init__(self, series: Any, name: str, dims: int | None = None) -> None:
        values = _as_padded_array(series, name)
        if dims is not None and values.shape[2] != dims:
            raise ValueError(f"{name} has {values.shape[2]} dimensions per point, expected {dims}")

        missing = np.isnan(values)
        lengths = values.shape[1] - missing.all(axis=2).sum(axis=1)
        padding = np.arange(values.shape[1]) >= lengths[:, None]
        for problem, found in (
            ("an infinite value", np.isinf(values)),
            (f"a value too large to square (over {LARGEST_VALUE})", np.abs(values) > LARGEST_VALUE),
            ("a missing value (NaN may only pad the end)", missing != padding[:, :, None]),
            ("no points", lengths == 0),
        ):
            if found.any():
                raise ValueError(f"series {np.argwhere(found)[0, 0]} of {name} has {problem}")

        self.values: Floats = values[:, : lengths.max()].copy()
        self.lengths: Integers = lengths.astype(np.int64)
        self.longest, self.dims = self.values.shape[1:]
        self.padded_length = values.shape[1]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, row: int) -> Floats:
        return self.values[row, : self.lengths[row]]

    def __iter__(self) -> Iterator[Floats]:
        return (self[row] for row in range(len(self)))

    @cached_property
    def blocks(self) -> Blocks:
        """Every series, laid out for the kernels."""
        return self._pack(np.argsort(-self.lengths, kind="stable"))

    def blocks_where(self, chosen: np.ndarray) -> Blocks:
        """The series marked in `chosen` (n,), laid out for the kernels."""
        rows = self.blocks.rows
        return self._pack(rows.compress(chosen[rows]))

    def squared_from(self, centre: Floats) -> Floats:
        # Copied, because a read-only or strided array would compile the kernel again.
        return squared_distances(self.blocks, np.array(centre, np.float64, order="C"))

    def _pack(self, rows: Integers) -> Blocks:
        return pack(self.values, self.lengths, rows, PLANE if self.dims == 2 else ())


def _as_padded_array(series: Any, name: str) -> Floats:
    """Any accepted form of input as an array (n, length, dims), padded with NaN."""
    if isinstance(series, list | tuple) or getattr(series, "dtype", None) == np.dtype(object):
        arrays = [_as_floats(one, name) for one in series]
        point_shapes = {one.shape[1:] if one.ndim else None for one in arrays}
        if len(point_shapes) != 1 or None in point_shapes:
            raise ValueError(f"{name} must hold one or more series, all with the same dimensions")
        values = np.full((len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]), np.nan)
        for padded, one in zip(values, arrays, strict=True):
            padded[: len(one)] = one
    else:
        values = _as_floats(series, name)
    if values.ndim not in (2, 3) or values.size == 0:
        raise ValueError(
            f"{name} must be a non-empty (n, length, dims) or (n, length), not {values.shape}"
        )
    return np.atleast_3d(values)


def _as_floats(values: Any, name: str) -> Floats:
    # A plain conversion would drop imaginary parts, and read what lies under a mask.
    if np.iscomplexobj(values):
        raise ValueError(f"{name} must be real, not complex")
    if np.ma.isMaskedArray(values):
        return np.ma.filled(values.astype(np.float64), np.nan)
    return np.asarray(values, dtype=np.float64)
