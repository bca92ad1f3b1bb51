"""The default recipe's case classifiers: a logistic regression on embeddings, for each fold."""

from __future__ import annotations

import numpy as np

from phenotrail.ml.folds import FOLDS


def linear_heads(
    embeddings: np.ndarray, is_case: np.ndarray, folds: np.ndarray
) -> dict[str, np.ndarray]:
    """For each fold, the weights of a logistic regression on the others."""
    # A refresh only applies the heads, and is spared this import.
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
