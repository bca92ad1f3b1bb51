"""The sizes that several tables repeat, protected once so that they all agree."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from phenotrail.export.rules import Count, Rule
from phenotrail.export.source import Row, Source

NOBODY = Count(0, None)


class Present(NamedTuple):
    """A cluster's cases at one time point."""

    people: Count
    standing_in: int
    """The true size of the group that is shown there, which may be a neighbouring time's."""


type Points = dict[tuple[int, float], Present]
_ABSENT = Present(NOBODY, 0)


@dataclass(frozen=True)
class Groups:
    cases: Count
    sizes: dict[int, Count]
    at_risk: Points
    """Those observed, by cluster and time point."""
    on_map: Points
    """Those of them with a place on the map, and so a stage."""
    totals: list[Count]
    """Large parts of the cohort that have been shown. Any further one is set beside them."""
    levels: Counter[tuple[str, str]]
    """The true number of clustered cases of each sex and ethnicity."""

    @classmethod
    def of(cls, source: Source, rule: Rule) -> Groups:
        demographics = source.rows("results.cluster_demographics")
        true = {row["cluster"]: row["size"] for row in demographics}
        sizes = {cluster: Count(true[cluster], n) for cluster, n in rule.cells(true).items()}
        clustered = rule.total(sizes.values())
        last_step = source.rows("cohort.attrition", then="order by step_number")[-1:]
        unclustered = sum(step["people"] for step in last_step) - clustered.true
        cases = rule.total([clustered, rule.whole(max(0, unclustered))])

        levels = Counter[tuple[str, str]]()
        for row in demographics:
            levels.update({("sex", sex): n for sex, n in sexes(row).items()})
            levels.update({("ethnicity", e): n for e, n in ethnicities(row).items()})
        return cls(cases, sizes, *_over_time(source, rule, sizes), [cases, clustered], levels)

    def is_shown(self, cluster: int) -> bool:
        return self.sizes.get(cluster, NOBODY).shown is not None

    def observed(self, cluster: int, years: float) -> Count:
        return self.at_risk.get((cluster, years), _ABSENT).people

    def mapped(self, cluster: int, years: float) -> Present:
        return self.on_map.get((cluster, years), _ABSENT)

    def known(self, cluster: int | None = None) -> list[int]:
        """The true sizes behind what is shown of a cluster, or of all clusters added up."""
        at_times = Counter[tuple[int, float]]()
        for kind, points in enumerate((self.at_risk, self.on_map)):
            for (own, years), present in points.items():
                at_times[kind, years] += present.standing_in * (cluster in (None, own))
        wholes = self.totals if cluster is None else [self.sizes[cluster]]
        return [*(whole.true for whole in wholes), *at_times.values()]


def _over_time(source: Source, rule: Rule, sizes: dict[int, Count]) -> tuple[Points, Points]:
    """Those observed, and those on the map, which lacks a case with no record to embed."""
    known = {cluster: [size] for cluster, size in sizes.items()}

    def true(table: str, column: str) -> dict[tuple[int, float], int]:
        rows = source.rows(table, f"distinct cluster, years_from_index, {column}")
        # Outwards from the index date, when everybody is observed.
        rows.sort(key=lambda row: abs(row["years_from_index"]))
        return {(r["cluster"], r["years_from_index"]): r[column] for r in rows if r[column]}

    def protected(cluster: int, people: int) -> Present:
        standing_in = rule.nearest(people, known[cluster]).true
        shown = rule.beside(people, known[cluster]).shown
        return Present(Count(people, shown if sizes[cluster].shown else None), standing_in)

    observed = true("results.theme_prevalence", "people_at_risk")
    observed |= true("results.cluster_markers", "at_risk_in")
    at_risk = {key: protected(key[0], people) for key, people in observed.items()}
    on_map = {}
    for key, people in true("results.cluster_paths", "people_at_risk").items():
        if key in at_risk and not rule.allows(observed[key] - people):
            everyone = at_risk[key]
            on_map[key] = Present(Count(people, everyone.people.shown), everyone.standing_in)
        else:
            on_map[key] = protected(key[0], people)
    return at_risk, on_map


def sexes(cluster: Row) -> dict[str, int]:
    size = cluster["size"]
    return {s: round((cluster[f"percent_{s}"] or 0) * size / 100) for s in ("female", "male")}


def ethnicities(cluster: Row) -> dict[str, int]:
    return cluster["people_by_ethnicity"] or {}
