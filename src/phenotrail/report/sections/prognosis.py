"""Outcomes after the landmark."""

import math
from collections.abc import Sequence

from phenotrail.report import charts, individuals, palette
from phenotrail.report.blocks import Section, Table, keyed, present
from phenotrail.report.figure import Figure
from phenotrail.report.results import Results, Row, Rows
from phenotrail.report.wording import (
    capital,
    count,
    interval,
    listed,
    number,
    p_value,
    percent,
    plain,
    span,
    years,
)

FEWEST_AT_RISK = 10
CURVES_EXPLAINED = (
    "Bands are 95% intervals. Death competes with any other outcome. A curve ends once fewer than "
    f"{FEWEST_AT_RISK} remain at risk, and late entry can make that number rise."
)
_MOST_TICKS = 6
_PLOT_HEIGHT = 220
_DEATH_FIRST = "outcome != 'death', outcome"
_SEVERITY = palette.Key("Severity", palette.INK, "diamond")


def section(results: Results) -> Section:
    blocks = present(
        outcome_curves(results),
        _forest(results),
        _hazard_table(results),
        _concordance(results),
        _severity(results),
        _foretelling(results),
    )
    lead = (
        f"Each case is judged from their records up to {landmark(results)}, and only later "
        "outcomes count. The groups are of those still observed then, as they were assigned then."
    )
    return Section("outcomes", "Who does worse", blocks, lead)


def landmark(results: Results) -> str:
    after = results.rules.get("landmark_years")
    return "the landmark" if after is None else f"the landmark, {span(after)} after the index date"


def survival(results: Results) -> Rows:
    return results.table("results.survival", f"{_DEATH_FIRST}, cluster, years_from_landmark")


def hazard_ratios(results: Results) -> Rows:
    return results.table("results.hazard_ratios", f"{_DEATH_FIRST}, cluster nulls last")


def concordance(results: Results) -> Rows:
    return results.table("results.concordance", f"{_DEATH_FIRST}, model")


def followed(curve: Rows) -> Rows:
    """A curve up to its last time with enough at risk. A withheld number may be enough."""
    known = curve.having("cumulative_incidence")
    while known and (at_risk := known[-1]["people_at_risk"]) is not None:
        if at_risk >= FEWEST_AT_RISK:
            break
        known.pop()
    return known


def outcome_curves(results: Results) -> Figure:
    rows = survival(results)
    clusters = sorted(rows.distinct("cluster"))
    width = charts.WIDE if len(rows.distinct("outcome")) == 1 else charts.HALF - 50
    return Figure(
        "outcomes",
        "Outcomes after the landmark",
        CURVES_EXPLAINED,
        rows.sql,
        outcome_panels(results, clusters, width),
        [results.cluster(n) for n in clusters],
    )


def outcome_panels(results: Results, shown: Sequence[int], width: int) -> list[charts.Spec]:
    """One for each outcome. Clusters that are not `shown` are drawn in grey."""
    panels = []
    for outcome, rows in survival(results).by("outcome").items():
        whole = rows.by("cluster")
        curves = {n: drawn for n, curve in whole.items() if len(drawn := followed(curve)) > 1}
        if not curves.keys() & set(shown):
            continue
        every = [row for curve in curves.values() for row in curve]
        times = sorted({row["years_from_landmark"] for row in every})
        ticks = _ticks(times)
        highest = max(r["cumulative_incidence_high"] or r["cumulative_incidence"] for r in every)
        own = {results.cluster(n): curve for n, curve in curves.items() if n in shown}
        others = {
            palette.Key(str(n), palette.PALE): _line(curve)
            for n, curve in curves.items()
            if n not in shown
        }
        bands = (
            {"x": row["years_from_landmark"], "color": key.colour, "detail": key.short}
            | {"y": row["cumulative_incidence_low"], "y2": row["cumulative_incidence_high"]}
            for key, curve in own.items()
            for row in curve.having("cumulative_incidence_low", "cumulative_incidence_high")
        )
        layers = [
            charts.layer("area", bands, opacity=0.16 if len(own) == 1 else 0.08),
            *charts.curves(others, size=0),
            *charts.curves({key: _line(curve) for key, curve in own.items()}, size=24),
            *_at_risk({results.cluster(n): whole[n] for n in shown if n in whole}, ticks),
        ]
        x = charts.ticked_axis(ticks, "Years from the landmark")
        y = charts.share_axis("Cumulative incidence (%)", min(1, highest) or 0.01)
        title = capital(plain(outcome))
        panels.append(charts.panel(layers, x, y, width=width, height=_PLOT_HEIGHT, title=title))
    return panels


