"""K-means for ragged, multivariate time series under dynamic time warping (DTW)."""

import warnings
from itertools import groupby
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted

from phenotrail.ml.dtw_kernels import (
    Floats,
    Integers,
    move_to_barycentre,
    nearest,
)
from phenotrail.ml.dtw_series import Dataset

__all__ = ["DTWKMeans", "TooFewTrajectories"]


class TooFewTrajectories(ValueError):
    """There are fewer distinct series than clusters."""


class _Clustering(NamedTuple):
    centres: Floats  # (k, size, dims)
    labels: Integers  # (n,)
    inertia: float
    n_iter: int


class DTWKMeans(ClusterMixin, TransformerMixin, BaseEstimator):
    """K-means under DTW, with centres found by DTW barycentre averaging.

    Parameters and attributes mean what they do in tslearn's `TimeSeriesKMeans`. Where tslearn
    abandons a start that empties a cluster, this moves the idle centre to the worst-fitted series.
    Centres of over 200 series are averaged less finely in each round, so they can differ a little.

    `X` is an array (n, length, dims) or (n, length), whose shorter series are padded at the end
    with NaN, or a list of series (length, dims) or (length,) of any lengths from one point up.

    Parameters
    ----------
    n_clusters : The number of clusters, k.
    init : "k-means++", "random", or k starting centres in any form that `X` takes.
    n_init : The number of starts, of which the lowest inertia wins. An array is a single start.
    max_iter : The most rounds of averaging and reassignment in one start.
    tol : A start ends when a round changes the inertia by less than this.
    metric : "dtw", or "softdtw", which tslearn computes and is far slower.
    gamma : The smoothing of soft-DTW.
    random_state : Seeds the choice of starting centres.

    Attributes
    ----------
    cluster_centers_ : (k, size, dims), as long as the longest series, or as an `init` array.
    labels_ : (n,), the nearest centre to each series. No cluster is empty.
    inertia_ : The mean (not the sum) of the squared distances to the nearest centre.
    n_iter_ : The rounds that the winning start took.
    n_features_in_ : The dimensions of a point.
    """

    def __init__(
        self,
        n_clusters: int = 3,
        *,
        init: str | ArrayLike = "k-means++",
        n_init: int = 1,
        max_iter: int = 50,
        tol: float = 1e-6,
        metric: str = "dtw",
        gamma: float = 1.0,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.metric = metric
        self.gamma = gamma
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Cluster `X`, or raise `TooFewTrajectories` if it has fewer distinct series than k."""
        self._check_parameters()
        data = Dataset(X, "X")
        init = self._checked_init(data.dims)
        _require_distinct(data, self.n_clusters)
        fit = self._fit_dtw if self.metric == "dtw" else self._fit_soft_dtw
        self.cluster_centers_, self.labels_, self.inertia_, self.n_iter_ = fit(data, init)
        self.n_features_in_ = data.dims
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Distances (n, k) from each series to each centre. Soft-DTW's can be negative."""
        check_is_fitted(self)
        data = Dataset(X, "X", self.cluster_centers_.shape[2])
        if self.metric == "softdtw":
            return _tslearn().metrics.cdist_soft_dtw(data.values, self.cluster_centers_, self.gamma)
        return np.sqrt([data.squared_from(centre) for centre in self.cluster_centers_]).T

    def predict(self, X: ArrayLike) -> Integers:
        """The nearest centre (n,) to each series."""
        return self.transform(X).argmin(axis=1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _check_parameters(self) -> None:
        check_scalar(self.n_clusters, "n_clusters", Integral, min_val=1)
        check_scalar(self.n_init, "n_init", Integral, min_val=1)
        check_scalar(self.max_iter, "max_iter", Integral, min_val=0)
        check_scalar(self.tol, "tol", Real, min_val=0)
        if not 0 < self.gamma < np.inf:
            raise ValueError(f"gamma must be positive and finite, not {self.gamma!r}")
        if self.metric not in ("dtw", "softdtw"):
            raise ValueError(f"metric must be 'dtw' or 'softdtw', not {self.metric!r}")

    def _checked_init(self, dims: int) -> str | Floats:
        """The name of a seeding method, or starting centres (k, size, dims) without padding."""
        if isinstance(self.init, str):
            if self.init not in ("k-means++", "random"):
                raise ValueError(
                    f"init must be 'k-means++', 'random' or an array, not {self.init!r}"
                )
            return self.init
        given = Dataset(self.init, "init", dims)
        if len(given) != self.n_clusters:
            raise ValueError(f"init has {len(given)} centres, but n_clusters is {self.n_clusters}")
        return np.stack([_resample(series, given.padded_length) for series in given])

    def _fit_dtw(self, data: Dataset, init: str | Floats) -> _Clustering:
        if not isinstance(init, str):
            return self._refine(data, init)
        random = check_random_state(self.random_state)
        starts = (_seed_centres(data, self.n_clusters, init, random) for _ in range(self.n_init))
        return min((self._refine(data, start) for start in starts), key=lambda run: run.inertia)

    def _refine(self, data: Dataset, centres: Floats) -> _Clustering:
        """Run k-means, moving `centres` (k, size, dims) in place."""
        labels, inertia = _assign(data, centres)
        n_iter, change = 0, np.inf
        while n_iter < self.max_iter and change >= self.tol:
            # Averaging to convergence before reassigning costs about twice as much as one step a
            # round, but one step often ends in another optimum than tslearn's, several % away.
            for cluster, centre in enumerate(centres):
                move_to_barycentre(data.blocks_where(labels == cluster), centre)
            previous_inertia = inertia
            labels, inertia = _assign(data, centres)
            n_iter, change = n_iter + 1, abs(previous_inertia - inertia)
        return _Clustering(centres, labels, inertia, n_iter)

    def _fit_soft_dtw(self, data: Dataset, init: str | Floats) -> _Clustering:
        model = _tslearn().clustering.TimeSeriesKMeans(
            self.n_clusters,
            init=init,
            n_init=self.n_init if isinstance(init, str) else 1,
            max_iter=self.max_iter,
            tol=self.tol,
            metric="softdtw",
            metric_params={"gamma": self.gamma},
            random_state=self.random_state,
        )
        model.fit(data.values)
        # An infinite inertia is how tslearn says that every start failed.
        if not np.isfinite(model.inertia_):
            raise ValueError(
                f"soft-DTW left a cluster empty from every start, with n_clusters="
                f"{self.n_clusters} and gamma={self.gamma}: lower either, or use metric='dtw'"
            )
        return _Clustering(
            model.cluster_centers_, model.labels_, float(model.inertia_), model.n_iter_
        )


def _tslearn() -> Any:
    """Import tslearn on first use: it takes seconds, and warns about a feature unused here."""
    warnings.filterwarnings("ignore", "h5py not installed", module="tslearn")
    import tslearn.clustering
    import tslearn.metrics

    return tslearn


def _require_distinct(data: Dataset, k: int) -> None:
    """Raise unless `k` series are apart under DTW, to which [1, 1, 2] and [1, 2, 2] are one."""
    seen = set()
    for series in data:
        seen.add(tuple(tuple(point) for point, _ in groupby(series.tolist())))
        if len(seen) == k:
            return
    raise TooFewTrajectories(
        f"too few distinct trajectories for {k} clusters: {len(seen)} among {len(data)}"
    )


def _resample(series: Floats, size: int) -> Floats:
    """Interpolate `series` (length, dims) linearly to (size, dims)."""
    old_times, new_times = np.linspace(0, 1, len(series)), np.linspace(0, 1, size)
    return np.column_stack([np.interp(new_times, old_times, column) for column in series.T])


def _repeat_points(series: Floats, size: int) -> Floats:
    """Stretch `series` (length, dims) to (size, dims) in a way that DTW undoes at no cost."""
    return series[np.arange(size) * len(series) // size]


def _seed_centres(data: Dataset, k: int, method: str, random: np.random.RandomState) -> Floats:
    """Choose `k` series as starting centres (k, longest, dims)."""
    if method == "random":
        rows = random.choice(len(data), k, replace=False).tolist()
    else:
        rows = _spread_out_rows(data, k, random)
    return np.stack([_resample(data[row], data.longest) for row in rows])


def _spread_out_rows(data: Dataset, k: int, random: np.random.RandomState) -> list[int]:
    """Greedy k-means++: draw a few far-off series, keep the one that helps most, and repeat."""
    rows = [random.randint(len(data))]
    gaps = data.squared_from(data[rows[0]])
    while len(rows) < k:
        cumulative = gaps.cumsum()
        drawn = cumulative.searchsorted(random.random_sample(2 + int(np.log(k))) * cumulative[-1])
        outcomes = ((int(row), np.minimum(gaps, data.squared_from(data[row]))) for row in drawn)
        row, gaps = min(outcomes, key=lambda outcome: outcome[1].sum())
        rows.append(row)
    return rows


def _assign(data: Dataset, centres: Floats) -> tuple[Integers, float]:
    """Labels (n,) and inertia, after moving any idle centre, in place, to the worst-fitted series.

    A moved centre is at distance zero from that series and so never falls idle again: k moves
    are enough, provided that the centre is long enough to hold the series.
    """
    k, size, _ = centres.shape
    for _ in range(k + 1):
        labels, own = nearest(np.stack([data.squared_from(centre) for centre in centres]))
        members = np.bincount(labels, minlength=k)
        if members.all():
            return labels, float(own.mean())
        centres[members.argmin()] = _repeat_points(data[int(own.argmax())], size)
    raise TooFewTrajectories(
        f"too few distinct trajectories for {k} clusters: "
        f"centres of length {size} cannot tell enough of them apart"
    )
