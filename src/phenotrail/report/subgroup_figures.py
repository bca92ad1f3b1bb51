"""The outcome subgroups' figures. The numbers in their docstrings are those in the DMNN paper."""

import math
import textwrap
from collections.abc import Iterator

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from phenotrail.report.figures import GREY, colour, drawn

_MOST_PANELS = 9


def draw_all(tables: dict[str, pl.DataFrame], most_factors: int) -> dict[str, str]:
    factors = tables["risk_factors"].filter(pl.col("rank") <= most_factors)
    named = factors.with_columns(panel=pl.format("Subgroup {}", "subgroup"))
    score = pl.format("{} (score {})", "stratum", pl.col("score").round(2))
    strata = (
        tables["strata"]
        .drop_nulls("feature")
        .with_columns(panel=score.fill_null(pl.col("stratum")), subgroup=None)
    )
    numeric = (
        tables["feature_statistics"].filter(pl.col("outcome_group") != "all").drop_nulls("median")
    )
    return drawn(
        {
            "factors": (named, _factors),
            "strata": (strata, _factors),
            "dependence": (tables["partial_dependence"], _dependence),
            "calibration": (tables["calibration"], _calibration),
            "tsne": (tables["tsne"], _tsne),
            "boxes": (
                numeric.filter((pl.col("p75") > pl.col("p25")).all().over("feature")),
                _boxes,
            ),
        }
    )


def _panels(
    figure: Figure,
    rows: pl.DataFrame,
    by: str,
    across: int,
    height: float,
    most: int = _MOST_PANELS,
) -> Iterator[tuple[Axes, pl.DataFrame]]:
    parts = rows.partition_by(by, maintain_order=True)[:most]
    across = min(across, len(parts))
    down = math.ceil(len(parts) / across)
    figure.set_size_inches(9, 0.4 + height * down)
    for place, part in enumerate(parts, start=1):
        axes = figure.add_subplot(down, across, place)
        axes.set_title(textwrap.fill(part[by][0], 110 // across, max_lines=2))
        yield axes, part


def _factors(factors: pl.DataFrame) -> Figure:
    """Figures 1 and 6."""
    figure = Figure()
    for axes, rows in _panels(figure, factors, "panel", 2, 2.5, most=40):
        marks = {"raises": " (+)", "lowers": " (-)", None: ""}
        labels = [
            _short(name) + marks[way] for name, way in rows.select("feature", "direction").rows()
        ]
        shade = GREY if rows["subgroup"][0] is None else colour(rows["subgroup"][0])
        axes.barh(range(len(rows)), rows["importance"], color=shade, tick_label=labels)
        axes.invert_yaxis()
        axes.set_xlabel("Share of importance")
    return figure


def _dependence(curves: pl.DataFrame) -> Figure:
    """Figure 7."""
    figure, lines = Figure(), {}
    for axes, feature in _panels(figure, curves, "feature", 3, 2.3):
        is_text = feature["level"].count() > 0
        for (subgroup,), rows in feature.group_by("subgroup", maintain_order=True):
            x = [_short(level, 14) for level in rows["level"]] if is_text else rows["value"]
            style = "o" if is_text else ".-"
            [lines[f"Subgroup {subgroup}"]] = axes.plot(
                x, rows["prediction"], style, color=colour(subgroup)
            )
        axes.tick_params(axis="x", labelrotation=45 * is_text)
    figure.supylabel("Mean prediction", fontsize=9)
    figure.legend(lines.values(), lines.keys(), loc="outside upper center", ncols=6)
    return figure


def _calibration(bins: pl.DataFrame) -> Figure:
    figure = Figure(figsize=(7, 3.8))
    axes = figure.subplots()
    axes.axline((bins["observed"][0],) * 2, slope=1, color=GREY, linestyle=":")
    for place, ((model,), rows) in enumerate(bins.group_by("model", maintain_order=True)):
        style = (
            {"color": "black", "zorder": 3}
            if model == "DMNN"
            else {"color": colour(place), "linewidth": 0.8}
        )
        axes.plot(rows["predicted"], rows["observed"], ".-", label=model, **style)  # type: ignore[arg-type]
    axes.set(xlabel="Predicted", ylabel="Observed")
    figure.legend(loc="outside right center")
    return figure


def _tsne(points: pl.DataFrame) -> Figure:
    """Figure 5."""
    figure = Figure(figsize=(9, 5.6))
    panels = figure.subplots(2, 3)
    for (above, below), ((space,), rows) in zip(
        panels.T, points.group_by("space", maintain_order=True), strict=True
    ):
        shades = [colour(subgroup) for subgroup in rows["subgroup"]]
        above.scatter(rows["t1"], rows["t2"], s=7, c=shades, linewidths=0, rasterized=True)
        below.scatter(
            rows["t1"],
            rows["t2"],
            s=7,
            c=rows["outcome"],
            cmap="cividis_r",
            linewidths=0,
            rasterized=True,
        )
        above.set(title=f"{space[0].upper()}{space[1:]} features", xticks=[], yticks=[])
        below.set(xticks=[], yticks=[])
    panels[0, 0].set_ylabel("By subgroup")
    panels[1, 0].set_ylabel("By outcome: darker is higher")
    return figure


def _boxes(statistics: pl.DataFrame) -> Figure:
    """Figure 4."""
    figure, gap = Figure(), pl.col("difference").abs().max().over("feature")
    parts = {"whislo": "p5", "q1": "p25", "med": "median", "q3": "p75", "whishi": "p95"}
    for axes, rows in _panels(
        figure,
        statistics.sort(gap, descending=True, maintain_order=True),
        "feature",
        4,
        2.1,
        most=8,
    ):
        boxes = rows.select(**parts, label="outcome_group").to_dicts()
        axes.bxp(boxes, showfliers=False, widths=0.6, medianprops={"color": "black"})
    return figure


def _short(text: str, width: int = 38) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"
