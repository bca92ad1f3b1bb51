"""Many short integer sequences in one array."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa


@dataclass(frozen=True)
class Ragged:
    values: np.ndarray
    offsets: np.ndarray
    """Sequence i is `values[offsets[i]:offsets[i + 1]]`."""

    @classmethod
    def from_lengths(cls, values: np.ndarray, lengths: np.ndarray) -> Ragged:
        return cls(values, np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]))

    @classmethod
    def from_lists(cls, lists: Sequence[Sequence[int]]) -> Ragged:
        values = np.fromiter(chain.from_iterable(lists), dtype=np.int32)
        return cls.from_lengths(values, np.array([len(item) for item in lists], dtype=np.int64))

    @classmethod
    def from_arrow(cls, lists: pa.LargeListArray) -> Ragged:
        return cls.from_lengths(lists.flatten().to_numpy(), lists.value_lengths().to_numpy())

    def to_arrow(self) -> pa.LargeListArray:
        return pa.LargeListArray.from_arrays(self.offsets, self.values)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def take(self, indices: np.ndarray) -> Ragged:
        starts = self.offsets[indices]
        lengths = self.offsets[indices + 1] - starts
        return Ragged.from_lengths(self.values[runs(starts, lengths)], lengths)


def runs(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`arange(start, start + length)` for each pair, joined."""
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
