"""The default DMNN against planted subgroups, on clinical tables, and on large ones.

It needs CatBoost: pip install catboost.
"""

import argparse
import resource
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from catboost import CatBoostClassifier, CatBoostRegressor
from planted_tables import FACTORS_EACH, planted
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from tasks import tasks

from phenotrail import DMNNClassifier, DMNNRegressor
from phenotrail.ml.dmnn import evaluation
from phenotrail.ml.dmnn.frames import as_table
from phenotrail.ml.dmnn.inputs import Inputs
from phenotrail.ml.dmnn.students import Student

QUIET = {"verbose": False, "allow_writing_files": False}
# Seeds below these were used in development.
SEEDS = range(100, 110)
NEAR_THE_TOP = FACTORS_EACH + 1


def simulated() -> pl.DataFrame:
    rows = [row for k in (1, 2, 3, 4) for seed in SEEDS for row in _simulated(k, seed)]
    table = pl.DataFrame(rows, infer_schema_length=None).group_by(
        "k", "recipe", maintain_order=True
    )
    means = pl.col("ari", "ceiling", "factors", "auroc", "catboost").mean()
    return table.agg(
        means, runs=pl.len(), right_k=pl.col("right_k").sum(), lowest_ari=pl.col("ari").min()
    )


def _simulated(k: int, seed: int) -> Iterator[dict]:
    data = planted(seed, k)
    cut = int(len(data.y) * (1 - evaluation.TEST_SHARE))
    x, y, test_x, test_y = data.x[:cut], data.y[:cut], data.x[cut:], data.y[cut:]
    rival = CatBoostClassifier(**QUIET).fit(x, y).predict_proba(test_x)[:, 1] if k == 3 else None
    for recipe in ("default", "paper") if k == 3 else ("default",):
        model = DMNNClassifier(recipe=recipe).fit(x, y)
        labels, risk = model.predict_subgroup(data.x), model.predict_proba(data.x)[:, 1]
        found = []
        for subgroup, factors in enumerate(data.factors):
            own = labels == np.bincount(labels[data.subgroup == subgroup]).argmax()
            ranked = Student.fit(as_table(data.x[own]), risk[own], 0).risk_factors()["feature"]
            found += [str(factor) in ranked[:NEAR_THE_TOP] for factor in factors]
        yield {
            "k": k,
            "recipe": recipe,
            "right_k": model.n_subgroups_ == k,
            "ari": adjusted_rand_score(data.subgroup, labels),
            "ceiling": adjusted_rand_score(data.subgroup, data.best_guess),
            "factors": np.mean(found),
            "auroc": roc_auc_score(test_y, risk[cut:]),
            "catboost": None if rival is None else roc_auc_score(test_y, rival),
        }


def tables(folder: Path, most_rows: int | None) -> pl.DataFrame:
    """With `most_rows`, each repeat trains on that many, and is tested on the usual rows."""
    rows = []
    for task, x, y, is_binary in tasks(folder):
        whole = evaluation.Labelled(as_table(x), y.to_numpy(), np.ones(len(y)), is_binary)
        for seed in range(5):
            training, test = whole.split(seed)
            training = training.sample(most_rows or len(training), seed)
            repeat = evaluation.compare(
                (DMNNClassifier if is_binary else DMNNRegressor)(), training, test, seed
            )
            # CatBoost gets the DMNN's own inputs, which also mark the gaps.
            inputs = Inputs.learn(training.table)
            rival = (CatBoostClassifier if is_binary else CatBoostRegressor)(
                random_seed=seed, **QUIET
            )
            rival.fit(inputs.of(training.table), training.y)
            test_x = inputs.of(test.table)
            theirs = rival.predict_proba(test_x)[:, 1] if is_binary else rival.predict(test_x)
            for model, prediction in (repeat.predictions | {"CatBoost": theirs}).items():
                score = evaluation.scores(test, prediction)["auroc" if is_binary else "r2"]
                name = "linear" if model.endswith("regression") else model
                rows.append(
                    {"task": task if is_binary else f"{task} (R2)", "model": name, "score": score}
                )
    wide = pl.DataFrame(rows).pivot("model", index="task", aggregate_function="mean")
    mean = (
        wide.filter(~pl.col("task").str.ends_with("(R2)"))
        .mean()
        .with_columns(task=pl.lit("mean AUROC"))
    )
    lead = pl.col(evaluation.DMNN) - pl.max_horizontal(pl.exclude("task", evaluation.DMNN))
    return pl.concat([wide, mean]).with_columns(lead=lead)


def memory() -> pl.DataFrame:
    """The process's peak, which includes making the table."""
    rows = []
    for size in (10_000, 250_000, 500_000, 1_000_000):
        data, start = planted(SEEDS[0], rows=size, columns=50), time.perf_counter()
        DMNNClassifier().fit(data.x, data.y)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        rows.append({"rows": size, "seconds": time.perf_counter() - start, "GiB": peak})
    return pl.DataFrame(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["simulated", "tables", "memory"])
    parser.add_argument("--folder", type=Path, help="for tables: the folder with tasks.json")
    parser.add_argument("--rows", type=int, help="for tables: train on only this many")
    options = parser.parse_args()
    parts = {"simulated": simulated, "memory": memory}
    found = (
        tables(options.folder, options.rows) if options.part == "tables" else parts[options.part]()
    )
    with pl.Config(
        tbl_formatting="MARKDOWN", tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, float_precision=3
    ):
        print(found)


if __name__ == "__main__":
    main()
