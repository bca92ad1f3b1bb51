"""The DMNN, choice of K included, against CatBoost and a random forest on every core."""

from functools import partial

from catboost import CatBoostClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from subgroups.planted_tables import planted
from timing import Result, alternate, compared, require

from phenotrail import DMNNClassifier

AUROC_TOLERANCE = 0.01


def run(seed: int, scale: float) -> Result:
    """The peer is the faster of the two, neither of which finds subgroups."""
    rows = round(scale * 10_000)
    data = planted(seed, rows=2 * rows, columns=50)
    models = {
        "ours": DMNNClassifier(),
        "CatBoost": CatBoostClassifier(verbose=False, allow_writing_files=False),
        "random forest": RandomForestClassifier(n_jobs=-1),
    }
    fits = {name: partial(m.fit, data.x[:rows], data.y[:rows]) for name, m in models.items()}
    seconds, _ = alternate(fits, rounds=3)
    auroc = {
        name: roc_auc_score(data.y[rows:], model.predict_proba(data.x[rows:])[:, 1])
        for name, model in models.items()
    }
    require(auroc["ours"] >= max(auroc.values()) - AUROC_TOLERANCE, f"test AUROC {auroc}")
    best = min(("CatBoost", "random forest"), key=seconds.__getitem__)
    return compared(seconds["ours"], seconds[best], fastest_peer=best, seconds=seconds, auroc=auroc)
