"""Methods to compare against. Each takes the cases' histories and gives one label per case."""

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize

from phenotrail.ml.dtw_kmeans import DTWKMeans
from phenotrail.ml.histories import Histories

STARTS = 10
# Of 5, 10, 20 and 50, this gave both baselines their best mean score on development seeds.
SVD_DIMENSIONS = 5
WHOLE_RECORD = np.array([-np.inf, np.inf])
DTW_EDGES = np.arange(-10.0, 21, 5)
CLASSIFIER_EDGES = np.array([-10, -5, -2.5, -1, 0.5, 2, 3.5, 5, 7, 10, 14, 20])
FOLDS = 10
SUPERVISED_DIRECTIONS = 4
# A column's sum of squares per direction that chance can give, and the count that damps rare ones.
CHANCE_STRENGTH = 3
PRIOR_COUNT = 20


def tfidf(histories: Histories, k: int, seed: int) -> np.ndarray:
    """K-means on the latent semantic analysis of each person's conditions."""
    counts = _counts(histories, WHOLE_RECORD)
    points = _latent(TfidfTransformer(sublinear_tf=True).fit_transform(counts), seed)
    return KMeans(k, n_init=STARTS, random_state=seed).fit_predict(points)


def dtw_on_counts(histories: Histories, k: int, seed: int) -> np.ndarray:
    """DTW k-means on the same analysis of each five years in which a person was observed."""
    weighted = TfidfTransformer(sublinear_tf=True).fit_transform(_counts(histories, DTW_EDGES))
    points = _latent(weighted, seed).reshape(len(histories), len(DTW_EDGES) - 1, -1)
    exposure = histories.exposure(DTW_EDGES)
    # A sliver of a window is mostly noise, but everyone needs a point.
    is_observed = exposure >= np.minimum(1, exposure.max(axis=1, keepdims=True))
    series = [path[observed] for path, observed in zip(points, is_observed, strict=True)]
    return DTWKMeans(k, n_init=STARTS, random_state=seed).fit_predict(series)


def supervised(histories: Histories, truth: np.ndarray, seed: int) -> np.ndarray:
    """Each case's label from multinomial regressions that were shown the other folds' truth.

    Thousands of counts would overfit, so each fold first learns a few directions among conditions,
    and among the words of their descriptions, that tell its training classes apart.
    """
    classes, labels = np.unique(truth, return_inverse=True)
    if len(classes) == 1:
        return truth.copy()
    words = CountVectorizer(binary=True).fit_transform(histories.texts)
    views = []
    for edges in (WHOLE_RECORD, CLASSIFIER_EDGES):
        counts, exposure = _counts(histories, edges), histories.exposure(edges)
        # Repeats of one condition say less than as many different ones.
        views += [(counts.log1p(), exposure), ((counts @ words).log1p(), exposure)]

    predicted = np.empty_like(labels)
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=seed)
    for train, test in folds.split(labels, labels):
        features = [histories.exposure(CLASSIFIER_EDGES)]
        for view, exposure in views:
            scores = view @ _directions(view, exposure, train, labels[train])
            features.append(scores.reshape(len(labels), -1))
        table = np.hstack(features)
        model = make_pipeline(StandardScaler(), LogisticRegression(alpha=1 / 0.03, max_iter=300))
        predicted[test] = model.fit(table[train], labels[train]).predict(table[test])
    return classes[predicted]


def _counts(histories: Histories, edges: np.ndarray) -> sparse.csr_array:
    """(people x windows, conditions), with each person's windows in adjacent rows."""
    windows = len(edges) - 1
    window = np.digitize(histories.years, edges) - 1
    inside = (window >= 0) & (window < windows)
    cells = ((histories.person * windows + window)[inside], histories.condition[inside])
    shape = (len(histories) * windows, len(histories.names))
    return sparse.csr_array((np.ones(inside.sum()), cells), shape=shape)


def _latent(weighted: sparse.csr_array, seed: int) -> np.ndarray:
    svd = TruncatedSVD(min(SVD_DIMENSIONS, weighted.shape[1] - 1), random_state=seed)
    return normalize(svd.fit_transform(weighted))


def _directions(
    counts: sparse.csr_array, exposure: np.ndarray, train: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """(columns, directions): a correspondence analysis of the columns by class and window."""
    windows, classes = exposure.shape[1], labels.max() + 1
    rows, cells = (
        (each[:, None] * windows + np.arange(windows)).ravel() for each in (train, labels)
    )
    pool = sparse.csr_array(
        (np.ones(len(rows)), (cells, rows)), shape=(classes * windows, counts.shape[0])
    )
    observed = (pool @ counts).toarray().reshape(classes, windows, -1)
    years = (pool @ exposure.ravel()).reshape(classes, windows, 1) + 1e-9
    expected = observed.sum(axis=0) * years / years.sum(axis=0)
    residuals = ((observed - expected) / np.sqrt(expected + 1)).reshape(classes * windows, -1)

    profiles = np.linalg.eigh(residuals @ residuals.T)[1][:, -SUPERVISED_DIRECTIONS:]
    loadings = residuals.T @ profiles
    # Columns that differ between classes no more than chance would have it get no weight.
    strength = (loadings**2).sum(axis=1)
    kept = np.maximum(1 - CHANCE_STRENGTH * SUPERVISED_DIRECTIONS / (strength + 1e-9), 0)
    return loadings * (kept / np.sqrt(expected.sum(axis=(0, 1)) + PRIOR_COUNT))[:, None]
