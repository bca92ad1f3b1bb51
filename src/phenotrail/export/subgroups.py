"""The outcome subgroups of a study or of a table."""

from dataclasses import replace
from typing import Any

from phenotrail.export import wording
from phenotrail.export.features import ALL, Feature
from phenotrail.export.groups import Groups
from phenotrail.export.predictions import calibration, outcome_means, partial_dependence
from phenotrail.export.rules import Count, Rule, ratio
from phenotrail.export.source import Row, Source, Tables, grouped, lines

_RULE_SCORES = ("rule_accuracy", "rule_precision", "rule_recall")
_OUTSIDE = None


def subgroup_tables(
    source: Source, rule: Rule, groups: Groups, markers: dict[str, list[int] | None]
) -> Tables:
    """`markers` are the counts that the clusters' tables give of the same features."""
    if not (summaries := source.rows("subgroups.summary")):
        return {}
    [summary] = summaries
    summary["reason"] = wording.without_counts(
        summary["reason"], "There are too few rows or events."
    )
    described = source.rows("subgroups.descriptions")
    if not described or not rule.allows(summary["fitted_rows"]):
        return {"subgroups.summary": [summary | {"fitted_rows": None}]}

    sizes = _sizes(rule, {row["subgroup"]: row["size"] for row in described}, groups.known())
    assigned = rule.total(sizes.values())
    statistics = source.rows("subgroups.feature_statistics", then="")
    halves = {r["outcome_group"]: r["n_rows"] + r["n_missing"] for r in statistics}
    halves.pop(ALL, None)
    by_outcome = _sizes(rule, halves, [assigned.true])
    fitted = rule.total(by_outcome.values())
    if fitted.true == assigned.true:
        fitted = assigned
    summary["fitted_rows"] = fitted.shown

    flags = source.rows("subgroups.flags")
    ids = {row["feature"] for row in flags if row["flag"] == "id"}
    profiles = _features(rule, source.rows("subgroups.profiles", then=""), "subgroup", sizes)
    overall = _features(rule, statistics, "outcome_group", by_outcome | {ALL: fitted})
    rare = {name: {None} if name in ids else own.rare_levels() for name, own in profiles.items()}
    # In a study, a feature's name is a condition that somebody has.
    unnamed = {name for name, levels in rare.items() if None in levels and source.study}
    shown_overall = [r for name, own in overall.items() if name not in ids for r in own.protected()]
    shown_profiles = []
    for name, feature in profiles.items():
        if name not in ids and (known := markers.get(name, [])) is not None:
            elsewhere: dict[str | None, list[int]] = {None: known}
            elsewhere |= {level: [n] for (of, level), n in groups.levels.items() if of == name}
            shown_profiles += replace(feature, elsewhere=elsewhere).protected()

    def named(rows: list[Row]) -> list[Row]:
        return [row for row in rows if row["feature"] not in unnamed]

    tables = {
        "subgroups.summary": [summary],
        "subgroups.flags": flags,
        "subgroups.descriptions": _descriptions(source, rule, summary, described, sizes, rare),
        "subgroups.profiles": shown_profiles,
        "subgroups.feature_statistics": shown_overall,
        "subgroups.cluster_crossing": _crossing(source, rule, groups, sizes),
    }
    # A model of a handful of events describes those people.
    if all(size.shown for size in by_outcome.values()):
        factors = source.rows("subgroups.risk_factors", then="order by subgroup, rank")
        tables |= {
            "subgroups.trials": source.rows("subgroups.trials"),
            "subgroups.metrics": source.rows("subgroups.metrics"),
            "subgroups.calibration": calibration(source, rule, summary["is_binary"]),
            "subgroups.risk_factors": named([r for r in factors if sizes[r["subgroup"]].shown]),
            "subgroups.partial_dependence": partial_dependence(source, shown_profiles),
            "subgroups.strata": named(_strata(source, rule)),
        }
    return tables


def _sizes(rule: Rule, true: dict[Any, int], totals: list[int]) -> dict[Any, Count]:
    true = rule.aligned(true, totals)
    line = [group for group, n in true.items() if n]
    return {group: Count(true[group], n) for group, n in rule.cells(true, [line]).items()}


def _features(rule: Rule, rows: list[Row], key: str, sizes: dict[Any, Count]) -> dict[str, Feature]:
    return {
        name: Feature(
            rule,
            key,
            [row for row in own if row[key] != ALL],
            sizes,
            [row for row in own if row[key] == ALL],
        )
        for name, own in grouped(rows, "feature").items()
    }


def _descriptions(
    source: Source,
    rule: Rule,
    summary: Row,
    rows: list[Row],
    sizes: dict[int, Count],
    rare: dict[str, set],
) -> list[Row]:
    telling = [
        f"{name} " if level is None else f"{name} {verb} {level}"
        for name, levels in rare.items()
        for level in levels
        for verb in ("is", "is not")
    ]
    means = outcome_means(source, rule, rows, summary["is_binary"])
    everyone = sum(size.true for size in sizes.values())
    protected = []
    for row in rows:
        size = sizes[row["subgroup"]]
        if size.shown is None:
            protected.append({key: row[key] for key in ("study", "task", "subgroup")})
            continue
        own = row | {"size": size.shown, "outcome_mean": means.get(row["subgroup"])}
        # A rule is scored on half of the rows.
        for name, n in zip(_RULE_SCORES, (everyone, size.true, size.true), strict=True):
            own[name] = rule.share(row[name], rule.whole(n // 2))
        if any(condition in row["rule"] for condition in telling):
            own |= {"rule": "withheld"} | dict.fromkeys(_RULE_SCORES)
        protected.append(own)
    return protected


def _crossing(source: Source, rule: Rule, groups: Groups, sizes: dict[int, Count]) -> list[Row]:
    if not (rows := source.rows("subgroups.cluster_crossing")):
        return []
    true: dict[Any, int] = {(s, c): 0 for s in sizes for c in groups.sizes}
    true |= {(row["subgroup"], row["cluster"]): row["people"] for row in rows}
    if len(groups.sizes) == 1:  # it only repeats the subgroups' sizes
        shown = {
            key: rule.nearest(n, [sizes[key[0]]]).shown if sizes[key[0]].shown else None
            for key, n in true.items()
        }
    else:
        # The cases who are not at risk at the landmark make up each cluster's size.
        for cluster, size in groups.sizes.items():
            true |= rule.aligned(
                {(s, cluster): true[s, cluster] for s in sizes}, groups.known(cluster)
            )
            if rest := max(0, size.true - sum(true[subgroup, cluster] for subgroup in sizes)):
                true[_OUTSIDE, cluster] = rest
        shown = rule.cells(true, lines(true, 0, 1))
    # After a refresh, a subgroup's size is still that of the fit.
    today = {
        subgroup: rule.nearest(sum(true[subgroup, c] for c in groups.sizes), [size])
        for subgroup, size in sizes.items()
    }
    task = {key: rows[0][key] for key in ("study", "task")}
    return [
        task
        | {"subgroup": subgroup, "cluster": cluster, "people": shown[subgroup, cluster]}
        | {"share_of_subgroup": ratio(shown[subgroup, cluster], today[subgroup])}
        for subgroup, size in sizes.items()
        for cluster in groups.sizes
        if size.shown and groups.is_shown(cluster)
    ]


def _strata(source: Source, rule: Rule) -> list[Row]:
    """Their sizes stay behind, as they are counts that the profiles may have withheld."""
    return [
        row
        for row in source.rows("subgroups.strata", then="")
        if row["feature"] and rule.allows(row["n_rows"]) and not wording.holds_date(row["stratum"])
    ]
