"""What either recipe gives back."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from torch import Tensor


@dataclass(frozen=True)
class Outputs:
    prediction: Tensor
    shares: Tensor
    """(rows, k): the gate."""
    features: Tensor
    """(rows, any): what the network makes of a row."""


@dataclass(frozen=True)
class Trials:
    """Each K that was tried, on the validation rows."""

    k: np.ndarray
    loss: np.ndarray
    standard_error: np.ndarray
    """Of the difference from the first K's loss."""

    @classmethod
    def of(cls, errors: dict[int, Tensor]) -> Trials:
        each = np.array([rows.cpu().numpy() for rows in errors.values()], dtype=np.float64)
        spread = (each - each[0]).std(axis=1) / np.sqrt(each.shape[1])
        return cls(np.array(list(errors)), each.mean(axis=1), spread)
