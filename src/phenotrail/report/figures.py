"""The report's figures. The numbers in their docstrings are those in the paper."""

import base64
import io
import math
import textwrap
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy.cluster.hierarchy import leaves_list, linkage

# Paul Tol's and Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#332288", "#882255", "#999933", "#000000"),
)
GREY = "#8a9199"
_STYLE: dict[Any, Any] = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "legend.frameon": False,
    "svg.hashsalt": "phenotrail",  # the same tables give the same bytes
    "text.parse_math": False,  # a dollar sign in a description is only text
}


type Drawings = dict[str, tuple[pl.DataFrame, Callable[[pl.DataFrame], Figure]]]


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def draw_all(tables: dict[str, pl.DataFrame], paper_k: int) -> dict[str, str]:
    markers = tables["markers"]
    themes = sorted(set(markers["theme"].drop_nulls()))
    drawings: Drawings = {
        "training": (tables["history"], _training),
        "conditions": (markers.filter(marker_type="condition"), lambda r: _markers(r, themes)),
        "drugs": (markers.filter(marker_type="drug"), lambda rows: _markers(rows, themes)),
        "paths": (tables["paths"], lambda rows: _paths(rows, tables["points"])),
        "prevalence": (tables["prevalence"], _prevalence),
        "elbow": (tables["elbow"], lambda rows: _elbow(rows, paper_k)),
        "sweep": (tables["sweep"], _sweep),
    }
    return drawn(drawings)


def drawn(drawings: Drawings) -> dict[str, str]:
    """Each figure that has rows, as a data URI."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        return {name: _data_uri(draw(rows)) for name, (rows, draw) in drawings.items() if len(rows)}


def _data_uri(figure: Figure) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def _training(history: pl.DataFrame) -> Figure:
    figure = Figure(figsize=(9, 2.8))
    titles = {
        "encoder": "The encoder",
        "paper_encoder": "The paper's pretraining",
        "classifier": "The five classifiers",
    }
    models = [model for model in titles if model in history["model"]]
    for [axes], model in zip(figure.subplots(1, len(models), squeeze=False).T, models, strict=True):
        loss = "validation_loss" if model == "classifier" else "training_loss"
        for _, rows in history.filter(model=model).group_by("fold", maintain_order=True):
            axes.plot(rows["step"], rows[loss], color=GREY, linewidth=1)
        axes.set(title=titles[model], xlabel="Step", ylabel=loss.replace("_", " ").capitalize())
    return figure


def _markers(markers: pl.DataFrame, themes: list[str]) -> Figure:
    """Figure 5."""
    figure = Figure(figsize=(8, 4.6))
    axes = figure.subplots()
    axes.axhline(0, color="#d0d4d9", linewidth=0.8, zorder=0)
    axes.axvline(0, color="#d0d4d9", linewidth=0.8, zorder=0)
    dots, names = [], []
    for (theme,), rows in markers.group_by("theme", maintain_order=True):
        shade = GREY if theme is None else colour(themes.index(theme))
        dots.append(axes.scatter(rows["r_u1"], rows["r_u2"], s=170, color=shade, edgecolor="white"))
        names.append(textwrap.fill(theme or "No theme", 28))
    for rank, *place in markers.select("rank", "r_u1", "r_u2").rows():
        axes.annotate(rank, tuple(place), ha="center", va="center", color="white", fontsize=7)
    axes.set(xlabel="Correlation with u1", ylabel="Correlation with u2")
    figure.legend(dots, names, loc="outside right center", markerscale=0.7)
    return figure


def _paths(paths: pl.DataFrame, points: pl.DataFrame) -> Figure:
    """Figure 6."""
    figure = Figure(figsize=(8, 5.2))
    axes = figure.subplots()
    axes.scatter(points["u1"], points["u2"], s=4, color="#d0d4d9", linewidths=0, rasterized=True)
    times = np.unique(paths["years_from_index"])
    for (cluster,), rows in paths.group_by("cluster", maintain_order=True):
        sizes = np.linspace(20, 220, len(times))[np.searchsorted(times, rows["years_from_index"])]
        axes.plot(rows["u1"], rows["u2"], color=colour(cluster), label=f"Cluster {cluster}")
        axes.scatter(
            rows["u1"], rows["u2"], s=sizes, color=colour(cluster), edgecolor="white", zorder=3
        )
    axes.set(xlabel="u1", ylabel="u2")
    figure.legend(loc="outside right center")
    return figure


def _prevalence(prevalence: pl.DataFrame) -> Figure:
    """Figure 7."""
    by_theme = prevalence.partition_by("theme", maintain_order=True)
    rows_of_panels = math.ceil(len(by_theme) / 3)
    figure = Figure(figsize=(9, 0.4 + 2.4 * rows_of_panels))
    for place, theme in enumerate(by_theme, start=1):
        axes = figure.add_subplot(rows_of_panels, 3, place)
        for (cluster,), rows in theme.group_by("cluster", maintain_order=True):
            line = (rows["years_from_index"], rows["prevalence"])
            axes.plot(*line, "o-", color=colour(cluster), label=f"Cluster {cluster}", markersize=4)
        title = textwrap.fill(theme["theme"][0], 34, max_lines=2)
        axes.set(title=title, xlabel="Years from index date", ylim=(-0.03, 1.03))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=6)
    return figure


def _elbow(fits: pl.DataFrame, k: int) -> Figure:
    """Figure 10."""
    figure = Figure(figsize=(6.5, 3))
    axes = figure.subplots()
    best = fits.group_by("k", maintain_order=True).agg(pl.col("inertia").min())
    axes.plot(fits["k"], fits["inertia"], ".", color=GREY, alpha=0.4, label="Each seed")
    axes.plot(best["k"], best["inertia"], color="black", linewidth=1, label="Best seed")
    axes.axvline(k, color="black", linestyle=":", label="Chosen")
    axes.set(xlabel="Number of clusters, k", ylabel="Mean squared DTW distance")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    return figure


def _sweep(pairs: pl.DataFrame) -> Figure:
    """Figure 9. The pairs come sorted, so that they fold into a square."""
    size = math.isqrt(len(pairs))
    matrices = {n: pairs[n].to_numpy().reshape(size, size) for n in ("overlap", "jaccard")}
    order = leaves_list(linkage(matrices["jaccard"], "average")) if size > 1 else np.arange(1)
    figure = Figure(figsize=(9, 4.2))
    panels = figure.subplots(1, 2)
    for axes, (name, matrix) in zip(panels, matrices.items(), strict=True):
        image = axes.imshow(matrix[np.ix_(order, order)], cmap="Blues", vmin=0, vmax=1)
        axes.set(title=name.capitalize(), xticks=[], yticks=[])
        axes.set_xlabel(f"{size} clusters, like beside like")
    figure.colorbar(image, ax=panels, shrink=0.8)
    return figure
