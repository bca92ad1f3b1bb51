"""The statistics of each feature in groups of rows. The mean of a flag or a level is a count."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from phenotrail.export.rules import Count, Rule, coarse, ratio
from phenotrail.export.source import Row, grouped, lines
from phenotrail.export.wording import holds_date

ALL = "all"
# Each quantile, with the share of rows that lie beyond it.
_TAILS = {"p5": 0.05, "p25": 0.25, "median": 0.5, "p75": 0.25, "p95": 0.05}
_STATISTICS = ("mean", "sd", "difference", *_TAILS)
_REST = ("rest",)


@dataclass(frozen=True)
class Feature:
    """One feature's rows of a table, for groups that do not overlap."""

    rule: Rule
    key: str
    """The column that names the group."""
    rows: list[Row]
    sizes: dict[Any, Count]
    everyone: list[Row] = field(default_factory=list)
    """The rows for all groups together, if the table has them."""
    elsewhere: dict[str | None, list[int]] = field(default_factory=dict)
    """For each level, the true counts of nearly the same people that other tables show."""

    @property
    def is_text(self) -> bool:
        return self.rows[0]["level"] is not None

    @property
    def lower_value(self) -> int | None:
        """If it has only two values, such as 0 and 1, which is when its variance is least."""
        known = [row for row in self.rows if row["n_rows"]]
        if self.is_text or not known:
            return None
        mean = sum(r["mean"] * r["n_rows"] for r in known) / sum(r["n_rows"] for r in known)
        low = math.floor(mean)
        fits = (abs(_variance(r) - (r["mean"] - low) * (low + 1 - r["mean"])) < 1e-5 for r in known)
        return low if all(fits) else None

    def counts(self) -> dict[Any, dict[Hashable, int]]:
        """For each group, the rows at each level. A number's are those off its median."""
        low = self.lower_value
        counts: dict[Any, dict[Hashable, int]] = {}
        for group, rows in grouped(self.rows, self.key).items():
            n = rows[0]["n_rows"]
            if not self.is_text and low is None:
                counts[group] = {None: _off_median(rows[0])}
                continue
            own = {r["level"]: round((r["mean"] - (low or 0)) * n) if n else 0 for r in rows}
            counts[group] = own | {_REST: max(0, n - sum(own.values()))}
        return counts

    def rare_levels(self) -> set[Hashable]:
        """Those that too few rows have, in all, to be named. None stands for a number."""
        counts = self.counts().values()
        return {
            level
            for level in {row["level"] for row in self.rows}
            if holds_date(level) or not self.rule.allows(sum(own[level] for own in counts))
        }

    def protected(self) -> list[Row]:
        rule, counts, rare = self.rule, self.counts(), self.rare_levels()
        has_shares = self.is_text or self.lower_value is not None
        if has_shares:
            for level in self.elsewhere.keys() & {row["level"] for row in self.rows}:
                across = {group: own[level] for group, own in counts.items()}
                for group, n in rule.aligned(across, self.elsewhere[level]).items():
                    counts[group][level] = n
            # Or a few missing values could be had from the group's size.
            counts = {g: rule.aligned(own, [self.sizes[g].true]) for g, own in counts.items()}
        true = {(group, level): n for group, own in counts.items() for level, n in own.items()}
        shown = rule.cells(true, lines(true, 0, 1) if has_shares else None)
        cells = {g: {level: shown[g, level] for level in own} for g, own in counts.items()}
        missing = {row[self.key]: row["n_missing"] for row in self.rows}
        gaps = {g: Count(missing[g], n) for g, n in _sparse(rule, missing).items()}
        sizes = dict(self.sizes)
        if self.everyone:
            cells[ALL] = _summed(rule, counts, cells)
            gaps[ALL] = rule.total(gaps.values())

        rows = [
            self._described(row, cells[group], sizes[group], gaps[group])
            for row in [*self.rows, *self.everyone]
            if sizes[group := row[self.key]].shown and row["level"] not in rare
        ]
        for alike in grouped((r for r in rows if r[self.key] != ALL), "level").values():
            if len(alike) == len(counts) > 1:
                _compare(alike, self.sizes, self.key)
        return rows

    def _described(self, row: Row, cells: dict[Any, int | None], size: Count, gaps: Count) -> Row:
        rule, low = self.rule, self.lower_value
        if not rule.allows(gaps.true):
            n_rows, n_missing = size.shown, None
        elif gaps.shown and size.shown and rule.are_apart(gaps, size):
            n_rows, n_missing = size.shown - gaps.shown, gaps.shown
        else:
            n_rows = n_missing = None
        own = row | dict.fromkeys(_STATISTICS) | {"n_rows": n_rows, "n_missing": n_missing}
        if (cell := cells[row["level"]]) is None:
            return own
        if not self.is_text and low is None:
            # Both sides of a quantile are groups.
            names = [q for q, tail in _TAILS.items() if rule.allows(tail * row["n_rows"])]
            return own | {name: coarse(row[name], row["sd"]) for name in ("mean", "sd", *names)}
        whole = max(n_rows or 0, sum(n or 0 for n in cells.values())) if n_rows else None
        if (share := ratio(cell, whole)) is None:
            return own
        return own | {"mean": (low or 0) + share, "sd": round(math.sqrt(share * (1 - share)), 3)}


def _sparse(rule: Rule, missing: dict[Any, int]) -> dict[Any, int | None]:
    """That only one group has gaps is no disclosure."""
    return rule.cells(missing, [[group for group, n in missing.items() if n]])


def _summed(
    rule: Rule, true: dict[Any, dict[Hashable, int]], shown: dict[Any, dict[Hashable, int | None]]
) -> dict[Hashable, int | None]:
    levels = next(iter(true.values()))
    totals = {
        level: rule.total(Count(true[group][level], shown[group][level]) for group in true)
        for level in levels
    }
    is_open = rule.cells({level: total.true for level, total in totals.items()})
    return {level: is_open[level] and total.shown for level, total in totals.items()}


def _variance(row: Row) -> float:
    return (row["sd"] or 0) ** 2 * (row["n_rows"] - 1) / row["n_rows"]


def _off_median(row: Row) -> int:
    """At least this many rows differ from the median, by the quantiles and by Cauchy-Schwarz."""
    if not row["sd"]:
        return 0
    shift = (row["mean"] - row["median"]) ** 2
    by_quantiles = sum(
        max((_TAILS[q] for q in side if row[q] != row["median"]), default=0)
        for side in (("p5", "p25"), ("p75", "p95"))
    )
    return max(1, round(row["n_rows"] * max(by_quantiles, shift / (shift + _variance(row)))))


def _compare(rows: list[Row], sizes: dict[Any, Count], key: str) -> None:
    """Each group's difference from the rest, from the protected statistics alone."""
    if any(row["mean"] is None for row in rows):
        return
    weighed = [(row, row["n_rows"] or sizes[row[key]].shown or 0) for row in rows]
    total = sum(n for _, n in weighed)
    mean = sum(n * row["mean"] for row, n in weighed) / total
    variance = sum(n * (row["sd"] ** 2 + (row["mean"] - mean) ** 2) for row, n in weighed) / total
    for row, n in weighed:
        rest = (total * mean - n * row["mean"]) / (total - n)
        row["difference"] = (row["mean"] - rest) / math.sqrt(variance) if variance else None
