"""The measurements and administration that make up most of a GP record."""

import numpy as np

from phenotrail.simulator.catalogue import Catalogue
from phenotrail.simulator.course import Course, Events
from phenotrail.simulator.days import YEAR, day, start_of, year_of
from phenotrail.simulator.gp_diagnoses import computerisation
from phenotrail.simulator.people import People
from phenotrail.simulator.providers import GP_END
from phenotrail.simulator.sampling import repeat_rows, unit_gamma

_ROUTINE, _ILLNESS, _REVIEW = range(3)
# The chance of each panel of observations at a routine visit, an illness and a diabetes review.
_PANEL_CHANCES = {
    "contact": (1.0, 1.0, 1.0),
    "pressure": (0.36, 0.15, 0.95),
    "weight": (0.14, 0.04, 0.85),
    "lifestyle": (0.14, 0.04, 0.5),
    "renal": (0.14, 0.08, 0.8),
    "lipids": (0.1, 0.02, 0.7),
    "liver": (0.1, 0.05, 0.4),
    "blood_count": (0.11, 0.08, 0.25),
    "thyroid": (0.06, 0.03, 0.2),
    "glucose": (0.07, 0.03, 0.2),
    "hba1c": (0.01, 0.0, 0.95),
    "diabetes_review": (0.0, 0.0, 1.0),
}
_FIRST_DAY = day("1988-01-01")
_ROUTINE_VISITS = 90


def draw_observations(
    rng: np.random.Generator,
    catalogue: Catalogue,
    people: People,
    course: Course,
    diagnoses: Events,
    reviews: Events,
) -> Events:
    visits = _draw_visits(rng, people, course, diagnoses, reviews)
    chances = np.array(list(_PANEL_CHANCES.values())).T
    panel_done = rng.random((len(visits), len(_PANEL_CHANCES))) < chances[visits.item]

    table = catalogue.observations
    panel = [list(_PANEL_CHANCES).index(name) for name in table["panel"]]
    visit, row = np.nonzero(panel_done[:, panel])
    days = visits.day[visit]
    kept = (
        (rng.random(len(row)) < table["chance"].to_numpy()[row])
        & (days >= start_of(table["from_year"].fill_null(1900).to_numpy())[row])
        & (days < start_of(table["until_year"].fill_null(2100).to_numpy() + 1)[row])
    )
    term = table["term"].to_numpy().astype(np.int64)
    return Events(visits.person[visit], days, term[row]).take(kept)


def draw_values(
    rng: np.random.Generator, catalogue: Catalogue, people: People, course: Course, rows: Events
) -> np.ndarray:
    """A log-normal reading for each measurement, NaN for other rows.

    Terms that share a trait move together, as weight and body mass index do.
    """
    terms = catalogue.terms
    traits, trait_of_term = np.unique(terms["trait"].fill_null("").to_numpy(), return_inverse=True)
    usual = rng.normal(0, 0.85, (len(people), len(traits)))
    shift = np.column_stack(
        [course.trait_shifts.get(trait, np.zeros(len(people))) for trait in traits]
    )

    measured = terms["typical"].is_not_null().to_numpy()[rows.item]
    readings = rows.take(measured)
    person, trait = readings.person, trait_of_term[readings.item]
    years_ill = (readings.day - course.onset[person]) / YEAR
    progress = np.interp(years_ill, [-10, -1, 0, 15], [0, 0.3, 0.7, 1.1])
    score = usual[person, trait] + progress * shift[person, trait] + rng.normal(0, 0.4, len(person))

    typical, spread, decimals = (
        terms[column].to_numpy()[readings.item] for column in ("typical", "spread", "decimals")
    )
    values = np.full(len(rows), np.nan)
    values[measured] = np.round(typical * np.exp(spread * score) * 10**decimals) / 10**decimals
    return values


def _draw_visits(
    rng: np.random.Generator, people: People, course: Course, diagnoses: Events, reviews: Events
) -> Events:
    """Days on which the practice sees someone; the item is the kind of visit."""
    appetite = np.sqrt(people.frailty) * unit_gamma(rng, 5, len(people))
    age_factor = 1 + (1951 - year_of(people.birth)) * 0.02
    person, _ = repeat_rows(rng.poisson(_ROUTINE_VISITS * appetite * age_factor))
    # Routine testing grows steadily over the years.
    span = GP_END.max() - _FIRST_DAY
    days = _FIRST_DAY + (np.sqrt(rng.random(len(person))) * span).astype(np.int64)

    visits = Events.concat(
        Events(reviews.person, reviews.day, np.full(len(reviews), _REVIEW)),
        Events(diagnoses.person, diagnoses.day, np.full(len(diagnoses), _ILLNESS)),
        Events(person, days, np.full(len(person), _ROUTINE)),
    )
    visits = visits.take(
        people.seen_by_gp(visits.person, visits.day, course.death)
        & (rng.random(len(visits)) < computerisation(visits.day))
    )
    _, one_a_day = np.unique((visits.person << 20) + visits.day, return_index=True)
    return visits.take(one_a_day)
