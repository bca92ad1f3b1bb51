"""How well groups come back in another partition."""

import numpy as np


def best_jaccard(labels: np.ndarray, others: np.ndarray, k: int) -> np.ndarray:
    """For each of the `k` groups of `labels`, its Jaccard index with the likest of `others`."""
    shared = np.zeros((k, others.max() + 1))
    np.add.at(shared, (labels, others), 1)
    either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    best: np.ndarray = (shared / np.maximum(either, 1)).max(axis=1)
    return best
