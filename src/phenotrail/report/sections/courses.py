"""How each theme's prevalence grows over time."""

from phenotrail.report import charts
from phenotrail.report.blocks import Section, Table, keyed, present
from phenotrail.report.figure import Figure
from phenotrail.report.results import Results, Rows
from phenotrail.report.wording import count, years


def section(results: Results) -> Section:
    blocks = present(prevalence_figure(results), _observed(results), _found_themes(results))
    return Section("course", "Course over time", blocks)


def prevalence(results: Results) -> Rows:
    return results.table("results.theme_prevalence", "theme, cluster, years_from_index")


def commonest_themes(rows: Rows) -> dict[str, Rows]:
    """Those that anybody has, the commonest first."""
    themes = rows.by("theme")
    totals = {name: sum(r["prevalence"] or 0 for r in own) for name, own in themes.items()}
    return {name: themes[name] for name in sorted(themes, key=lambda n: -totals[n]) if totals[name]}


def prevalence_figure(results: Results) -> Figure:
    rows = prevalence(results)
    times = rows.distinct("years_from_index")
    x = charts.ticked_axis(times)
    x["scale"]["domain"] = [min(times, default=0), max(times, default=0)]
    y = charts.share_axis("Prevalence (%)", max((r["prevalence"] or 0 for r in rows), default=1))
    panels = []
    for theme, own in commonest_themes(rows).items():
        series = {
            results.cluster(cluster): [(r["years_from_index"], r["prevalence"]) for r in points]
            for cluster, points in own.by("cluster").items()
        }
        layers = charts.curves(series)
        panels.append(charts.panel(layers, x, y, width=charts.THIRD, height=140, title=theme))
    return Figure(
        "theme_prevalence",
        "The prevalence of each theme",
        "The share with a diagnosis of the theme by that year, among those observed then."
        + " A withheld point, such as one near 0% or 100%, is left out." * results.is_protected,
        rows.sql,
        panels,
        [results.cluster(n) for n in sorted(rows.distinct("cluster"))],
        "trajectory paper's Figure 7",
    )


def _observed(results: Results) -> Table:
    # The paths' counts would miss those with no place on the map.
    rows = results.rows("""
        select distinct cluster, years_from_index, people_at_risk from results.theme_prevalence
        where study = $name
        order by all
    """)
    times = sorted(rows.distinct("years_from_index"))
    return Table(
        "Cases alive and observed in each year",
        "Later years rest on fewer people, who are the longer-lived.",
        ["Cluster", *(f"Year {years(time)}" for time in times)],
        [
            [
                keyed(results.cluster(cluster)),
                *(
                    count(then[0]["people_at_risk"]) if then else ""
                    for then in (own.where(years_from_index=time) for time in times)
                ),
            ]
            for cluster, own in rows.by("cluster").items()
        ],
        rows.sql,
    )


def _found_themes(results: Results) -> Table:
    rows = results.table("results.themes", "theme_id, people desc, condition_name")
    return Table(
        "The themes that were found in the records",
        "Conditions that cases have in excess, grouped by how they occur together. A study with "
        "themes of its own shows those instead in its figures.",
        ["Theme", "Conditions" + ", the commonest first" * bool(rows.having("people"))],
        [
            [theme, "; ".join(row["description"] or row["condition_name"] for row in own)]
            for theme, own in rows.by("theme").items()
        ],
        rows.sql,
        is_folded=True,
    )
