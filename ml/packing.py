"""Batches with almost no padding: several short sequences share a row."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from phenotrail.ml.ragged import Ragged, runs
from phenotrail.ml.tokenizer import PAD

# CPU kernels are built once per tensor shape, so shapes are rounded up to a few sizes.
_ROW_STEP = 4
_WANTED_STEP = 64


@dataclass(frozen=True)
class Packed:
    ids: np.ndarray
    positions: np.ndarray
    segments: np.ndarray
    """All (rows, width). `segments` says whose a slot is, -1 for padding."""
    slots: np.ndarray
    """Where each input token went, as an index into the flattened rows."""


def pack(sequences: Ragged, width: int) -> Packed:
    """Start each row with the longest sequence left and fill it with the shortest."""
    lengths = sequences.lengths
    order = np.argsort(-lengths, kind="stable").tolist()
    starts = np.empty(len(order), dtype=np.int64)
    longest, shortest, rows = 0, len(order) - 1, 0
    while longest <= shortest:
        starts[order[longest]] = rows * width
        used = lengths[order[longest]]
        longest += 1
        while longest <= shortest and used + lengths[order[shortest]] <= width:
            starts[order[shortest]] = rows * width + used
            used += lengths[order[shortest]]
            shortest -= 1
        rows += 1

    slots = runs(starts, lengths)
    shape = (-(-rows // _ROW_STEP) * _ROW_STEP, width)
    ids, positions, segments = (np.full(shape, fill, dtype=np.int64) for fill in (PAD, 0, -1))
    ids.flat[slots] = sequences.values
    positions.flat[slots] = slots - np.repeat(starts, lengths)
    segments.flat[slots] = np.repeat(np.arange(len(lengths)), lengths)
    return Packed(ids, positions, segments, slots)


def round_up(values: np.ndarray, fill: int) -> np.ndarray:
    """`values`, padded to one of a few lengths."""
    return np.pad(values, (0, -len(values) % _WANTED_STEP), constant_values=fill)
