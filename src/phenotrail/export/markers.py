"""The conditions, drugs and themes of each cluster over time, and the names made from them."""

from typing import Any

from phenotrail.export import wording
from phenotrail.export.groups import Groups
from phenotrail.export.rules import Count, Rule, bound, ratio
from phenotrail.export.source import Row, Source, Tables, grouped
from phenotrail.ml.wording import in_sentence, short

_MARKER = ("marker_type", "vocabulary", "marker")
_MIN_DIFFERENCE, _MOST_DESCRIBED = 0.05, 3


def marker_tables(source: Source, rule: Rule, groups: Groups, settings: Row) -> Tables:
    """`settings` are the study's own."""
    correlations, prevalence = map(
        source.rows, ("results.correlations", "results.theme_prevalence")
    )
    by_marker = grouped(source.rows("results.cluster_markers"), *_MARKER)
    common = {_key(row): row for row in correlations if rule.allows(row["n_people"])}
    allowed = wording.phrases(
        [row["description"] for row in common.values()]
        + [
            rows[0]["description"]
            for rows in by_marker.values()
            if any(rule.allows(row["people_in"] + row["people_out"]) for row in rows)
        ]
    )

    theme_of = {_key(row): row["theme"] for row in correlations}
    with_theme = {
        (row["theme"], row["cluster"], row["years_from_index"]): row["people_with_theme"]
        for row in prevalence
    }
    markers = [
        row
        for key, rows in by_marker.items()
        for row in _marker(rule, groups, rows, theme_of.get(key), with_theme)
    ]
    markers.sort(key=lambda row: (row["cluster"], row["years_from_index"], -row["prevalence_in"]))

    conditions = source.rows("results.themes", then="order by theme_id, condition_name")
    neutral = _neutral_themes(rule, conditions, settings)

    def themed(rows: list[Row]) -> list[Row]:
        return [row | {"theme": neutral.get(row["theme"], row["theme"])} for row in rows]

    top = source.rows("results.top_markers")
    return {
        "results.correlations": themed(sorted(common.values(), key=lambda r: -(r["l2_norm"] or 0))),
        "results.top_markers": themed([row for row in top if _key(row) in common]),
        "results.themes": themed([row for row in conditions if rule.allows(row["people"])]),
        "results.theme_prevalence": themed(_prevalence(rule, groups, prevalence)),
        "results.cluster_markers": markers,
        "results.cluster_names": _cluster_names(source, groups, markers, allowed, settings),
        "results.stages": _stages(source, rule, allowed),
    }


def counts_at(
    source: Source, rule: Rule, years: float, shown: Tables
) -> dict[str, list[int] | None]:
    """For each marker, the true sums over clusters that `shown` comes close to at one time.

    Keys are as the outcome subgroups name their features. None means that a sum would give away
    a count that was withheld although it is not small.
    """

    def then(rows: list[Row], *columns: str) -> dict[Any, list[Row]]:
        return grouped((row for row in rows if row["years_from_index"] == years), *columns)

    def large(rows: list[Row], column: str) -> list[int]:
        return [row[column] for row in rows if rule.allows(row[column])]

    markers = then(source.rows("results.cluster_markers"), *_MARKER)
    themes = then(source.rows("results.theme_prevalence"), "theme")
    released = then(shown.get("results.cluster_markers", []), *_MARKER)
    sums: dict[str, list[int] | None] = {}
    for row in source.rows("results.correlations"):
        own = large(markers.get(_key(row), []), "people_in")
        wider = large(themes.get(row["theme"], []), "people_with_theme")
        is_safe = len(own) == len(released.get(_key(row), []))
        known = [sum(counts) for counts in (own, wider) if counts]
        sums[f"{row['description']} ({row['marker']})"] = known if is_safe else None
    return sums


def _key(row: Row) -> tuple[str, ...]:
    return tuple(row[column] for column in _MARKER)


def _over_time(rule: Rule, groups: Groups, rows: list[Row], column: str) -> dict[Any, Count]:
    """A cumulative count, by cluster and time point."""
    counts: dict[Any, Count] = {}
    for cluster, own in grouped(rows, "cluster").items():
        own.sort(key=lambda row: row["years_from_index"])
        times, true = ([row[name] for row in own] for name in ("years_from_index", column))
        shown = rule.ever(true, [groups.observed(cluster, years) for years in times])
        counts |= {(cluster, t): Count(n, s) for t, n, s in zip(times, true, shown, strict=True)}
    return counts


def _prevalence(rule: Rule, groups: Groups, rows: list[Row]) -> list[Row]:
    protected = []
    for own in grouped(rows, "theme").values():
        counts = _over_time(rule, groups, own, "people_with_theme")
        if not any(count.shown for count in counts.values()):
            continue
        for row in filter(lambda row: groups.is_shown(row["cluster"]), own):
            point = row["cluster"], row["years_from_index"]
            at_risk, people = groups.observed(*point).shown, counts[point].shown
            shown = {"people_at_risk": at_risk, "people_with_theme": people}
            protected.append(row | shown | {"prevalence": ratio(people, at_risk)})
    return protected


