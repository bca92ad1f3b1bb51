"""A study's members and their records, read into arrays."""

import numpy as np
import polars as pl

from phenotrail.ml.histories import Histories
from phenotrail.orchestration.step import Task

READS = (
    *("cohort.members", "cohort.snapshots", "cohort.leaks", "core.people"),
    *("internal.course_terms", "internal.conditions", "internal.coverage"),
    *("internal.held_out", "internal.providers"),
)


def read_histories(task: Task, withheld: list[str]) -> tuple[pl.DataFrame, Histories]:
    """The members in order of person_key, and their histories without the `withheld` conditions."""
    members = task.read("""
        select person_key, person_id, match_id, is_case, is_held_out,
            case sex when 'male' then 1 when 'female' then 0 else 0.5 end::double as is_male,
            age_at_index, 1970 + (index_date - date '1970-01-01') / 365.25 as index_year,
            coalesce(providers.provider, '') as provider
        from cohort.members
        join core.people using (person_key, person_id)
        join internal.held_out using (person_key)
        left join internal.providers using (person_key)
        where study = $study order by person_key
    """)
    conditions = read_conditions(task)
    left_out = conditions.filter(pl.col("condition_name").is_in(withheld))["condition_id"]
    records = task.read("""
        select person_key, (event_date - index_date + 0.5) / 365.25 as years, condition_id
        from internal.course_terms join cohort.members using (study, person_key)
        where study = $study order by all
    """).filter(~pl.col("condition_id").is_in(left_out.to_list()))
    periods = task.read("""
        select person_key,
            (greatest(covered_from, start_date) - index_date) / 365.25 as opens,
            (least(covered_to, end_date) + 1 - index_date) / 365.25 as closes
        from cohort.snapshots
        join cohort.members using (study, person_key)
        join internal.coverage using (person_key)
        where study = $study and opens < closes order by all
    """)
    keys = members["person_key"].to_numpy()
    return members, Histories(
        person=np.searchsorted(keys, records["person_key"].to_numpy()),
        years=records["years"].to_numpy(),
        condition=records["condition_id"].to_numpy().astype(np.int64),
        period_person=np.searchsorted(keys, periods["person_key"].to_numpy()),
        periods=periods.select("opens", "closes").to_numpy(),
        is_case=members["is_case"].to_numpy(),
        is_held_out=members["is_held_out"].to_numpy(),
        is_male=members["is_male"].to_numpy(),
        age=members["age_at_index"].to_numpy(),
        index_year=members["index_year"].to_numpy(),
        provider=members["provider"].to_numpy().astype(str),
        names=conditions["condition_name"].to_numpy().astype(str),
        texts=conditions["text"].to_numpy().astype(str),
    )


def read_conditions(task: Task) -> pl.DataFrame:
    query = "select distinct condition_id, condition_name, text from internal.conditions order by 1"
    return task.read(query)


def leaked_conditions(task: Task) -> list[str]:
    return task.read("""
        select distinct condition_name from cohort.leaks join internal.conditions using (code_id)
        where study = $study and is_withheld order by 1
    """)["condition_name"].to_list()
