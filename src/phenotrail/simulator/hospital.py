"""Hospital stays, their consultant episodes and diagnoses, and causes of death."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from phenotrail.simulator.catalogue import Catalogue
from phenotrail.simulator.course import Course, Events
from phenotrail.simulator.days import NEVER, year_of
from phenotrail.simulator.diabetes_care import draw_diabetes_terms
from phenotrail.simulator.people import People
from phenotrail.simulator.providers import HOSPITAL_START, ICD10_START
from phenotrail.simulator.sampling import repeat_rows


@dataclass(frozen=True)
class HospitalRecords:
    # person, stay, admitted, discharged, spell_seq, start, end, lacks_admission_date
    episodes: pl.DataFrame
    # person, stay, admitted, term, level, is_icd9, code; each stay's main diagnosis first
    diagnoses: pl.DataFrame


def draw_hospital_records(
    rng: np.random.Generator,
    catalogue: Catalogue,
    people: People,
    course: Course,
    diabetes_coding: np.ndarray,
) -> HospitalRecords:
    stays = _draw_stays(rng, catalogue, people, course)
    return HospitalRecords(
        _split_into_episodes(rng, stays, people.hospital_end(course.death)),
        _draw_diagnoses(rng, catalogue, course, diabetes_coding, stays),
    )


def draw_causes_of_death(
    rng: np.random.Generator, catalogue: Catalogue, people: People, course: Course
) -> pl.DataFrame:
    """person, level, code: a fatal condition, likelier one they had, and at times diabetes."""
    dead = np.flatnonzero(course.death != NEVER)
    had = _first_episodes(catalogue, course)[dead] <= course.death[dead, None]
    weight = catalogue.condition("fatal") * catalogue.suits(people.is_male[dead]) * (1 + 12 * had)
    # The first of exponential clocks to ring is a draw in proportion to the weights.
    cause = np.argmax(weight / rng.exponential(size=weight.shape), axis=1)
    with_diabetes = dead[(course.onset[dead] != NEVER) & (rng.random(len(dead)) < 0.4)]
    diabetes = np.full(len(with_diabetes), catalogue.diabetes_terms("unspecified")[0])
    return pl.DataFrame(
        {
            "person": np.concatenate([dead, with_diabetes]),
            "level": np.repeat([1, 2], [len(dead), len(with_diabetes)]),
            "code": catalogue.terms["icd10"].gather(np.concatenate([cause, diabetes])),
        }
    ).sort("person", "level")


def _first_episodes(catalogue: Catalogue, course: Course) -> np.ndarray:
    """People by conditions: the day of the first episode."""
    first = np.full((len(course.onset), len(catalogue.conditions)), NEVER)
    np.minimum.at(first, (course.episodes.person, course.episodes.item), course.episodes.day)
    return first


def _draw_stays(
    rng: np.random.Generator, catalogue: Catalogue, people: People, course: Course
) -> Events:
    """Episodes that lead to an admission, by person and day, at most one a day."""
    person, days, condition = course.episodes.person, course.episodes.day, course.episodes.item
    has_icd9 = catalogue.conditions["icd9"].is_not_null().to_numpy()
    stays = course.episodes.take(
        (rng.random(len(person)) < catalogue.condition("admitted")[condition])
        & people.can_be_admitted[person]
        & (days >= HOSPITAL_START[people.provider[person]])
        & (days <= people.hospital_end(course.death)[person])
        & (has_icd9[condition] | (days >= ICD10_START))
    )
    _, one_a_day = np.unique((stays.person << 20) + stays.day, return_index=True)
    return stays.take(one_a_day)


def _split_into_episodes(
    rng: np.random.Generator, stays: Events, records_end: np.ndarray
) -> pl.DataFrame:
    count = len(stays)
    nights = np.where(rng.random(count) < 0.5, 0, rng.geometric(0.17, count))
    next_admission = np.full(count, NEVER)
    next_admission[:-1] = np.where(np.diff(stays.person) == 0, stays.day[1:], NEVER)
    discharged = np.minimum.reduce(
        [stays.day + nights, next_admission - 1, records_end[stays.person]]
    )
    nights = discharged - stays.day

    episodes = 1 + (nights >= 3) * rng.binomial(2, 0.25, count)
    stay, number = repeat_rows(episodes)
    admitted = stays.day[stay]
    return pl.DataFrame(
        {
            "person": stays.person[stay],
            "stay": stay,
            "admitted": admitted,
            "discharged": discharged[stay],
            "spell_seq": number,
            "start": admitted + nights[stay] * number // episodes[stay],
            "end": admitted + nights[stay] * (number + 1) // episodes[stay],
            "lacks_admission_date": (rng.random(count) < 0.02)[stay],
        }
    )


def _draw_diagnoses(
    rng: np.random.Generator,
    catalogue: Catalogue,
    course: Course,
    diabetes_coding: np.ndarray,
    stays: Events,
) -> pl.DataFrame:
    """The reason for each stay, then diabetes and other long-term conditions the person has."""
    every_stay = np.arange(len(stays))
    # Hospitals list more of a patient's other conditions as the years go by.
    depth = np.interp(year_of(stays.day), [1995, 2020], [0.08, 0.3])
    known = _first_episodes(catalogue, course)[stays.person] < stays.day[:, None]
    known[every_stay, stays.item] = False
    other_stay, other = np.nonzero(known & catalogue.condition("chronic"))
    listed = rng.random(len(other)) < depth[other_stay]
    other_stay, other = other_stay[listed], other[listed]

    # A complication is never coded without diabetes itself, whose fourth character it sets.
    dagger = catalogue.conditions["dagger"].fill_null("9").cast(pl.Int64).to_numpy()
    fourth_character = dagger[stays.item]
    np.minimum.at(fourth_character, other_stay, dagger[other])
    mentioned = (stays.day >= course.onset[stays.person]) & (rng.random(len(stays)) < 0.8)
    diabetes_stay = np.flatnonzero(mentioned | (fourth_character != 9))
    diabetes = draw_diabetes_terms(
        rng, catalogue, course, diabetes_coding, stays.take(diabetes_stay), vary_wording=False
    )

    stay = np.concatenate([every_stay, diabetes_stay, other_stay])
    term = np.concatenate([stays.item, diabetes, other])
    rows = pl.DataFrame(
        {
            "person": stays.person[stay],
            "stay": stay,
            "admitted": stays.day[stay],
            "term": term,
            "level": np.repeat([1, 2], [len(stays), len(stay) - len(stays)]),
            "is_icd9": stays.day[stay] < ICD10_START,
            "fourth_character": fourth_character[stay],
        }
    ).hstack(catalogue.terms.select("icd9", "icd10", "diabetes_type")[term])
    code = (
        pl.when("is_icd9")
        .then("icd9")
        .when(pl.col("diabetes_type").is_not_null())
        .then(pl.col("icd10").str.head(3) + pl.col("fourth_character").cast(pl.String))
        .otherwise("icd10")
    )
    return (
        rows.select("person", "stay", "admitted", "term", "level", "is_icd9", code=code)
        .drop_nulls("code")
        .sort("stay", maintain_order=True)
    )
