"""The DMNN estimators, and the parts that explain them."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from planted_tables import planted
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from phenotrail import DMNNClassifier, DMNNRegressor
from phenotrail.ml.dmnn import experts, paper, profiles
from phenotrail.ml.dmnn.evaluation import Labelled
from phenotrail.ml.dmnn.frames import as_table
from phenotrail.ml.dmnn.horizon import usual_horizon, within
from phenotrail.ml.dmnn.inputs import Inputs
from phenotrail.ml.dmnn.students import Student

no_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


@parametrize_with_checks([DMNNClassifier(), DMNNRegressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=no_gpu)])
@pytest.mark.parametrize("k", [1, 2, 3])
def test_planted_subgroups_are_found(k, device):
    data = planted(20, k, rows=4000)
    model = DMNNClassifier(device=device).fit(data.x[:3000], data.y[:3000])
    labels, y = model.predict_subgroup(data.x), data.y[3000:]
    assert model.n_subgroups_ == k
    assert adjusted_rand_score(data.subgroup, labels) > 0.85
    assert (np.diff(np.bincount(labels[:3000])) <= 0).all()
    ours = roc_auc_score(y, model.predict_proba(data.x[3000:])[:, 1])
    assert ours > roc_auc_score(y, data.risk[3000:]) - 0.02


def test_a_numeric_outcome_has_subgroups_only_where_slopes_differ():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 6))
    noise = 100 + rng.normal(size=2000)
    curved = DMNNRegressor().fit(x, noise + x[:, 0] ** 2 + 2 * np.abs(x[:, 1]) + x[:, 2])
    switched = DMNNRegressor().fit(x, y := noise + 2 * np.where(x[:, 0] > 0, x[:, 1], x[:, 2]))
    assert (curved.n_subgroups_, switched.n_subgroups_) == (1, 2)
    assert adjusted_rand_score(x[:, 0] > 0, switched.predict_subgroup(x)) > 0.85
    assert switched.score(x, y) > 0.75


@pytest.mark.parametrize("estimator", [DMNNClassifier, DMNNRegressor])
def test_the_papers_network_learns_and_is_saved(estimator, tmp_path):
    data = planted(0, 1, rows=1200)
    model = estimator(2, recipe="paper").fit(data.x, data.y)
    model.save(tmp_path)
    again = estimator.load(tmp_path)
    risk = (
        again.predict_proba(data.x)[:, 1] if estimator is DMNNClassifier else again.predict(data.x)
    )
    assert np.array_equal(again.predict(data.x), model.predict(data.x))
    assert model.embed(data.x).shape == (1200, 20)
    assert roc_auc_score(data.y, risk) > 0.8


def test_the_papers_loss_weights_each_predictors_own_loss():
    shares, scores = torch.tensor([[0.25, 0.75]]), torch.tensor([[0.0, np.log(3)]]).float()
    zero = torch.zeros(1)
    assert paper.gate_weighted_loss(shares, scores, zero, True) == pytest.approx(
        0.25 * np.log(2) + 0.75 * np.log(4)
    )
    assert paper.gate_weighted_loss(shares, scores, zero, False) == pytest.approx(
        0.75 * np.log(3) ** 2
    )


def test_the_written_gradient_points_as_autograds_does():
    generator = torch.Generator().manual_seed(0)
    x = torch.randn(300, 5, generator=generator)
    rows = experts.Rows(x, (x[:, 1] > 0).float(), torch.rand(300, generator=generator), True)
    start = torch.randn(2, 3, 4, 5, generator=generator).requires_grad_()
    experts.penalised_losses(start, rows, 1).sum().backward()
    moved = experts.train(start.detach(), rows, 1, 300, 0.01, generator, 1) - start
    assert torch.equal(moved.sign(), -start.grad.sign())


@pytest.fixture(scope="module")
def untidy():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": np.where(rng.random(400) < 0.1, np.nan, rng.normal(60, 9, 400)),
            "ward": pd.Categorical(rng.choice(["north", "south", None], 400)),
            "smoker": rng.random(400) < 0.3,
            "constant": 1,
            "empty": None,
            "note": [f"note {number}" for number in range(400)],
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 99, 400), "D"),
        }
    )
    y = np.where((frame["ward"] == "north") ^ (rng.random(400) < 0.1), "ill", "well")
    return frame, y, DMNNClassifier().fit(frame, y)


def test_frames_are_taken_as_they_come_and_models_are_saved_without_pickle(untidy, tmp_path):
    frame, y, model = untidy
    risk = model.predict_proba(frame)
    assert model.score(frame, y) > 0.85
    assert np.array_equal(DMNNClassifier().fit(pl.from_pandas(frame), y).predict_proba(frame), risk)
    model.save(tmp_path)
    assert {path.suffix for path in tmp_path.rglob("*.*")} == {".json", ".safetensors"}
    assert np.array_equal(DMNNClassifier.load(tmp_path).predict_proba(frame), risk)
    assert set(DMNNClassifier.load(tmp_path).predict(frame.assign(ward="east"))) == {"well"}
    with pytest.raises(ValueError, match="holds a DMNNClassifier"):
        DMNNRegressor.load(tmp_path)
    with pytest.raises(ValueError, match="'age' held numbers"):
        model.predict(frame.assign(age="old"))
    with pytest.raises(ValueError, match="only one class"):
        DMNNClassifier().fit(frame, ["ill"] * 400)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 399), min_size=1, max_size=20))
def test_a_row_is_predicted_alike_in_any_batch(untidy, chosen):
    frame, _, model = untidy
    assert model.predict_proba(frame.iloc[chosen]) == pytest.approx(
        model.predict_proba(frame)[chosen], abs=1e-12
    )


def test_pandas_objects_keep_their_meaning():
    frame = pd.DataFrame(
        {
            "a": [Decimal("1.5"), None],
            "b": [True, None],
            "c": [date(1970, 1, 3), None],
            "d": [2.5, pd.NA],
        }
    )
    assert as_table(frame).rows() == [(1.5, 1, 2, 2.5), (None,) * 4]


def test_a_sample_keeps_a_rare_class_and_its_share():
    y = (np.arange(6000) < 10).astype(int)
    sample = Labelled(pl.DataFrame({"x": y}), y, np.ones(6000), is_binary=True).sample(2000, 0)
    assert sample.y.sum() == 10
    assert np.average(sample.y, weights=sample.weights) == pytest.approx(10 / 6000)


def test_the_papers_inputs_are_filled_and_scaled_from_the_training_rows():
    training = pl.DataFrame({"a": [1.0, 3.0] * 10, "b": ["x"] * 12 + ["y"] * 7 + [None]})
    new = pl.DataFrame({"a": [None, 5.0], "b": [None, "x"]})
    matrix = Inputs.learn(training, plain=True).of(new)
    assert matrix[:, 0] == pytest.approx([0, 3])
    assert matrix[0, 1:].tolist() == matrix[1, 1:].tolist()


def test_a_student_finds_what_drives_its_teacher_and_which_way():
    x = np.random.default_rng(0).normal(size=(2000, 4))
    student = Student.fit(as_table(x), 2 * x[:, 3] - x[:, 1] + 0.5 * x[:, 0] ** 2, 0)
    factors = student.risk_factors()
    assert factors.select("feature", "direction").rows()[:3] == [
        ("3", "raises"),
        ("1", "lowers"),
        ("0", None),
    ]
    assert factors["importance"][0] == pytest.approx(4 / 5.5, abs=0.06)
    assert student.fidelity > 0.95
    curve = pl.DataFrame(student.partial_dependence("3"))
    assert np.polyfit(curve["value"], curve["prediction"], 1)[0] == pytest.approx(2, abs=0.1)


def test_a_rule_is_the_planted_one():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"age": rng.integers(20, 81, 2000), "sex": rng.choice(["f", "m"], 2000)})
    labels = ((table["age"] > 50) & (table["sex"] == "f")).to_numpy().astype(int)
    rule = profiles.rules(table, labels, 2, 0)[1]
    assert "age > 50" in rule.rule
    assert "sex is f" in rule.rule or "sex is not m" in rule.rule
    assert rule.rule_accuracy == 1


def test_weights_undo_censoring():
    rng = np.random.default_rng(0)
    event, leaving = rng.exponential(10, 20_000), rng.uniform(0, 8, 20_000)
    has_event, weights = within(
        np.minimum(event, leaving), np.where(event < leaving, "event", "censored"), 5
    )
    assert has_event[weights > 0].mean() > 0.5
    assert np.average(has_event, weights=weights) == pytest.approx(1 - np.exp(-0.5), abs=0.01)


def test_the_usual_horizon_is_as_far_as_half_are_followed():
    end = np.linspace(0.1, 7, 100)
    assert usual_horizon(end, np.full(100, "censored")) == 3
    assert usual_horizon(end, np.full(100, "event")) == 10


def test_tied_times_give_kaplan_meiers_risk():
    end, status = np.repeat([1.0, 1, 9], [50, 25, 25]), np.repeat(["event", "censored"], 50)
    has_event, weights = within(end, status, 5)
    assert np.average(has_event, weights=weights) == pytest.approx(0.5)
