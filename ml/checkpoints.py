"""A training's state on disk, from which it goes on after being stopped."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

_DIGEST = "sha256"


class DamagedCheckpoint(Exception):
    """The file is not as it was written."""


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    every_seconds: float

    def write(self, state: dict[str, Tensor]) -> None:
        """Whatever stops this, the file holds either the old state or the new."""
        state = {name: value.detach().cpu().contiguous() for name, value in state.items()}
        unfinished = self.path.with_suffix(".unfinished")
        with unfinished.open("wb") as file:
            file.write(save(state | {_DIGEST: _digest(state)}))
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(self.path)

    def read(self) -> dict[str, Tensor]:
        """Nothing, if nothing has been written."""
        if not self.path.is_file():
            return {}
        try:
            state = load(self.path.read_bytes())
        except SafetensorError:
            raise DamagedCheckpoint from None
        # safetensors checks only its header, and a changed weight would train on unnoticed.
        digest = state.pop(_DIGEST, None)
        if digest is None or digest.tolist() != _digest(state).tolist():
            raise DamagedCheckpoint
        return state


def under(prefix: str, state: dict[str, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}/{name}": value for name, value in state.items()}


def within(prefix: str, state: dict[str, Tensor]) -> dict[str, Tensor]:
    """The inverse of `under`."""
    start = f"{prefix}/"
    return {n.removeprefix(start): value for n, value in state.items() if n.startswith(start)}


def _digest(state: dict[str, Tensor]) -> Tensor:
    return torch.tensor(list(hashlib.sha256(save(state)).digest()), dtype=torch.uint8)
