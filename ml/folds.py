"""Cross-validation by people."""

from __future__ import annotations

import numpy as np

FOLDS = 5


def assign_folds(group: np.ndarray, is_case: np.ndarray, seed: int) -> np.ndarray:
    """Each sequence's fold. A group (a matched pair) stays together, and folds are balanced."""
    _, group = np.unique(group, return_inverse=True)
    has_case, has_control = (np.bincount(group, flag) > 0 for flag in (is_case, ~is_case))
    luck = np.random.default_rng(seed).random(len(has_case))
    return np.argsort(np.lexsort((luck, has_case, has_control)))[group] % FOLDS


def split_for(fold: int, folds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The training (60%), validation (20%) and test (20%) sequences when testing on `fold`."""
    is_test, is_validation = folds == fold, folds == (fold - 1) % FOLDS
    is_training = ~is_test & ~is_validation
    return np.flatnonzero(is_training), np.flatnonzero(is_validation), np.flatnonzero(is_test)
