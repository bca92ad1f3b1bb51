"""Turns people and their course into the records that every file format then writes."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from phenotrail.simulator.catalogue import Catalogue
from phenotrail.simulator.consultations import draw_observations, draw_values
from phenotrail.simulator.course import Course, Events
from phenotrail.simulator.days import UNDATED
from phenotrail.simulator.diabetes_care import draw_care
from phenotrail.simulator.gp_diagnoses import code_episodes, keep_visible
from phenotrail.simulator.hospital import (
    HospitalRecords,
    draw_causes_of_death,
    draw_hospital_records,
)
from phenotrail.simulator.people import People
from phenotrail.simulator.prescribing import draw_prescriptions
from phenotrail.simulator.providers import CodingHabits


@dataclass(frozen=True)
class Records:
    """One batch. `person` is everywhere a position in `people`, and days may be UNDATED."""

    people: People
    death: np.ndarray
    diabetes_coding: np.ndarray
    clinical: Events
    values: np.ndarray  # one per clinical row, NaN where there is none
    prescriptions: Events
    hospital: HospitalRecords
    causes_of_death: pl.DataFrame


def draw_records(
    rng: np.random.Generator,
    catalogue: Catalogue,
    habits: CodingHabits,
    people: People,
    course: Course,
) -> Records:
    care = draw_care(rng, catalogue, course)
    coded = code_episodes(rng, catalogue, habits, people, course.episodes)
    coded = Events.concat(care.diagnoses, coded)
    diagnoses = keep_visible(rng, catalogue, people, course.death, coded)
    observations = draw_observations(rng, catalogue, people, course, diagnoses, care.reviews)
    clinical = Events.concat(diagnoses, observations).in_order()
    prescriptions = draw_prescriptions(rng, catalogue, people, course, care.drug_starts).in_order()

    # Diagnoses lose their date most often, because they are the rows entered from memory.
    is_diagnosis = clinical.item < catalogue.observations["term"][0]
    return Records(
        people=people,
        death=course.death,
        diabetes_coding=care.coding,
        clinical=_lose_dates(rng, clinical, np.where(is_diagnosis, 0.012, 0.001)),
        values=draw_values(rng, catalogue, people, course, clinical),
        prescriptions=_lose_dates(rng, prescriptions, 0.0003),
        hospital=draw_hospital_records(rng, catalogue, people, course, care.coding),
        causes_of_death=draw_causes_of_death(rng, catalogue, people, course),
    )


def _lose_dates(rng: np.random.Generator, events: Events, chance: np.ndarray | float) -> Events:
    lost = np.flatnonzero(rng.random(len(events)) < chance)
    days = events.day.copy()
    days[lost] = rng.choice(UNDATED, len(lost))
    return events.on(days)
