"""Columns that would mislead a model: ids, and those that give the outcome away."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.stats import rankdata
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.tree import DecisionTreeRegressor

from phenotrail.ml.dmnn.evaluation import Labelled
from phenotrail.ml.dmnn.frames import as_table

_LEAK_AUROC, _LEAK_R2 = 0.97, 0.95
_SUSPECT_AUROC, _SUSPECT_R2 = 0.9, 0.75
_MOST_ROWS = 20_000
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(e?id|patid|randid|mrn|nbr|row_?names?)$|^(index|subject|patient)$|^unnamed"
    r"|^__index|(nhs|patient|record|subject|case|study).?(number|no)$)|[a-z]I[Dd]$"
)
_MIN_TELLING_ROWS = 20
_TIME_NAME = re.compile(r"follow.?up|fu.?time|surv|time.?to|^time$|^days$", re.IGNORECASE)


def flags(rows: Labelled, seed: int) -> pl.DataFrame:
    """A row for each doubtful column, which says whether to leave it out."""
    schema = {
        "feature": pl.String,
        "flag": pl.String,
        "is_left_out": pl.Boolean,
        "reason": pl.String,
    }
    sample = rows.sample(_MOST_ROWS, seed)
    found = [
        (name, *flag)
        for name, values in zip(sample.table.columns, as_table(sample.table), strict=True)
        if (flag := next(_flags(name, values, sample, len(rows)), None))
    ]
    return pl.DataFrame(found, schema, orient="row")


def _flags(
    name: str, values: pl.Series, rows: Labelled, total: int
) -> Iterator[tuple[str, bool, str]]:
    is_date = rows.table.schema[name].is_temporal()
    known = values.drop_nulls()
    if values.n_unique() == 1:
        yield "constant", True, "It is empty." if known.is_empty() else "It has one value."
    is_text = values.dtype == pl.String
    is_unique = len(known) >= 20 and known.n_unique() > 0.95 * len(known)
    if is_unique and is_text:
        yield "id", True, "Nearly every row has a text of its own."
    if is_unique and not is_date and not is_text and (known == known.round()).all():
        is_counter = np.ptp(known.to_numpy()) < 1.2 * total or (known.diff().drop_nulls() > 0).all()
        if is_counter or _ID_NAME.search(name):
            yield "id", True, "Nearly every row has a whole number of its own."
    if _ID_NAME.search(name) and known.n_unique() > 0.1 * len(known) > 2:
        yield "id", True, "It is named like an id. If ids repeat, test scores are too high."

    filled = rows.y[values.is_not_null().to_numpy()]
    rarest = min(rows.y.mean(), 1 - rows.y.mean())
    if (
        rows.is_binary
        and len(filled) >= _MIN_TELLING_ROWS
        and (filled == (rows.y.mean() == rarest)).all()
    ):
        yield "leak", True, "It is filled only for the rarer class of the outcome."

    score = _score_alone(values, rows)
    said = f"Alone, it predicts the outcome with {'AUROC' if rows.is_binary else 'R2'} {score:.2f}."
    if score >= (_LEAK_AUROC if rows.is_binary else _LEAK_R2):
        yield "leak", True, said
    if score >= (_SUSPECT_AUROC if rows.is_binary else _SUSPECT_R2):
        yield "possible leak", False, said
    if rows.is_binary and score >= 0.7 and _TIME_NAME.search(name):
        yield "possible leak", False, f"It is named like a follow-up time. {said}"


def _score_alone(values: pl.Series, rows: Labelled) -> float:
    """By a small tree, on rows that it did not see. Being missing counts as a value."""
    if values.dtype == pl.String:
        values = values.rank("dense")
    x = values.to_numpy().astype(np.float64)[:, None]
    tree = DecisionTreeRegressor(max_leaf_nodes=32, min_samples_leaf=3, random_state=0)
    y = rows.y if rows.is_binary else rankdata(rows.y)  # or a long tail would decide
    guess = cross_val_predict(tree, x, y, cv=KFold(3, shuffle=True, random_state=0))
    return float((roc_auc_score if rows.is_binary else r2_score)(y, guess))
