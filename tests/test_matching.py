"""The matching SQL, as dbt compiled it, on random populations."""

from collections import Counter
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from phenotrail import database

START = date(2000, 1, 1)


def population(seed, size):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "study": "s",
            "person_key": np.arange(size, dtype=np.int32),
            "person_id": [f"p{i}" for i in range(size)],
            "sex": rng.choice(["female", "male"], size),
            "birth_date": [date(year, 1, 1) for year in rng.integers(1950, 1952, size)],
            "has_disease_code": rng.random(size) < rng.uniform(0.2, 0.7),
            "excluded_for": pl.Series([None] * size, dtype=pl.String),
            # Few distinct days, so that index dates often fall on the very edge of a reach.
            **{
                name: [START + timedelta(days=365 * int(n)) for n in rng.integers(*span, size)]
                for name, span in [
                    ("index_date", (0, 10)),
                    ("covered_from", (-3, 5)),
                    ("covered_to", (5, 12)),
                ]
            },
        }
    )


@pytest.fixture(scope="module")
def match(finished):
    [compiled] = (finished.private / "build/target/compiled").rglob("matches.sql")

    def run(people, seed, ratio=1, earlier=()):
        people = people.with_columns(
            stratum=pl.format("{} {}", "sex", "birth_date"), excluded_from=pl.lit(None, pl.Date)
        )
        with database.connect() as connection:
            connection.register("given", people.to_arrow())
            connection.execute("attach ':memory:' as warehouse; use warehouse")
            for table in (
                "cohort.eligibility",
                "core.people",
                "internal.coverage",
                "internal.strata",
            ):
                connection.execute(f"create schema if not exists {table.split('.')[0]}")
                connection.execute(f"create table {table} as from given")
            connection.execute(f"""
                create schema settings; create table settings.cohort_rules as
                select 's' as study, {seed} as seed, 1.0 as prior_observation_years,
                    {ratio} as controls_per_case, null::int as min_age, null::int as max_age
            """)
            connection.execute(
                "create table internal.earlier_matches as select 's' as study, "
                "'p' || unnest(?::int[]) as case_id, 'p' || unnest(?::int[]) as control_id",
                [[case for case, _ in earlier], [control for _, control in earlier]],
            )
            return sorted(row[1:] for row in connection.sql(compiled.read_text()).fetchall())

    return run


def suits(case, control):
    return (
        case["has_disease_code"] > control["has_disease_code"]
        and (case["sex"], case["birth_date"]) == (control["sex"], control["birth_date"])
        and control["covered_from"] + timedelta(365) <= case["index_date"] <= control["covered_to"]
    )


@pytest.mark.parametrize(("seed", "size"), list(enumerate([2, 3, 5, 10, 30, 30, 100, 300, 1000])))
def test_pairs_suit_each_other_and_none_is_left_to_make(match, seed, size):
    people = population(seed, size)
    pairs, person = match(people, seed), people.to_dicts()
    matched = [key for pair in pairs for key in pair]
    assert len(matched) == len(set(matched))
    assert all(suits(person[case], person[control]) for case, control in pairs)
    left = [person[key] for key in set(range(size)) - set(matched)]
    assert not any(suits(case, control) for case in left for control in left)


def test_the_seed_decides_and_the_order_of_rows_does_not(match):
    people = population(0, 200)
    assert match(people, 1) == match(people.reverse(), 1) != match(people, 2)


@pytest.mark.parametrize("seed", range(4))
def test_further_controls_take_nobodys_first_and_leave_none_spare(match, seed):
    people = population(seed, 120)
    pairs, person = match(people, seed, ratio=3), people.to_dicts()
    served, used = Counter(case for case, _ in pairs), [control for _, control in pairs]
    assert set(match(people, seed)) <= set(pairs)
    assert len(used) == len(set(used))
    assert max(served.values()) <= 3
    assert all(suits(person[case], person[control]) for case, control in pairs)
    spare = [person[key] for key in set(range(120)) - set(used)]
    assert not any(suits(c, s) for c in person if served[c["person_key"]] < 3 for s in spare)


@pytest.mark.parametrize(("seed", "ratio"), [(0, 1), (1, 1), (2, 2), (3, 3)])
def test_an_earlier_match_holds_just_while_it_suits(match, seed, ratio):
    people = population(seed, 300)
    earlier = match(people.head(250), seed, ratio)
    # Newcomers join, and every tenth person's dates and disease change.
    other, is_changed = population(seed + 10, 300), np.arange(300) % 10 == 0
    people = pl.concat([people.filter(~is_changed), other.filter(is_changed)]).sort("person_key")
    pairs, person = match(people, seed, ratio, earlier), people.to_dicts()
    holding = {(case, control) for case, control in earlier if suits(person[case], person[control])}
    assert set() < holding < set(earlier)
    assert holding < set(pairs)
    assert all(suits(person[case], person[control]) for case, control in pairs)
    assert len({control for _, control in pairs}) == len(pairs)
    assert max(Counter(case for case, _ in pairs).values()) <= ratio
