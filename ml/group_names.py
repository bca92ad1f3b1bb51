"""Names for clusters and stages, from the conditions that set each apart from the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import polars as pl

from phenotrail.ml import wording

MIN_DIFFERENCE = 0.05
MIN_Z = 3.0
"""Names are no tests: this only keeps noise out of them."""
MIN_CLOSING_Z = 2.0
MAX_NAME_LENGTH = 75
_TIMINGS = ("early", "", "later")


@dataclass(frozen=True)
class _Feature:
    """A condition at the time when it sets a group apart most clearly."""

    condition_name: str
    description: str
    years_from_index: float
    inside: float
    outside: float
    closes: bool
    """Whether the gap is mostly gone at a later time, so that it is the timing that differs."""

    @property
    def timing(self) -> str:
        if not self.closes:
            return ""
        return "early" if self.inside > self.outside else "later"

    @property
    def phrase(self) -> str:
        return wording.in_sentence(wording.short(self.description))


def name_groups(counts: pl.DataFrame, groups: Sequence[int], repeats: float = 1) -> pl.DataFrame:
    """A unique name and a sentence for each group.

    `counts` has a row per group, condition_name (with its description) and years_from_index, with
    the people_in of at_risk_in who have had it by then, and the people_out of at_risk_out.
    `repeats` is how often a row counts each person, which adds no evidence.
    """
    peaks = _peaks(counts, repeats)
    features = [
        [_Feature(*row) for row in peaks.filter(group=g).drop("group").rows()] for g in groups
    ]
    return pl.DataFrame(
        {
            "group": groups,
            "name": wording.unique_names([_choices(own) for own in features]),
            "description": [_sentence(own) for own in features],
        }
    )


def _peaks(counts: pl.DataFrame, repeats: float) -> pl.DataFrame:
    """The fields of `_Feature` for each group's clear differences, clearest first."""
    col, key = pl.col, ["group", "condition_name"]
    n_in, n_out = col("at_risk_in"), col("at_risk_out")
    pooled = (col("people_in") + col("people_out")) / (n_in + n_out)
    rows = (
        counts.filter(n_in > 0, n_out > 0)
        .with_columns(
            inside=col("people_in") / n_in,
            outside=col("people_out") / n_out,
            variance=repeats * pooled * (1 - pooled) * (1 / n_in + 1 / n_out),
        )
        .with_columns(gap=col("inside") - col("outside"))
        .with_columns(z=col("gap").abs() / (col("variance") + 1e-12).sqrt())
    )
    peaks = (
        rows.filter(col("z") >= MIN_Z, col("gap").abs() >= MIN_DIFFERENCE)
        .sort(-col("z"), "condition_name", "years_from_index")
        .unique(key, keep="first", maintain_order=True)
    )
    closed_by = (col("gap") - col("gap_later")) * col("gap").sign()
    closing = peaks.join(rows, key, suffix="_later").filter(
        col("years_from_index_later") > col("years_from_index"),
        closed_by > col("gap").abs() / 2,
        closed_by > MIN_CLOSING_Z * (col("variance") + col("variance_later")).sqrt(),
    )
    closing = closing.select(*key, closes=pl.lit(True)).unique()
    return peaks.join(closing, key, "left", maintain_order="left").select(
        *key, "description", "years_from_index", "inside", "outside", col("closes").fill_null(False)
    )


def _distinct(features: list[_Feature], limit: int) -> list[_Feature]:
    named = ((feature.condition_name, feature.description) for feature in features)
    return [features[place] for place in wording.distinct_conditions(named, limit)]


def _leading(features: list[_Feature], limit: int) -> list[_Feature]:
    """What is in excess. A condition that comes late takes the second place, to show the order."""
    excess = [feature for feature in features if feature.inside > feature.outside]
    late = [feature for feature in features if feature.timing == "later"]
    return _distinct([*excess[:1], *late[:1], *excess[1:], *late[1:]], limit)


def _choices(features: list[_Feature]) -> list[str]:
    if not (leading := _leading(features, 3)):
        if not features:
            return ["No distinctive conditions"]
        return ["Few further conditions", f"Few further conditions, less {features[0].phrase}"]
    names = [_name(leading[:size]) for size in (1, 2, 3)]
    return names if len(names[1]) > MAX_NAME_LENGTH else names[1:]


def _name(features: list[_Feature]) -> str:
    in_order = sorted(features, key=lambda feature: _TIMINGS.index(feature.timing))
    parts = [
        f"{timing} {wording.joined([feature.phrase for feature in alike])}".strip()
        for timing, alike in groupby(in_order, lambda feature: feature.timing)
    ]
    return wording.capitalised(", ".join(parts))


def _sentence(features: list[_Feature]) -> str:
    if not features:
        return "No condition is clearly more or less common than in the other cases."
    clauses = [_clause(feature) for feature in _leading(features, 3) or _distinct(features, 2)]
    return f"Compared with the other cases: {'; '.join(clauses)}."


def _clause(feature: _Feature) -> str:
    if feature.inside > feature.outside:
        word = "earlier" if feature.closes else "more"
    else:
        word = "later" if feature.closes else "less"
    years = feature.years_from_index
    when = f"year {years:g}" if years else "the index date"
    return f"{word} {feature.phrase} ({feature.inside:.0%} against {feature.outside:.0%} by {when})"
