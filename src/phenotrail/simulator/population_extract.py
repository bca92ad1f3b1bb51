"""Records a benchmark population: GP diagnoses and first prescriptions, in the events format."""

from dataclasses import replace

import numpy as np
import polars as pl

from phenotrail.simulator.course import Events
from phenotrail.simulator.days import NEVER, after, as_text, year_of
from phenotrail.simulator.diseases import Disease, catalogue_without
from phenotrail.simulator.events_format import event_keys, people_table, prescription_events
from phenotrail.simulator.gp_diagnoses import code_episodes, keep_visible
from phenotrail.simulator.people import People
from phenotrail.simulator.population_course import (
    PopulationCourse,
    draw_population_course,
    draw_themes,
)
from phenotrail.simulator.populations import Population
from phenotrail.simulator.prescribing import draw_treatments, keep_issued
from phenotrail.simulator.providers import draw_habits
from phenotrail.simulator.sampling import repeat_rows
from phenotrail.simulator.truth import TRUTH_FILE
from phenotrail.simulator.wordings import Wordings

_DRIFT_YEARS = (1990, 2016)
_LARGEST_DRIFT = 0.5


class PopulationExtract:
    """Holds what a seed chooses once for everyone: themes, coding habits, drift and wordings."""

    def __init__(self, rng: np.random.Generator, population: Population, disease: Disease) -> None:
        self.population, self.disease = population, disease
        self.catalogue = catalogue_without(disease)
        self.themes = draw_themes(rng, self.catalogue, disease)
        self.habits = draw_habits(rng, self.catalogue)
        self.drift = rng.uniform(-_LARGEST_DRIFT, _LARGEST_DRIFT, len(self.catalogue.conditions))
        self.wordings = Wordings(rng, self.catalogue) if population.has_many_wordings else None

    def draw_tables(self, rng: np.random.Generator, people: People) -> dict[str, pl.DataFrame]:
        # There are no hospital records to fall back on.
        people = replace(people, has_gp_records=np.ones(len(people), bool))
        course = draw_population_course(
            rng, self.catalogue, people, self.population, self.disease, self.themes
        )
        treatments, _ = draw_treatments(rng, self.catalogue, course.episodes)
        issues = keep_issued(self.catalogue, people, course.death, treatments).in_order()
        events = [
            self._diagnoses(rng, people, course),
            self._disease_codes(rng, people, course),
            prescription_events(self.catalogue, people, issues),
        ]
        return {
            "people.csv": people_table(people, course.death).with_columns(
                provider=people.provider + 1
            ),
            "events.csv": pl.concat(events, how="diagonal"),
            TRUTH_FILE: _truth_table(people, course),
        }

    def _diagnoses(
        self, rng: np.random.Generator, people: People, course: PopulationCourse
    ) -> pl.DataFrame:
        # Over the years, each condition comes into fashion or goes out of it.
        drift = self.drift[course.episodes.item]
        lateness = np.interp(year_of(course.episodes.day), _DRIFT_YEARS, (0, 1))
        missed = np.where(drift > 0, drift * (1 - lateness), -drift * lateness)
        noticed = course.episodes.take(rng.random(len(missed)) >= missed)

        coded = code_episodes(rng, self.catalogue, self.habits, people, noticed)
        rows = keep_visible(rng, self.catalogue, people, course.death, coded).in_order()
        if self.wordings:
            codes = self.wordings.draw_codes(rng, people, rows)
        else:
            conditions = self.catalogue.conditions
            codes = conditions.select(vocabulary=pl.lit("icd10"), code="icd10")[rows.item]
        return event_keys(people, rows.person, rows.day, "gp").hstack(codes)

    def _disease_codes(
        self, rng: np.random.Generator, people: People, course: PopulationCourse
    ) -> pl.DataFrame:
        """A code at onset, and a few at later reviews."""
        person, number = repeat_rows((course.onset < NEVER) * rng.integers(2, 6, len(people)))
        days = after(course.onset[person], (number > 0) * rng.exponential(4, len(person)))
        rows = Events(person, days, number).take(people.seen_by_gp(person, days, course.death))
        return event_keys(people, rows.person, rows.day, "gp").with_columns(
            vocabulary=pl.lit("icd10"), code=pl.lit(self.disease.icd10)
        )


def _truth_table(people: People, course: PopulationCourse) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "person_id": people.person_id,
            "subtype": pl.Series(course.subtype).replace("", None),
            "onset_date": as_text(course.onset),
            "severity": pl.Series(course.severity.round(3), nan_to_null=True),
            "provider": people.provider + 1,
            "frailty": people.frailty.round(3),
        }
    )
