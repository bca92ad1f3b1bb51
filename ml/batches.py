"""Sequences on the device, and how a batch of them is laid out for the encoder."""

from __future__ import annotations

from bisect import bisect_left, insort
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from phenotrail.ml.ragged import Ragged
from phenotrail.ml.tokenizer import PAD

# A CPU builds its bfloat16 kernels once per shape, so widths are rounded up to a few.
_WIDTH_STEP = 16


def padded(sequences: Ragged, device: torch.device) -> Tensor:
    """(len(sequences), longest) token ids, each sequence followed by PAD."""
    lengths = torch.from_numpy(sequences.lengths).to(device)
    width = int(sequences.lengths.max(initial=0))
    is_token = torch.arange(width, device=device) < lengths[:, None]
    ids = torch.full(is_token.shape, PAD, dtype=torch.int32, device=device)
    return ids.masked_scatter_(is_token, torch.tensor(sequences.values).to(ids))


def distinct(ids: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct sequences, longest first, and where each of the originals is among them."""
    multipliers = np.random.default_rng(0).integers(2**31, size=ids.shape[1])
    hashes = (ids * torch.from_numpy(multipliers).to(ids.device)).sum(dim=1) % 2**52
    order = torch.argsort(hashes - ((ids != PAD).sum(dim=1) << 52), stable=True)
    ordered = ids[order]
    is_new = torch.ones(len(ids), dtype=torch.bool, device=ids.device)
    is_new[1:] = (ordered[1:] != ordered[:-1]).any(dim=1)
    return ordered[is_new], (is_new.cumsum(dim=0) - 1)[order.argsort()]


@dataclass(frozen=True)
class Batch:
    """Sequences in rows. Tensors are (width, rows), which lets attention read them in place."""

    ids: Tensor
    positions: Tensor
    can_see: Tensor
    """(rows, width or 1, width): the slots that each slot of a row attends to."""
    is_token: Tensor
    """(sequences, longest), as the sequences were given."""
    slots: Tensor | None = None
    """Where each of those went, in the flattened rows. None if each sequence has its own row."""

    @classmethod
    def plain(cls, ids: Tensor) -> Batch:
        positions = torch.arange(ids.shape[1], device=ids.device)[:, None]
        is_token = ids != PAD
        return cls(ids.T, positions, is_token[:, None], is_token)

    @classmethod
    def for_training(cls, ids: Tensor) -> Batch:
        """Padding costs a CPU as much as tokens do. A GPU needs the same shapes at every step."""
        return cls.plain(ids) if ids.is_cuda else cls.packed(ids)

    @classmethod
    def packed(cls, ids: Tensor) -> Batch:
        """Short sequences share a row."""
        is_token = ids != PAD
        lengths = is_token.sum(dim=1).tolist()
        width = -(-max(lengths) // _WIDTH_STEP) * _WIDTH_STEP
        row, start = torch.tensor(_best_fit(lengths, width)).T
        rows = int(row.max()) + 1
        owner, position = is_token.nonzero().T
        slots = torch.zeros(ids.shape, dtype=torch.int64)
        slots[is_token] = taken = (start[owner] + position) * rows + row[owner]

        def laid_out(values: Tensor, fill: int) -> Tensor:
            return values.new_full((width * rows,), fill).index_put_([taken], values).view(-1, rows)

        owners = laid_out(owner, -1).T
        can_see = owners[:, :, None] == owners[:, None, :]
        return cls(laid_out(ids[is_token], PAD), laid_out(position, 0), can_see, is_token, slots)

    def slots_of(self, cells: Tensor) -> Tensor:
        """The slots of some tokens, given as indices into the flattened sequences."""
        if self.slots is not None:
            return self.slots.flatten()[cells]
        width, rows = self.ids.shape
        return cells % width * rows + cells // width

    def by_sequence(self, states: Tensor) -> Tensor:
        """(slots, hidden) as (sequences, longest, hidden). What is not a token is arbitrary."""
        if self.slots is None:
            return states.unflatten(0, self.ids.shape).transpose(0, 1)
        return states.index_select(0, self.slots.flatten()).unflatten(0, self.slots.shape)


def _best_fit(lengths: list[int], width: int) -> list[tuple[int, int]]:
    """Each sequence's row and start: from the longest, each joins the fullest row with room."""
    places = [(0, 0)] * len(lengths)
    rooms: list[tuple[int, int]] = []
    for sequence in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
        tightest = bisect_left(rooms, (lengths[sequence], 0))
        room, row = rooms.pop(tightest) if tightest < len(rooms) else (width, len(rooms))
        places[sequence] = (row, width - room)
        insort(rooms, (room - lengths[sequence], row))
    return places
