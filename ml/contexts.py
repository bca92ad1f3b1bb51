"""The company that each condition keeps, which the default recipe's encoder learns to predict."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from phenotrail.ml.ragged import Ragged

WINDOW_YEARS = 5
_CONTEXT_SIZE = 48


def contexts(
    person: np.ndarray, window: np.ndarray, condition: np.ndarray, descriptions: Ragged
) -> tuple[np.ndarray, np.ndarray]:
    """Each condition's company, and the number of windows that it is in.

    Its company is the words of the other conditions in the same window and the next, reduced by
    correspondence analysis. Words pool the evidence of conditions that are coded in many ways.
    """
    window = window - window.min()
    keys, row = np.unique(person * (window.max() + 2) + window, return_inverse=True)
    present = _indicator(row, condition, (len(keys), len(descriptions)))
    follows = sparse.diags_array((np.diff(keys) == 1) * 1.0, offsets=1, shape=(len(keys),) * 2)
    together = present.T @ (present + follows @ present)
    together -= sparse.diags_array(together.diagonal())

    owner = np.repeat(np.arange(len(descriptions)), descriptions.lengths)
    tokens, token = np.unique(descriptions.values, return_inverse=True)
    words = _indicator(owner, token, (len(descriptions), len(tokens)))
    counts = (together @ (words / np.sqrt(words.sum(axis=1))[:, None])).toarray()
    totals, usual = counts.sum(axis=1)[:, None], counts.sum(axis=0) / max(counts.sum(), 1)
    profiles = (counts - totals * usual) / np.maximum(totals, 1) / np.sqrt(usual + 1e-4)

    uses = present.sum(axis=0)
    size = min(_CONTEXT_SIZE, *profiles.shape)
    _, _, axes = randomized_svd(profiles * np.sqrt(uses)[:, None], size, random_state=0)
    company = profiles @ axes.T
    spread = np.sqrt(np.average(company**2, axis=0, weights=uses).mean())
    return (company / max(spread, 1e-9)).astype(np.float32), uses


def _indicator(row: np.ndarray, column: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(row), np.float32), (row, column)), shape).minimum(1)
