import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from phenotrail.ml.clustering import elbow, nearest, partitions
from phenotrail.ml.embedding_map import Neighbourhood
from phenotrail.ml.trajectories import interpolate, observed_only


def test_interpolation_worked_by_hand():
    person = np.array([7, 7, 7, 3, 3, 3])
    years = np.array([10.0, -4, 0, 1, 1, 2])
    places = np.array([[20.0, 1], [0, 1], [10, 1], [0, 0], [0, 0], [0, 0]])
    people, paths = interpolate(person, years, places, [-5, -2, 5, 15], min_snapshots=3)
    assert people.tolist() == [7]
    assert paths.tolist() == [[[0, 1], [5, 1], [15, 1], [20, 1]]]


def test_unobserved_points_are_dropped_in_order():
    kept = observed_only(np.arange(4.0).reshape(1, 4, 1), np.array([[False, True, False, True]]))
    np.testing.assert_array_equal(kept.ravel(), [1, 3, np.nan, np.nan])


@pytest.mark.parametrize("metric", ["dtw", "softdtw"])
def test_the_elbow_finds_planted_courses(metric):
    truth = np.repeat([0, 1, 2], [15, 10, 5])
    courses = np.linspace(0, 1, 5)[:, None] * np.array([[9, 0], [0, 9], [-9, -9]])[:, None]
    paths = courses[truth] + np.random.default_rng(0).normal(0, 0.3, (30, 5, 2))
    paths[::4, 4:] = np.nan
    found = partitions(paths, range(1, 7), seeds=2, seed=0, metric=metric)
    assert elbow({k: partition.inertias.min() for k, partition in found.items()}) == 3
    assert found[3].labels.tolist() == truth.tolist()
    labels, margin = nearest(paths, found[3].centres, metric)
    assert np.array_equal(labels, found[3].labels)
    assert ((margin > 0.3) & (margin <= 1)).all()


def test_identical_trajectories_allow_only_one_cluster():
    assert list(partitions(np.ones((6, 5, 2)), [1, 2, 3, 4], 3, 0, "dtw")) == [1]


def test_the_map_keeps_groups_apart_and_places_others_by_themselves():
    rng = np.random.default_rng(0)
    truth = np.arange(150) % 3
    embeddings = (np.eye(8)[truth] + rng.normal(0, 0.05, (150, 8))).astype(np.float32)
    embeddings[3] = embeddings[0]
    neighbourhood = Neighbourhood(embeddings, 15)
    places = neighbourhood.map(15, 0.1, seed=0)
    assert adjusted_rand_score(truth, KMeans(3, random_state=0).fit_predict(places)) == 1
    assert places[3].tolist() == places[0].tolist()
    placed = neighbourhood.place(embeddings[:20], places)
    assert placed == pytest.approx(places[:20], abs=0.01)
    assert neighbourhood.place(embeddings[5:6], places) == pytest.approx(placed[5:6], abs=1e-4)
