"""Cross-validation by people, and the default recipe's classifiers."""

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


def linear_heads(
    embeddings: np.ndarray, is_case: np.ndarray, folds: np.ndarray
) -> dict[str, np.ndarray]:
    """For each fold, the weights of a logistic regression on the others."""
    # The paper's classifiers need this module on machines without scikit-learn.
    from sklearn.linear_model import LogisticRegression

    centre = embeddings.mean(axis=0, dtype=np.float64)
    scale = np.sqrt(((embeddings - centre) ** 2).sum(axis=1).mean()) + 1e-9
    scaled = (embeddings - centre) / scale
    weight, bias = np.empty((FOLDS, len(centre))), np.empty(FOLDS)
    for fold in range(FOLDS):
        is_test = folds == fold
        head = LogisticRegression(alpha=0.1, solver="newton-cholesky")
        head.fit(scaled[~is_test], is_case[~is_test])
        weight[fold] = head.coef_[0] / scale
        bias[fold] = head.intercept_[0] - weight[fold] @ centre
    return {"weight": weight, "bias": bias}


def head_probability(
    heads: dict[str, np.ndarray], embeddings: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """Each sequence's probability by the head of its fold."""
    log_odds = (embeddings @ heads["weight"].T + heads["bias"])[np.arange(len(folds)), folds]
    return np.exp(-np.logaddexp(0, -log_odds))
