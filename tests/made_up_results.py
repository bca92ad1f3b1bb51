"""A study's result tables for a few made-up people, without running the pipeline."""

import json

import numpy as np
import polars as pl

from phenotrail import database
from phenotrail.export.source import Source
from phenotrail.ml.survival import FollowUp, curves

TIMES = (0.0, 5.0, 10.0)
REMOVALS = 4
_SETTINGS = json.dumps({"studies": {"s": {"landmark_years": 0}}})

_TABLES = f"""
create schema cohort; create schema results; create schema subgroups;
create table results.runs as select 's' as study, '{_SETTINGS}' as settings;
create table cases as from everyone where removed_at > {REMOVALS};
create table points as
    select *, leaves > years as is_observed, (stage + moves * years::int // 5) % 3 as now
    from cases, (select unnest({list(TIMES)})::double as years);
create table results.verdict as
    select 's' as study, 'subtypes' as verdict, count(*) || ' cases form 2 clusters.' as reason
    from cases;
create table cohort.attrition as
    select study, step_number, count_if(removed_at > step_number)::int as people,
        count_if(removed_at = step_number)::int as removed
    from everyone, range(1, {REMOVALS} + 1) as steps (step_number) group by all;
create table results.cluster_demographics as
    select study, cluster, count(*) as size, 50.0::double as mean_age_at_index,
        100 * avg(is_female::int) as percent_female, 100 - percent_female as percent_male,
        histogram(ethnicity) as people_by_ethnicity
    from cases group by study, cluster;
create table results.cluster_paths as
    select study, cluster, years as years_from_index, count(*) as people_at_risk
    from points where is_observed group by all;
create table results.theme_prevalence as
    select study, cluster, 'heart' as theme, years as years_from_index,
        count(*) as people_at_risk, count_if(onset <= years)::int as people_with_theme
    from points where is_observed group by all;
create table results.cluster_markers as
    select study, cluster, years_from_index, 'condition' as marker_type, 'icd10' as vocabulary,
        'I20' as marker, 'Angina' as description, false as is_withheld, 0.0123 as q_value,
        people_at_risk as at_risk_in, people_with_theme as people_in,
        (sum(people_in) over (partition by years_from_index))::int - people_in as people_out
    from results.theme_prevalence;
create table subgroups.summary as
    select 's' as study, 's' as task, true as is_binary, count(*) as fitted_rows, '' as reason
    from cases;
create table subgroups.assignments as
    select study, stage as subgroup, dies::int as outcome, true as is_fitted from cases;
create table subgroups.descriptions as
    select study, 's' as task, subgroup, count(*) as size, avg(outcome) as outcome_mean,
        'everyone' as rule, null as rule_accuracy, null as rule_precision, null as rule_recall
    from subgroups.assignments group by all;
create table subgroups.cluster_crossing as
    select study, 's' as task, stage as subgroup, cluster, count(*) as people
    from cases group by all;
create table results.stage_flows as
    select study, cluster, years as from_years, now as from_stage,
        if(leaves > years + 5, (now + moves) % 3, null) as to_stage,
        if(to_stage is null, if(dies, 'death', 'end of observation'), 'stage') as destination,
        count(*) as people
    from points where is_observed and years < 10 group by all;
create table results.survival as from curves;
create table results.follow_up as
    select study, 'death' as outcome, cluster, if(dies, 'event', 'censored') as status from cases;
"""


def people(seed, n, k):
    """Every trait is lopsided by its own random amount, so that small counts turn up anywhere."""
    rng = np.random.default_rng(seed)

    def drawn(levels):
        return rng.choice(levels, n, p=rng.dirichlet(np.full(len(levels), rng.choice([0.4, 3]))))

    return pl.DataFrame(
        {
            "study": "s",
            "removed_at": np.where(rng.random(n) < 0.15, drawn(range(1, REMOVALS + 1)), 99),
            "cluster": drawn(range(k)),
            "is_female": drawn([False, True]),
            "ethnicity": drawn(["a", "b", "c", "d"]),
            "leaves": drawn([0, 5, 10]) + rng.uniform(0.01, 4.99, n),
            "dies": drawn([False, True]),
            "onset": drawn([-1, 3, 8, 99]),
            "stage": drawn(range(3)),
            "moves": drawn(range(3)),
        }
    )


def true_curve(leaves, dies, enters=None, competes=None):
    enters = np.zeros(len(leaves)) if enters is None else enters
    competes = np.zeros(len(leaves), bool) if competes is None else competes
    return curves(FollowUp(enters, leaves, dies, competes), np.arange(0, 15, 0.5))


def source_of(everyone):
    cases = everyone.filter(pl.col("removed_at") > REMOVALS)
    survival = pl.concat(
        true_curve(own["leaves"].to_numpy(), own["dies"].to_numpy()).select(
            pl.lit("s").alias("study"),
            pl.lit("death").alias("outcome"),
            pl.lit(cluster).alias("cluster"),
            pl.all(),
        )
        for (cluster,), own in cases.partition_by("cluster", as_dict=True).items()
    )
    connection = database.connect()
    connection.register("everyone", everyone.to_arrow())
    connection.register("curves", survival.to_arrow())
    connection.execute(_TABLES)
    return Source(connection, "s")
