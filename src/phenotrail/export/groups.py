"""The sizes that several tables repeat, protected once so that they all agree."""

from collections import Counter
from dataclasses import dataclass

from phenotrail.export.rules import Count, Rule
from phenotrail.export.source import Row, Source, grouped

NOBODY = Count(0, None)


@dataclass(frozen=True)
class Groups:
    cases: Count
    sizes: dict[int, Count]
    at_risk: dict[tuple[int, float], Count]
    """By cluster and time point."""
    standing_in: dict[tuple[int, float], int]
    """The true size of the group that is shown there, which may be a neighbouring time's."""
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

        at_risk, standing_in = {}, {}
        for cluster, points in grouped(source.rows("results.cluster_paths"), "cluster").items():
            known = [sizes[cluster]]
            # Outwards from the index date, when everybody is observed.
            for point in sorted(points, key=lambda point: abs(point["years_from_index"])):
                key, people = (cluster, point["years_from_index"]), point["people_at_risk"]
                standing_in[key] = rule.nearest(people, known).true
                shown = rule.beside(people, known).shown
                at_risk[key] = Count(people, shown if sizes[cluster].shown else None)

        levels = Counter[tuple[str, str]]()
        for row in demographics:
            levels.update({("sex", sex): n for sex, n in sexes(row).items()})
            levels.update({("ethnicity", e): n for e, n in ethnicities(row).items()})
        return cls(cases, sizes, at_risk, standing_in, [cases, clustered], levels)

    def is_shown(self, cluster: int) -> bool:
        return self.sizes.get(cluster, NOBODY).shown is not None

    def observed(self, cluster: int, years: float) -> Count:
        return self.at_risk.get((cluster, years), NOBODY)

    def known(self, cluster: int | None = None) -> list[int]:
        """The true sizes behind what is shown of a cluster, or of all clusters added up."""
        at_times = Counter[float]()
        for (own, years), people in self.standing_in.items():
            at_times[years] += people * (cluster in (None, own))
        wholes = self.totals if cluster is None else [self.sizes[cluster]]
        return [*(whole.true for whole in wholes), *at_times.values()]


def sexes(cluster: Row) -> dict[str, int]:
    size = cluster["size"]
    return {s: round((cluster[f"percent_{s}"] or 0) * size / 100) for s in ("female", "male")}


def ethnicities(cluster: Row) -> dict[str, int]:
    return cluster["people_by_ethnicity"] or {}
