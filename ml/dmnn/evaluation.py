"""The DMNN beside the paper's baselines, on repeated splits of 85% to 15%."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.special import logit
from sklearn import ensemble, linear_model, metrics, neighbors, neural_network, tree
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.utils.validation import has_fit_parameter

from phenotrail.ml.dmnn import TEST_SHARE
from phenotrail.ml.dmnn.estimators import DMNNClassifier, DMNNRegressor
from phenotrail.ml.dmnn.frames import as_table
from phenotrail.ml.dmnn.inputs import Inputs
from phenotrail.ml.dmnn.paper import HIDDEN

type Model = DMNNClassifier | DMNNRegressor

DMNN, NETWORK = "DMNN", "plain network"
_BINS = 10
_FEW_ROWS = 200


@dataclass(frozen=True)
class Labelled:
    """Rows whose outcome is known. A binary one is 0 or 1."""

    table: pl.DataFrame
    y: np.ndarray
    weights: np.ndarray
    is_binary: bool

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: np.ndarray) -> Labelled:
        return Labelled(self.table[rows], self.y[rows], self.weights[rows], self.is_binary)

    def sample(self, most: int, seed: int) -> Labelled:
        if len(self) <= most:
            return self
        order = np.random.default_rng(seed).permutation(len(self))
        if not self.is_binary:
            return self[np.sort(order[:most])]
        # A rare class keeps enough rows to be scored, at a weight that undoes the favour.
        sizes = np.bincount(self.y)
        kept = np.maximum(
            np.round(sizes * most / len(self)), np.minimum(sizes, most // 100)
        ).astype(int)
        rows = self[np.sort(np.concatenate([order[self.y[order] == c][: kept[c]] for c in (0, 1)]))]
        return replace(rows, weights=rows.weights * (sizes / kept * kept.sum() / len(self))[rows.y])

    def split(self, seed: int) -> tuple[Labelled, Labelled]:
        training, test = train_test_split(
            np.arange(len(self)),
            test_size=TEST_SHARE,
            random_state=seed,
            stratify=self.y if self.is_binary else None,
        )
        return self[training], self[test]

    def encoder(self) -> Callable[[pl.DataFrame], np.ndarray]:
        """The baselines' inputs: filled, one-hot and scaled by these rows, as in the paper."""
        table = as_table(self.table)
        inputs, is_text = Inputs.learn(table, plain=True), np.array(table.dtypes) == pl.String
        return lambda rows: inputs.of(as_table(rows, is_text))


def baselines(is_binary: bool, rows: int, seed: int) -> dict[str, BaseEstimator]:
    def either(module: object, name: str, **options: object) -> BaseEstimator:
        return getattr(module, name + ("Classifier" if is_binary else "Regressor"))(**options)

    linear = linear_model.LogisticRegression(max_iter=2000) if is_binary else linear_model.Ridge()
    return {
        "logistic regression" if is_binary else "linear regression": linear,
        "decision tree": either(
            tree, "DecisionTree", max_depth=5, min_samples_leaf=20, random_state=seed
        ),
        "nearest neighbours": either(neighbors, "KNeighbors", n_neighbors=int(rows**0.5)),
        "gradient boosting": either(ensemble, "HistGradientBoosting", random_state=seed),
        "random forest": either(
            ensemble,
            "RandomForest",
            n_estimators=300,
            max_features="sqrt" if is_binary else 1 / 3,
            random_state=seed,
            n_jobs=-1,
        ),
        NETWORK: either(
            neural_network,
            "MLP",
            hidden_layer_sizes=HIDDEN,
            activation="logistic",
            learning_rate_init=0.01,
            alpha=(600 if is_binary else 6000) / rows,
            max_iter=int(np.clip(300_000 // rows, 20, 100)),
            random_state=seed,
        ),
    }


def fitted(model: BaseEstimator, x: np.ndarray, rows: Labelled) -> BaseEstimator:
    """A numeric outcome is scaled for the fit; `predicted` undoes that."""
    y = rows.y if rows.is_binary else (rows.y - rows.y.mean()) / (rows.y.std() or 1)
    weights = {"sample_weight": rows.weights} if has_fit_parameter(model, "sample_weight") else {}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(x, y, **weights)


def predicted(model: BaseEstimator, x: np.ndarray, training: Labelled) -> np.ndarray:
    # A forest's threads would add up its trees in any order.
    if "n_jobs" in model.get_params():
        model.n_jobs = None
    if training.is_binary:
        return model.predict_proba(x)[:, 1]
    return training.y.mean() + model.predict(x) * (training.y.std() or 1)


def prediction_of(model: Model, table: pl.DataFrame) -> np.ndarray:
    if isinstance(model, DMNNClassifier):
        return model.predict_proba(table)[:, 1]
    return model.predict(table)


@dataclass(frozen=True)
class Repeat:
    refit: Model
    test: Labelled
    predictions: dict[str, np.ndarray]


def compare(model: Model, training: Labelled, test: Labelled, seed: int) -> Repeat:
    refit = clone(model).set_params(random_state=seed)
    refit.fit(training.table, training.y, row_weights=training.weights)
    predictions, encode = {DMNN: prediction_of(refit, test.table)}, training.encoder()
    x, test_x = encode(training.table), encode(test.table)
    for name, baseline in baselines(training.is_binary, len(training), seed).items():
        predictions[name] = predicted(fitted(baseline, x, training), test_x, training)
    return Repeat(refit, test, predictions)


def scores(test: Labelled, prediction: np.ndarray) -> dict[str, float]:
    y, weights = test.y, {"sample_weight": test.weights}
    if not test.is_binary:
        return {
            "r2": metrics.r2_score(y, prediction, **weights),
            "rmse": metrics.root_mean_squared_error(y, prediction, **weights),
            "mae": metrics.mean_absolute_error(y, prediction, **weights),
        }
    log_odds = logit(prediction.clip(1e-4, 1 - 1e-4))[:, None]
    recalibration = linear_model.LogisticRegression(alpha=1e-3).fit(log_odds, y, **weights)
    return {
        "auroc": metrics.roc_auc_score(y, prediction, **weights),
        "auprc": metrics.average_precision_score(y, prediction, **weights),
        "brier": metrics.brier_score_loss(y, prediction, **weights),
        "calibration_slope": recalibration.coef_[0, 0],
    }


def metric_rows(found: list[Repeat]) -> pl.DataFrame:
    return pl.DataFrame(
        {"model": model, "repeat": number, "metric": metric, "value": float(value)}
        for number, repeat in enumerate(found)
        for model, prediction in repeat.predictions.items()
        for metric, value in scores(repeat.test, prediction).items()
    )


def calibration_rows(found: list[Repeat]) -> pl.DataFrame:
    """The test rows of all repeats, in equal groups by each model's prediction."""
    rows = pl.concat(
        pl.DataFrame(
            {"predicted": p.astype(float), "observed": r.test.y, "weight": r.test.weights}
        ).with_columns(model=pl.lit(model))
        for r in found
        for model, p in r.predictions.items()
    )
    bins = _BINS if sum(len(repeat.test) for repeat in found) >= _FEW_ROWS else _BINS // 2
    place = (pl.col("predicted").rank("min") - 1) * bins // pl.len()
    means = (pl.col("predicted", "observed") * pl.col("weight")).sum() / pl.col("weight").sum()
    return (
        rows.group_by("model", bin=place.over("model"))
        .agg(means, n_rows=pl.len())
        .sort("model", "bin")
    )
