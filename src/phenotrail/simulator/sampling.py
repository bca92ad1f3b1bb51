"""Small array helpers that the generating steps share."""

import numpy as np


def repeat_rows(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's index, `counts` times over, and each copy's number within its row."""
    rows = np.repeat(np.arange(len(counts)), counts)
    return rows, np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]


def poisson_cells(rng: np.random.Generator, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row and column of every event, for a matrix of expected counts."""
    cells, _ = repeat_rows(rng.poisson(means).ravel())
    return np.divmod(cells, means.shape[1])


def unit_gamma(rng: np.random.Generator, shape: float, size: int | tuple[int, ...]) -> np.ndarray:
    """Multipliers with mean 1; a smaller shape spreads them wider."""
    return rng.gamma(shape, 1 / shape, size)
