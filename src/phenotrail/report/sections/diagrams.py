"""The papers' schematic figures, drawn with the run's own settings."""

from itertools import pairwise

from phenotrail.report import charts, palette
from phenotrail.report.figure import Figure
from phenotrail.report.results import Results, Row
from phenotrail.report.wording import counted


def encoder_phrase(settings: Row) -> str:
    size = settings["encoder"]
    return (
        f"A BERT encoder ({counted(size['layers'], 'layer')}, {counted(size['heads'], 'head')}, "
        f"{size['hidden_size']} dimensions)"
    )


def umap_phrase(rules: Row) -> str:
    return f"UMAP ({rules['n_neighbors']} neighbours, minimum distance {rules['min_dist']:g})"


def _settings_sql(results: Results) -> str:
    return results.sql(
        "select settings from results.runs\nwhere study = $name\norder by published_at desc limit 1"
    )


def design(results: Results) -> Figure:
    rules = results.rules
    edges, points, landmark = rules["windows"], rules["time_points"], rules["landmark_years"]
    start, end = min(edges[0], points[0]), max(edges[-1], points[-1], landmark + 1)
    snapshots = ({"x": a, "x2": b, "y": 16, "y2": 32} for a, b in pairwise(edges))
    labels = ((0, "Snapshots of the history"), (44, "Time points"), (84, "Outcomes count"))
    layers = [
        charts.guide("x", 0),
        charts.layer("rect", snapshots, color=palette.PALE, stroke="white", strokeWidth=2),
        charts.layer("point", ({"x": x, "y": 66} for x in points), color=palette.INK, size=50),
        charts.layer("rect", [{"x": landmark, "x2": end, "y": 100, "y2": 110}], color=palette.GREY),
        charts.layer(
            "text",
            ({"x": start, "y": y, "text": text} for y, text in labels),
            align="left",
            baseline="top",
        ),
    ]
    x = charts.ticked_axis([*edges, *points, landmark, 0])
    return Figure(
        "design",
        "The study's timeline",
        f"A snapshot over {results.run['settings']['text']['max_tokens']} tokens is split into "
        "several sequences. Only the time under observation is used.",
        _settings_sql(results),
        [charts.panel(layers, x, charts.hidden(120, 0), width=charts.WIDE, height=120)],
        paper="trajectory paper's Figures 1 and 8",
    )


def pipeline(results: Results) -> Figure:
    rules, encoder = results.rules, encoder_phrase(results.run["settings"])
    if rules["recipe"] == "paper":
        middle = [
            f"{encoder}, fine-tuned in five folds to tell cases from controls",
            f"{umap_phrase(rules)} gives the map, with which markers are correlated",
            "Paths on the map are clustered by k-means under dynamic time warping",
        ]
    else:
        middle = [
            f"{encoder} embeds each condition",
            f"The directions in which cases vary more than controls. "
            f"{umap_phrase(rules)} of them gives the map, with which markers are correlated",
            "Dynamic time warping starts a mixture model of each theme's episodes",
        ]
    steps = ["Snapshots of each history, as text", *middle, "Tests for gaps give the verdict"]
    return Figure(
        "pipeline",
        "From records to clusters",
        "",
        _settings_sql(results),
        [charts.boxes([(step, []) for step in steps])],
        paper="trajectory paper's Figures 2 to 4",
    )


def network(results: Results) -> Figure | None:
    summary = results.table("subgroups.summary")
    if not (k := summary.first("k")):
        return None
    is_paper = summary.first("recipe") == "paper"
    steps = [
        "Each row's features",
        *["An embedding network, pretrained as a denoising autoencoder"] * is_paper,
        f"A gate shares the row among {counted(k, 'subgroup')}, without seeing its outcome",
        "Each subgroup's own predictor",
        "Their predictions, weighted by the gate"
        + ("" if is_paper else ", and blended with an additive model and other starts"),
    ]
    return Figure(
        "network",
        "The deep mixture network",
        "",
        summary.sql,
        [charts.boxes([(step, []) for step in steps])],
        paper="DMNN paper's Figures 2 and 3",
    )