def _ticks(times: list[float]) -> list[float]:
    every = next((n for n in (1, 2, 4, 5) if len(times) <= n * _MOST_TICKS), len(times) // 5)
    return times[::every]


def _line(curve: Rows) -> list[tuple[float, float | None]]:
    return [(row["years_from_landmark"], row["cumulative_incidence"]) for row in curve]


def _at_risk(curves: dict[palette.Key, Rows], ticks: list[float]) -> list[charts.Spec]:
    """The table under the plot, placed in pixels."""
    top = _PLOT_HEIGHT + 52
    heading = [{"text": "Number at risk"}]
    layers = [charts.layer("text", heading, x=-22, y=top, align="left", fontWeight="bold")]
    for place, (key, curve) in enumerate(curves.items(), start=1):
        y = top + place * (charts.LINE_HEIGHT + 2)
        at_risk = {row["years_from_landmark"]: row["people_at_risk"] for row in curve}
        numbers = ({"x": t, "text": count(at_risk[t])} for t in ticks if t in at_risk)
        layers += [
            charts.layer("text", numbers, y=y, fontSize=10),
            charts.layer("point", [charts.look(key)], x=-22, y=y, size=50),
        ]
        if len(curves) > 1:
            layers.append(charts.layer("text", [{"text": key.short}], x=-30, y=y, align="right"))
    return layers


def ratio(row: Row) -> str:
    return interval(row["hazard_ratio"], row["hazard_ratio_low"], row["hazard_ratio_high"])


def _forest(results: Results) -> Figure:
    rows, panels = hazard_ratios(results), []
    known = rows.having("hazard_ratio", "hazard_ratio_low", "hazard_ratio_high")
    for outcome, own in known.by("outcome").items():
        items = []
        for row in own:
            is_severity = row["cluster"] is None
            key = _SEVERITY if is_severity else results.cluster(row["cluster"])
            label = "Per doubling of severity:" if is_severity else f"{key.short} against 0:"
            ends = row["hazard_ratio_low"], row["hazard_ratio_high"]
            items.append(charts.Item(label, row["hazard_ratio"], key, *ends, ratio(row)))
        low = math.floor(math.log2(min(0.5, *(row["hazard_ratio_low"] for row in own)) or 1e-3))
        high = math.ceil(math.log2(max(2, *(row["hazard_ratio_high"] for row in own))))
        x = charts.axis(
            "Adjusted hazard ratio (log scale)",
            scale={"type": "log", "domain": [2**low, 2**high], "nice": False},
            values=[2**power for power in range(low, high + 1)],
            format="~g",
            tickCount=high - low + 1,
        )
        panels.append(charts.rows_panel(items, x, guides=[1], title=capital(plain(outcome))))
    return Figure(
        "hazard_ratios",
        "Adjusted hazard ratios",
        "With 95% intervals. Right of the dashed line, the outcome comes sooner.",
        rows.sql,
        panels,
        list(results.clusters.values()) if known.having("cluster") else [],
    )


def _hazard_table(results: Results) -> Table:
    rows = hazard_ratios(results)
    return Table(
        "Cause-specific Cox models",
        " ".join(
            [
                "Clusters are compared with cluster 0." if rows.having("cluster") else "",
                "Proportional hazards are not tested.",
                *rows.having("note").distinct("note"),
            ]
        ).strip(),
        ["Outcome", "Term", "People", "Events", "Hazard ratio (95% interval)", "p", "Adjusted for"],
        [
            [
                capital(plain(row["outcome"])),
                "Per doubling of severity"
                if row["cluster"] is None
                else keyed(results.cluster(row["cluster"])),
                count(row["people"]),
                count(row["events"]),
                ratio(row),
                p_value(row["p_value"]),
                listed(map(plain, row["adjusted_for"] or ())),
            ]
            for row in rows
        ],
        rows.sql,
    )


def _concordance(results: Results) -> Table:
    rows = concordance(results)
    added = "age, sex, clusters and severity" if results.is_divided else "age, sex and severity"
    return Table(
        "What is gained over age and sex",
        " ".join(
            ["Harrell's C on held-out cases, where 0.5 is chance.", *rows.having("note").by("note")]
        ),
        ["Outcome", "Model", "People", "Events", "Concordance", "Gain (95% interval)"],
        [
            [
                capital(plain(row["outcome"])),
                capital(added if "clusters" in row["model"] else row["model"]),
                count(row["people"]),
                count(row["events"]),
                number(row["concordance"], 3),
                interval(row["gain"], row["gain_low"], row["gain_high"], 3),
            ]
            for row in rows
        ],
        rows.sql,
    )


def _severity(results: Results) -> Figure | None:
    rows = individuals.severity_bands(results)
    if not (bands := rows.having("people", "severity_from", "severity_to")):
        return None
    reach = [min(b["severity_from"] for b in bands), max(b["severity_to"] for b in bands)]
    x = charts.axis(
        "Times the average (log scale)",
        scale={"type": "log", "domain": reach, "nice": False},
        values=[2**power for power in range(-6, 7) if reach[0] <= 2**power <= reach[1]],
        format="~g",
        tickCount=13,
    )
    y = charts.axis("Cases", scale={"zero": True}, tickMinStep=1)
    width = charts.QUARTER if results.is_divided else charts.HALF
    panels = []
    for cluster, own in bands.by("cluster").items():
        key = results.cluster(cluster)
        bars = (
            {"x": row["severity_from"], "x2": row["severity_to"], "y": 0, "y2": row["people"]}
            for row in own
        )
        layers = [charts.layer("rect", bars, color=key.colour, stroke="white")]
        panels.append(charts.panel(layers, x, y, width=width, height=130, title=key.short))
    return Figure(
        "severity",
        "How much the cases differ in severity",
        "A case's episodes of illness over their whole record, against those of an average case "
        "of the same cluster, circumstances and time at risk. It does not compare clusters.",
        rows.sql,
        panels,
        list(results.clusters.values()) if results.is_divided else [],
    )


def _foretelling(results: Results) -> Table:
    rows = results.table("results.foretelling", "years_from_index").having("kappa")
    return Table(
        "How early a case's cluster can be told",
        "How often a held-out case's cluster, from the records up to then, is their final one.",
        ["Year", "Cases", "Right", "Right by guessing the largest", "Cohen's kappa"],
        [
            [
                years(row["years_from_index"]),
                count(row["people"]),
                *(percent(row[name]) for name in ("accuracy", "baseline_accuracy")),
                number(row["kappa"]),
            ]
            for row in rows
        ],
        rows.sql,
    )
