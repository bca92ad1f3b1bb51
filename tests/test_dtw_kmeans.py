import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_clusterer
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.utils import estimator_checks

from phenotrail.ml.dtw_kmeans import DTWKMeans, TooFewTrajectories

pytestmark = pytest.mark.filterwarnings("ignore:h5py not installed")
repeatable = settings(deadline=None, derandomize=True, database=None, max_examples=60)
either_metric = pytest.mark.parametrize("metric", ["dtw", "softdtw"])


def walks(n, shortest=1, longest=5, dims=2, seed=0):
    """Ragged random walks (n, longest, dims), padded with NaN."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(n, longest, dims)).cumsum(axis=1)
    values[np.arange(longest) >= random.integers(shortest, longest + 1, size=(n, 1))] = np.nan
    return values


def unpadded(values):
    return [series[~np.isnan(series[:, 0])] for series in values]


def separated_groups(n):
    """Three far-apart groups of series, 3 to 6 points long, and the group of each."""
    groups = np.arange(n) % 3
    return unpadded(walks(n, 3, 6) + 30 * groups[:, None, None]), groups


@st.composite
def ragged_series(draw, elements):
    shapes = st.tuples(st.integers(1, 7), st.just(draw(st.integers(1, 3))))
    return draw(st.lists(arrays(float, shapes, elements=elements), min_size=1, max_size=10))


def test_alignment_worked_by_hand():
    # The cheapest path from [0, 1, 5, 7] to [0, 4, 9] pairs 0-0, 1-0, 5-4 and 7-9.
    series, start = [[0, 1, 5, 7]], [[0, 4, 9]]
    unmoved = DTWKMeans(1, init=start, max_iter=0).fit(series)
    assert_allclose(unmoved.transform(series), [[np.sqrt(0 + 1 + 1 + 4)]])
    averaged = DTWKMeans(1, init=start).fit(series)
    assert_array_equal(averaged.cluster_centers_, [[[0.5], [5], [7]]])
    assert averaged.inertia_ == pytest.approx(0.25 + 0.25)


@repeatable
@given(ragged_series(st.floats(-1e3, 1e3)))
def test_distances_equal_tslearns(series):
    from tslearn.metrics import cdist_dtw

    model = DTWKMeans(1, init=series[:1], max_iter=0).fit(series)
    assert_allclose(model.transform(series), cdist_dtw(series, series[:1]), rtol=1e-12)


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (walks(200, 5, 5), {}),
        (walks(200, 5, 5), {"max_iter": 2}),
        (walks(200), {}),
        (walks(200, 5, 5).round(), {}),
        (walks(30, 60, 100, dims=8), {}),
        (walks(100), {"init": "k-means++", "n_init": 2}),
        (walks(100), {"init": "random"}),
        (walks(100), {"init": walks(4, 3, 3)}),
    ],
    ids=["equal", "cut short", "ragged", "ties", "long", "k-means++", "random", "short centres"],
)
def test_same_start_reaches_tslearns_clusters(values, options):
    from tslearn.clustering import TimeSeriesKMeans

    options = {"init": values[:4], "metric": "dtw", "random_state": 0} | options
    ours, theirs = DTWKMeans(4, **options).fit(values), TimeSeriesKMeans(4, **options).fit(values)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert ours.n_iter_ == theirs.n_iter_
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-9)


@pytest.mark.parametrize("dims", [2, 3])
def test_large_clusters_come_within_a_thousandth_of_tslearns_inertia(dims):
    from tslearn.clustering import TimeSeriesKMeans

    values = walks(700, 5, 5, dims=dims)
    ours = DTWKMeans(2, init=values[:2]).fit(values)
    theirs = TimeSeriesKMeans(2, init=values[:2], metric="dtw").fit(values)
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-3)


def test_inertia_is_the_mean_squared_distance_to_the_nearest_centre():
    values = walks(300)
    model = DTWKMeans(5, max_iter=2, random_state=0).fit(values)
    assert model.inertia_ == pytest.approx(np.mean(model.transform(values).min(axis=1) ** 2))


def test_planted_shapes_are_recovered_whatever_their_pace():
    random = np.random.default_rng(0)
    shapes = np.array([[0, 3, 0, -3], [0, -3, 0, 3], [0, 3, -3, 3]])
    truth = random.integers(3, size=150)
    paced = [np.repeat(shapes[group], random.integers(1, 4, size=4)) for group in truth]
    series = [one + random.normal(scale=0.3, size=len(one)) for one in paced]
    labels = DTWKMeans(3, n_init=3, random_state=0).fit_predict(series)
    assert adjusted_rand_score(truth, labels) == 1


@either_metric
def test_separated_ragged_groups(metric):
    series, groups = separated_groups(18)
    model = DTWKMeans(3, metric=metric, max_iter=2, random_state=0).fit(series)
    assert adjusted_rand_score(groups, model.labels_) == 1
    assert_array_equal(model.predict(series), model.labels_)
    assert model.cluster_centers_.shape == (3, 6, 2)
    assert np.isfinite(model.cluster_centers_).all()


@either_metric
@pytest.mark.parametrize(
    "series",
    [np.ones((6, 5, 2)), walks(3), [[1, 2], [1, 1, 2], [1, 2, 2], [0.0], [-0.0], [3]]],
    ids=["identical", "three series", "differing only in pace"],
)
def test_too_few_distinct_trajectories(series, metric):
    with pytest.raises(TooFewTrajectories, match="too few distinct trajectories"):
        DTWKMeans(4, metric=metric).fit(series)


@either_metric
@pytest.mark.parametrize(
    ("where", "value", "reason"),
    [
        (np.s_[7, 0], np.nan, "a missing value"),
        (np.s_[7, 2], np.nan, "a missing value"),
        (np.s_[7, 4, 1], np.nan, "a missing value"),
        (np.s_[7], np.nan, "no points"),
        (np.s_[7, 2, 0], -np.inf, "an infinite value"),
        (np.s_[7, 2, 0], 1e200, "a value too large"),
    ],
)
def test_bad_values_are_refused_with_the_reason(where, value, reason, metric):
    values = walks(10, 5, 5)
    fitted = DTWKMeans(random_state=0).fit(values).set_params(metric=metric)
    values[where] = value
    for method in (fitted.fit, fitted.predict, fitted.transform):
        with pytest.raises(ValueError, match=f"series 7 of X has {reason}"):
            method(values)


@pytest.mark.parametrize(
    "series",
    [[], [[]], [1, 2], np.ones(3), np.ones((0, 5)), np.ones((2,) * 4), [[1], [[1, 2]]], [[1j]]],
)
def test_malformed_input_is_refused(series):
    with pytest.raises(ValueError, match="X must"):
        DTWKMeans(1).fit(series)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_clusters", 0),
        ("n_init", 0),
        ("max_iter", -1),
        ("tol", -1),
        ("gamma", 0),
        ("metric", "euclidean"),
        ("init", "first"),
        ("init", walks(2)),
        ("init", walks(3, dims=1)),
    ],
)
def test_bad_parameters_are_refused_by_name(name, value):
    with pytest.raises(ValueError, match=name):
        DTWKMeans(**{name: value}).fit(walks(10))


def test_other_dimensions_than_the_fitted_ones_are_refused():
    with pytest.raises(ValueError, match="3 dimensions per point, expected 2"):
        DTWKMeans(random_state=0).fit(walks(10)).predict(walks(10, dims=3))


@repeatable
@given(ragged_series(st.integers(0, 2)), st.integers(1, 6), st.booleans())
def test_no_cluster_ends_empty(series, k, start_far_away):
    distinct = {one[np.diff(one, axis=0, prepend=-1).any(axis=1)].tobytes() for one in series}
    k = min(k, len(distinct))
    init = np.full((k, 7, series[0].shape[1]), 99) if start_far_away else "random"
    model = DTWKMeans(k, init=init, random_state=0)
    assert set(model.fit_predict(series)) == set(range(k))
    assert_array_equal(model.predict(series), model.labels_)
    assert np.isfinite(model.transform(series)).all()


def test_centres_too_short_to_separate_the_series_are_refused():
    with pytest.raises(TooFewTrajectories, match="centres of length 1"):
        DTWKMeans(2, init=[[0], [0]]).fit([[0, 1, -1], [0, -1, 1]])


def test_every_form_of_input_gives_the_same_fit():
    values = walks(70, dims=1).astype(np.float32)
    forms = [
        values[:, :, 0],
        np.asfortranarray(values, dtype=float),
        np.pad(values, [(0, 0), (0, 3), (0, 0)], constant_values=np.nan),
        np.ma.masked_array(np.nan_to_num(values), np.isnan(values)),
        unpadded(values),
        np.array(unpadded(values), dtype=object),
        [series.ravel().tolist() for series in unpadded(values)],
    ]
    expected = DTWKMeans(random_state=0).fit(values).cluster_centers_
    for form in forms:
        assert_array_equal(DTWKMeans(random_state=0).fit(form).cluster_centers_, expected)


def test_fits_are_bit_identical_in_threads():
    values = walks(2000)

    def fit(seed):
        model = DTWKMeans(4, random_state=seed).fit(values)
        return model.cluster_centers_.tobytes(), model.labels_.tobytes(), model.inertia_

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fit, range(8))) == [fit(seed) for seed in range(8)]


@either_metric
def test_distances_do_not_depend_on_the_batch(metric):
    values = walks(150)
    model = DTWKMeans(metric=metric, max_iter=0, random_state=0).fit(values)
    alone = np.vstack([model.transform([series]) for series in unpadded(values)])
    assert_array_equal(model.transform(values), alone)


def test_soft_dtw_is_tslearns():
    from tslearn.clustering import TimeSeriesKMeans

    values = walks(12)
    options = {"metric": "softdtw", "max_iter": 2, "random_state": 0}
    ours = DTWKMeans(2, gamma=0.1, **options).fit(values)
    theirs = TimeSeriesKMeans(2, metric_params={"gamma": 0.1}, **options).fit(values)
    assert (ours.inertia_, ours.n_iter_) == (pytest.approx(theirs.inertia_), theirs.n_iter_)
    assert_allclose(pickle.loads(pickle.dumps(ours)).transform(values), theirs.transform(values))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_soft_dtw_refuses_to_leave_a_cluster_empty():
    with pytest.raises(ValueError, match="left a cluster empty"):
        DTWKMeans(2, init=np.zeros((2, 5, 2)), metric="softdtw").fit(walks(6))


def test_dtw_does_not_import_tslearn():
    script = (
        "import sys; from phenotrail import DTWKMeans; DTWKMeans(1).fit([[1]]).predict([[2]]);"
        "sys.exit('tslearn' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_clustering,
        estimator_checks.check_dont_overwrite_parameters,
        estimator_checks.check_estimators_dtypes,
        estimator_checks.check_estimators_overwrite_params,
        estimator_checks.check_estimators_pickle,
        estimator_checks.check_fit_idempotent,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_pipeline_consistency,
        estimator_checks.check_readonly_memmap_input,
        estimator_checks.check_set_params,
    ],
)
def test_scikit_learn_check(check):
    check("DTWKMeans", DTWKMeans(random_state=0))


def test_fitting_changes_no_argument_and_a_clone_is_unfitted():
    values, start = walks(20), walks(3)
    model = DTWKMeans(init=start).fit(values)
    assert is_clusterer(model)
    assert_array_equal(values, walks(20))
    assert_array_equal(clone(model).init, walks(3))
    for method in (clone(model).predict, clone(model).transform):
        with pytest.raises(NotFittedError):
            method(values)
