"""Who is in a study: its groups' sizes, the selection, the matching and the demographics."""

import math

from phenotrail.export.groups import Groups, ethnicities, sexes
from phenotrail.export.rules import Count, Rule, ratio, significant
from phenotrail.export.source import Row, Source, Tables, grouped, lines
from phenotrail.export.wording import holds_date

# cohort.balance keeps four decimals, so a share may stand for this much less.
_SHARE_ERROR = 5e-5
_ORGANISATIONS = ("practice", "provider")
_REST = None


def cohort_tables(source: Source, rule: Rule, groups: Groups) -> Tables:
    return {
        "cohort.attrition": _attrition(source, rule, groups),
        "cohort.balance": _balance(source, rule, groups),
        "cohort.leaks": _leaks(source, rule),
        "results.cluster_demographics": _demographics(source, rule, groups),
    }


def _attrition(source: Source, rule: Rule, groups: Groups) -> list[Row]:
    """Added up from the cases, so that two steps differ by a protected count or by nothing."""
    people, rows = groups.cases.shown or 0, []
    for step in source.rows("cohort.attrition", then="order by step_number desc"):
        removed = rule.count(step["removed"])
        rows.append(step | {"people": people or None, "removed": removed})
        people += removed or 0
    return rows[::-1]


def _balance(source: Source, rule: Rule, groups: Groups) -> list[Row]:
    by_variable = grouped(source.rows("cohort.balance"), "variable")
    if not by_variable or groups.cases.shown is None:
        return []
    everyone = [row for rows in by_variable.values() for row in rows]
    matched = rule.beside(max(row["n_cases"] or 0 for row in everyone), groups.totals)
    # A few controls short of a whole number for each case would be a small count too.
    each = math.ceil(max(row["n_controls"] or 0 for row in everyone) / max(1, matched.true))
    full = Count(each * matched.true, matched.shown and each * matched.shown)
    known = {"cases": groups.totals, "controls": [full]}
    varied = _varied_covariates(source)

    protected = []
    for variable, rows in by_variable.items():
        wholes = {side: rule.beside(rows[0][f"n_{side}"] or 0, known[side]) for side in known}
        if variable in _ORGANISATIONS or not all(whole.shown for whole in wholes.values()):
            continue
        sizes = {f"n_{side}": whole.shown for side, whole in wholes.items()}
        found = varied.get(variable)
        if rows[0]["level"] is not None or (found and found["is_flag"]):
            # Shares of a size that stands in for another would add up to the true one.
            are_own_sizes = all(wholes[side] in known[side] for side in known)
            shares = _shares(rule, groups, rows, wholes, are_own_sizes)
            protected += [row | sizes for row in shares]
        elif not found or rule.allows(found["cases"], found["controls"]):
            means = {side: significant(rows[0][side], 3) for side in known}
            protected.append(rows[0] | sizes | means)
    return protected


def _varied_covariates(source: Source) -> dict[str, Row]:
    """How many on each side lack a covariate's commonest value, which its mean would count."""
    if not {"core.covariates", "cohort.members"} <= source.tables:
        return {}
    rows = source.query("""
        with held as (
            select name, is_case, number,
                mode(number) over (partition by name, is_case) as usual
            from core.covariates join cohort.members using (person_id)
            where study = $study and is_matched and number is not null
        )
        select name, bool_and(number in (0, 1)) as is_flag,
            count_if(is_case and number != usual) as cases,
            count_if(not is_case and number != usual) as controls
        from held group by name
    """)
    return {row["name"]: row for row in rows}


def _shares(
    rule: Rule, groups: Groups, rows: list[Row], wholes: dict[str, Count], are_own_sizes: bool
) -> list[Row]:
    true: dict[str, dict[int | None, int]] = {}
    for side, whole in wholes.items():
        true[side] = {
            place: max(0, math.ceil(((row[side] or 0) - _SHARE_ERROR) * whole.true))
            for place, row in enumerate(rows)
        }
        is_flag = rows[0]["level"] is None
        true[side][_REST] = whole.true - true[side][0] if is_flag else 0
    shown = {side: rule.cells(cells) for side, cells in true.items()}
    # The demographics less these counts would be the unmatched cases of each level.
    unmatched = (
        groups.levels[level] - true["cases"][place]
        for place, row in enumerate(rows)
        if (level := (row["variable"], row["level"])) in groups.levels
    )
    has_shares = are_own_sizes and all(n == 0 or rule.allows(abs(n)) for n in unmatched)

    protected = []
    for place, row in enumerate(rows):
        cases, controls = (ratio(shown[s][place], rule.count(wholes[s].true)) for s in wholes)
        if cases is None or controls is None or holds_date(row["level"]):
            continue
        spread = math.sqrt(max(0, cases * (1 - cases) + controls * (1 - controls)) / 2)
        shares = {s: ratio(shown[s][place], wholes[s]) if has_shares else None for s in wholes}
        difference = (cases - controls) / spread if spread else None
        protected.append(row | shares | {"standardised_difference": difference})
    return protected


def _leaks(source: Source, rule: Rule) -> list[Row]:
    """A rare code is listed when it means the same as common ones."""
    if not (rows := source.rows("cohort.leaks")):
        return []
    people = source.query("""
        select code_id, count(distinct person_key) as people from core.records
        where code_id in (select code_id from cohort.leaks where study = $study) group by all
    """)
    common = {row["code_id"] for row in people if rule.allows(row["people"])}
    return [row for row in rows if row["code_id"] in common]


def _demographics(source: Source, rule: Rule, groups: Groups) -> list[Row]:
    rows = source.rows("results.cluster_demographics", then="order by cluster")
    levels = sorted({level for row in rows for level in ethnicities(row)})
    true_sexes: dict[tuple[int, str | None], int] = {}
    true_ethnicities = {}
    for row in rows:
        cluster, size, given = row["cluster"], row["size"], ethnicities(row)
        # A few of unknown sex would otherwise cost a cluster both of its percentages.
        known = rule.aligned(sexes(row), [size])
        true_sexes |= {(cluster, level): n for level, n in known.items()}
        true_sexes[cluster, _REST] = size - sum(known.values())
        for level in [*levels, _REST]:
            true_ethnicities[cluster, level] = (
                size - sum(given.values()) if level is _REST else given.get(level, 0)
            )
    # cohort.balance gives the sums over the clusters.
    sex, ethnicity = (rule.cells(t, lines(t, 0, 1)) for t in (true_sexes, true_ethnicities))

    protected = []
    for row in rows:
        cluster = row["cluster"]
        own: Row = {"study": row["study"], "cluster": cluster, "size": groups.sizes[cluster].shown}
        if own["size"]:
            female, male, other = (sex[cluster, s] for s in ("female", "male", _REST))
            whole = female + male + (other or 0) if female and male else own["size"]
            own |= {
                "mean_age_at_index": row["mean_age_at_index"],
                "percent_female": female and 100 * female / whole,
                "percent_male": male and 100 * male / whole,
                "people_by_ethnicity": {e: n for e in levels if (n := ethnicity[cluster, e])},
            }
        protected.append(own)
    return protected
