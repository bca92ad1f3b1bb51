"""Outcomes and predictions in groups of rows. The mean of a binary outcome is a count."""

import math

from phenotrail.export.rules import Rule, coarse, ratio, significant
from phenotrail.export.source import Row, Source, grouped, lines
from phenotrail.ml.dmnn import TEST_SHARE


def outcome_means(
    source: Source, rule: Rule, described: list[Row], is_binary: bool
) -> dict[int, float | None]:
    true = {(row["subgroup"], is_usual): 0 for row in described for is_usual in (True, False)}
    for row in source.query("""
        with fitted as (
            from subgroups.assignments
            where study is not distinct from $study and is_fitted and outcome is not null
        )
        select subgroup, outcome = (select mode(outcome) from fitted) as is_usual, count(*) as n
        from fitted group by all
    """):
        true[row["subgroup"], row["is_usual"]] = row["n"]
    means = {row["subgroup"]: row["outcome_mean"] for row in described}
    if not is_binary:
        shown = rule.cells({subgroup: true[subgroup, False] for subgroup in means})
        return {g: significant(mean, 3) if shown[g] else None for g, mean in means.items()}
    cells = rule.cells(true, lines(true, 0, 1))
    # The mean is weighted for censoring, so it is not the share of the rows themselves.
    return {
        subgroup: rule.share(mean, rule.whole(true[subgroup, True] + true[subgroup, False]))
        for subgroup, mean in means.items()
        if cells[subgroup, True] and cells[subgroup, False]
    }


def calibration(source: Source, rule: Rule, is_binary: bool) -> list[Row]:
    """Neighbouring bins are joined until each has enough rows with and without the outcome."""
    repeats = len(source.rows("subgroups.metrics", "distinct repeat"))
    # A row may be tested in several repeats, and then counts in each.
    times = 1 if repeats == 1 else 1 + math.ceil(TEST_SHARE * repeats)

    def is_enough(bins: list[Row]) -> bool:
        rows, events = _sum(bins), _sum(bins, "observed")
        sides = (events, rows - events) if is_binary else (rows,)
        return rule.allows(*(n / times for n in sides))

    protected = []
    for bins in grouped(source.rows("subgroups.calibration"), "model").values():
        joined: list[list[Row]] = [[]]
        for row in bins:
            if is_enough(joined[-1]):
                joined.append([])
            joined[-1].append(row)
        if not is_enough(joined[-1]):
            joined[-2:] = [joined[-2] + joined[-1]] if len(joined) > 1 else []
        for number, own in enumerate(joined):
            rows = rule.whole(round(_sum(own)))
            predicted, observed = (_sum(own, c) / rows.true for c in ("predicted", "observed"))
            shown = {"bin": number, "n_rows": rows.shown, "predicted": significant(predicted, 3)}
            if is_binary:
                events = rule.part(round(observed * rows.true), rows)
                protected.append(own[0] | shown | {"observed": ratio(events, rows)})
            else:
                protected.append(own[0] | shown | {"observed": significant(observed, 3)})
    return protected


def _sum(bins: list[Row], column: str | None = None) -> float:
    return sum(row["n_rows"] * (row[column] if column else 1) for row in bins)


def partial_dependence(source: Source, profiles: list[Row]) -> list[Row]:
    """Its grid is of real values, so it is rounded, and cut to the quantiles that are shown."""
    shown = {
        (row["subgroup"], row["feature"], row["level"]): row
        for row in profiles
        if row["mean"] is not None
    }
    points = {}
    for row in source.rows("subgroups.partial_dependence", then=""):
        if (profile := shown.get((row["subgroup"], row["feature"], row["level"]))) is None:
            continue
        value = row["value"]
        quantiles = [profile[q] for q in ("p5", "p25", "median", "p75", "p95")]
        if known := [quantile for quantile in quantiles if quantile is not None]:
            value = coarse(value, profile["sd"])
            if value is None or not min(known) <= value <= max(known):
                continue
        elif value is not None and not _is_flag(value, profile):
            continue
        point = row | {"value": value, "prediction": significant(row["prediction"], 3)}
        points[row["subgroup"], row["feature"], row["level"], value] = point
    return list(points.values())


def _is_flag(value: float, profile: Row) -> bool:
    """Whether it is one of a feature's only two values."""
    share = profile["mean"] % 1
    is_two_valued = abs(profile["sd"] - math.sqrt(share * (1 - share))) < 1e-3
    return is_two_valued and value - math.floor(profile["mean"]) in (0, 1)
