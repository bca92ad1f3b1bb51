"""How well the encoder and the case classifiers learnt."""

from statistics import fmean

from phenotrail.report import charts, palette
from phenotrail.report.blocks import Section, Table, present
from phenotrail.report.figure import Figure
from phenotrail.report.results import Results
from phenotrail.report.wording import capital, number, plain

_METRICS = {"recall": "Recall", "precision": "Precision", "auroc": "AUROC"}
_METRICS |= {"case_share": "Share of cases"}
_MODELS = {
    "encoder": ("The encoder", "training_loss"),
    "paper_encoder": ("The paper's pretraining", "training_loss"),
    "classifier": ("The five classifiers", "validation_loss"),
}


def section(results: Results) -> Section:
    return Section("models", "The models", present(_scores(results), _training(results)))


def _scores(results: Results) -> Table:
    rows = results.table("results.metrics", "fold, metric")
    lines = [
        [f"Fold {fold}", *(number(own.where(metric=m).first("value"), 3) for m in _METRICS)]
        for fold, own in rows.by("fold").items()
    ]
    known = [[row["value"] for row in rows.where(metric=m).having("value")] for m in _METRICS]
    mean = ["Mean", *(number(fmean(values) if values else None, 3) for values in known)]
    return Table(
        "Telling cases from controls",
        "Each classifier on the sequences of people whom it never saw, without the disease's own "
        "codes. Guessing would have the share of cases as its precision.",
        ["Classifier", *_METRICS.values()],
        [*lines, mean] if lines else [],
        rows.sql,
    )


def _training(results: Results) -> Figure:
    rows = results.table("results.training_history", "model, fold, step")
    panels = []
    for model, (title, loss) in _MODELS.items():
        series = {
            palette.Key(str(fold), palette.INK): [(row["step"], row[loss]) for row in own]
            for fold, own in rows.where(model=model).having(loss).by("fold").items()
        }
        if series:
            x, y = charts.axis("Optimiser steps"), charts.axis(capital(plain(loss)))
            layers = charts.curves(series, size=0, strokeWidth=1.2)
            panels.append(charts.panel(layers, x, y, width=charts.THIRD, height=140, title=title))
    return Figure("training", "Losses during training", "", rows.sql, panels)
