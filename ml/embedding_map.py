"""The two-dimensional UMAP of the embeddings (paper, section 3.3)."""

from __future__ import annotations

import warnings
from functools import cached_property

import numpy as np
from sklearn.neighbors import NearestNeighbors

from phenotrail.ml.quick_umap import umap

MIN_POINTS = 5
# UMAP's own choice at the paper's size. Below 10,000 points it would take 500.
EPOCHS = 200


class Neighbourhood:
    """Exact nearest neighbours of some embeddings, found once for any number of maps.

    Identical embeddings count once, and so always land on the same point.
    """

    def __init__(self, embeddings: np.ndarray, max_neighbors: int) -> None:
        self._points, self._inverse = np.unique(embeddings, axis=0, return_inverse=True)
        count = len(self._points)
        # In few dimensions, as the default recipe has, scikit-learn chooses a tree.
        self._index = NearestNeighbors(n_neighbors=max(1, min(max_neighbors, count - 1)))
        self._index.fit(self._points)

    @cached_property
    def _nearest(self) -> tuple[np.ndarray, np.ndarray]:
        return self._index.kneighbors(self._points)

    def map(self, n_neighbors: int, min_dist: float, seed: int) -> np.ndarray:
        """(len(embeddings), 2) coordinates. With nothing to lay out, all are at the origin."""
        if len(self._points) < MIN_POINTS:
            return np.zeros((len(self._inverse), 2), dtype=np.float32)
        distances, neighbours = self._nearest
        k = min(n_neighbors, neighbours.shape[1])
        reducer = umap().UMAP(
            n_neighbors=k,
            min_dist=min_dist,
            n_epochs=EPOCHS,
            random_state=seed,
            n_jobs=1,
            compatibility_layout=True,  # the algorithm that the paper used
            precomputed_knn=(neighbours[:, :k].copy(), distances[:, :k].astype("f4")),
        )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="umap")
            coordinates: np.ndarray = reducer.fit_transform(self._points)
        return coordinates[self._inverse]

    def place(self, others: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
        """Put other embeddings on a map, each by its own neighbours alone.

        UMAP's `transform` would make a point's place depend on the rest of the batch.
        """
        of_points = np.empty((len(self._points), 2))
        of_points[self._inverse] = coordinates
        distances, neighbours = self._index.kneighbors(others)
        weights = 1 / (distances + 1e-6) ** 2
        return np.einsum("ij,ijk->ik", weights, of_points[neighbours]) / weights.sum(1)[:, None]