def _marker(
    rule: Rule, groups: Groups, rows: list[Row], theme: str | None, with_theme: dict[Any, int]
) -> list[Row]:
    counts = _over_time(rule, groups, rows, "people_in")
    for point, count in counts.items():
        # Taking a marker from its theme leaves those who have only the theme's other conditions.
        wider = with_theme.get((theme, *point), count.true)
        if wider != count.true and not rule.are_apart(count, rule.whole(wider)):
            counts[point] = Count(count.true, None)

    protected = []
    for years, at_once in grouped(rows, "years_from_index").items():
        at_risk = {row["cluster"]: groups.observed(row["cluster"], years).shown for row in at_once}
        for row in at_once:
            cluster = row["cluster"]
            if (people := counts[cluster, years].shown) is None:
                continue
            others = [(counts[c, years], n) for c, n in at_risk.items() if n and c != cluster]
            compared = _compared(rule, people, at_risk[cluster] or 0, others)
            protected.append(row | compared | {"q_value": bound(row["q_value"])})
    return protected


def _compared(rule: Rule, people: int, at_risk: int, others: list[tuple[Count, int]]) -> Row:
    """A cluster against the sum of the others' protected counts."""
    inside, at_risk_out = people / at_risk, sum(n for _, n in others)
    outside = sum(count.shown or 0 for count, _ in others)
    row: Row = {"people_in": people, "at_risk_in": at_risk, "prevalence_in": inside}
    row |= {"at_risk_out": at_risk_out or None}
    row |= dict.fromkeys(("people_out", "prevalence_out", "odds_ratio", "difference"))
    withheld = [count.true for count, _ in others if count.shown is None]
    if not others or any(map(rule.allows, withheld)):
        return row
    # The marker that best sets a cluster apart is rare in the others, so it gets the least
    # difference that their withheld counts leave possible.
    most = outside + len(withheld) * (rule.least - 1)
    nearest = min(max(inside, outside / at_risk_out), most / at_risk_out)
    row["difference"] = inside - nearest
    if not withheld:
        odds = (people + 0.5) / (at_risk - people + 0.5)
        odds_out = (outside + 0.5) / (at_risk_out - outside + 0.5)
        row |= {"people_out": outside, "prevalence_out": nearest, "odds_ratio": odds / odds_out}
    return row


def _neutral_themes(rule: Rule, conditions: list[Row], settings: Row) -> dict[str, str]:
    """Other names for the automatic themes that are called after a rare condition."""
    neutral = {}
    for (number, theme), own in grouped(conditions, "theme_id", "theme").items():
        common = wording.phrases(row["description"] for row in own if rule.allows(row["people"]))
        rare = wording.phrases(row["description"] for row in own if not rule.allows(row["people"]))
        if theme not in settings.get("theme_names", {}).values() and any(
            phrase in theme.lower() and not any(phrase in other for other in common)
            for phrase in rare
        ):
            neutral[theme] = f"Theme {number}"
    return neutral


def _cluster_names(
    source: Source, groups: Groups, markers: list[Row], allowed: list[str], settings: Row
) -> list[Row]:
    rows, by_cluster = source.rows("results.cluster_names"), grouped(markers, "cluster")
    for row in rows:
        cluster = row["cluster"]
        is_harmless = groups.is_shown(cluster) and wording.names_only(row["name"], allowed)
        if not is_harmless and row["name"] not in settings.get("cluster_names", {}).values():
            row["name"] = f"Cluster {cluster}"
        if len(rows) > 1:
            row["description"] = _description(by_cluster.get(cluster, []))
    return rows


def _description(markers: list[Row]) -> str:
    """The warehouse's sentence quotes exact prevalences, so this one is made afresh."""
    clear = [
        row
        for row in markers
        if not row["is_withheld"] and (row["difference"] or 0) >= _MIN_DIFFERENCE
    ]
    clauses: dict[str, str] = {}
    for row in sorted(clear, key=lambda row: -row["difference"]):
        years, phrase = row["years_from_index"], in_sentence(short(row["description"]))
        when = f"year {years:g}" if years else "the index date"
        clauses.setdefault(phrase, f"{phrase} ({row['prevalence_in']:.0%} by {when})")
    if not clauses:
        return "No condition that can be shown is more common than in the other cases."
    leading = "; ".join(list(clauses.values())[:_MOST_DESCRIBED])
    return f"More common than in the other cases: {leading}."


def _stages(source: Source, rule: Rule, allowed: list[str]) -> list[Row]:
    rows = source.rows("results.stages")
    for row in rows:
        is_shown = rule.allows(row["people"])
        if not (is_shown and wording.names_only(row["name"], allowed)):
            row["name"] = f"Stage {row['stage']}"
        if not is_shown:
            row["mean_years"] = None
    return rows
