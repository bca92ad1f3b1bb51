"""How diabetes is coded, reviewed and treated."""

from dataclasses import dataclass

import numpy as np

from phenotrail.simulator.catalogue import Catalogue
from phenotrail.simulator.course import Course, Events
from phenotrail.simulator.days import NEVER, YEAR, after, day
from phenotrail.simulator.providers import DEATHS_END
from phenotrail.simulator.sampling import repeat_rows

# The GP contract of April 2004 paid for typed codes.
_TYPED_CODES_USUAL = day("2004-04-01")


@dataclass(frozen=True)
class DiabetesCare:
    coding: np.ndarray  # per person: "consistent", "conflicting", "unspecified" or ""
    diagnoses: Events
    reviews: Events  # the items mean nothing
    drug_starts: Events


def draw_care(rng: np.random.Generator, catalogue: Catalogue, course: Course) -> DiabetesCare:
    has_diabetes = course.onset != NEVER
    style = rng.choice(
        ["consistent", "conflicting", "unspecified"], len(has_diabetes), p=[0.86, 0.08, 0.06]
    )
    coding = np.where(has_diabetes, style, "")

    years_ill = np.maximum(DEATHS_END - course.onset, 0) / YEAR
    person, number = repeat_rows(rng.poisson(years_ill * 1.2))
    review_days = after(course.onset[person], rng.random(len(person)) * years_ill[person])
    reviews = Events(person, review_days, number)

    # The diagnosis is coded at onset, and again at some reviews.
    ill = np.flatnonzero(has_diabetes)
    coded = Events.concat(
        Events(ill, course.onset[ill], ill), reviews.take(rng.random(len(reviews)) < 0.3)
    )
    terms = draw_diabetes_terms(rng, catalogue, course, coding, coded, vary_wording=True)
    return DiabetesCare(
        coding=coding,
        diagnoses=Events(coded.person, coded.day, terms),
        reviews=reviews,
        drug_starts=_draw_drug_starts(rng, catalogue, course),
    )


def draw_diabetes_terms(
    rng: np.random.Generator,
    catalogue: Catalogue,
    course: Course,
    coding: np.ndarray,
    occasions: Events,
    vary_wording: bool,
) -> np.ndarray:
    """The term that is written down on each occasion, which may be vague or of the wrong type."""
    count = len(occasions)
    style = coding[occasions.person]
    mistaken = (style == "conflicting") & (rng.random(count) < 0.35)
    as_type1 = (course.diabetes_type[occasions.person] == "type1") != mistaken
    vague = rng.random(count) < np.where(occasions.day < _TYPED_CODES_USUAL, 0.2, 0.03)

    def pick(diabetes_type: str) -> np.ndarray:
        terms = catalogue.diabetes_terms(diabetes_type)
        varies = vary_wording & (rng.random(count) < 0.4)
        return np.where(varies, rng.choice(terms, count), terms[0]).astype(np.int64)

    return np.select(
        [vague | (style == "unspecified"), as_type1],
        [pick("unspecified"), pick("type1")],
        pick("type2"),
    )


def _draw_drug_starts(rng: np.random.Generator, catalogue: Catalogue, course: Course) -> Events:
    """Type 2 climbs from metformin to insulin, faster when severe; type 1 starts on insulin."""
    count = len(course.onset)
    is_type1 = course.diabetes_type == "type1"
    is_type2 = course.diabetes_type == "type2"

    def step(previous: np.ndarray, chance: float, mean_years: float) -> np.ndarray:
        start = after(previous, rng.exponential(mean_years / course.severity))
        return np.where(rng.random(count) < chance, start, NEVER)

    metformin = step(np.where(is_type2, course.onset, NEVER), 0.87, 1.0)
    gliclazide = step(metformin, 0.8, 3.5)
    insulin = np.where(is_type1, course.onset, step(gliclazide, 0.55, 7))
    starts = {
        "metformin": metformin,
        "gliclazide": gliclazide,
        "pioglitazone": step(gliclazide, 0.2, 4),
        "sitagliptin": step(metformin, 0.25, 8),
        "isophane insulin": np.where(insulin < day("2002-01-01"), insulin, NEVER),
        "insulin glargine": insulin,
        "insulin aspart": np.where(is_type1, insulin, step(insulin, 0.4, 3)),
        "blood glucose testing strips": np.minimum(insulin, step(gliclazide, 0.4, 1)),
        "simvastatin": step(course.onset, 0.6, 3),
        "ramipril": step(course.onset, 0.25, 4),
        "aspirin": step(course.onset, 0.15, 4),
    }
    days = np.column_stack(list(starts.values()))
    person, column = np.nonzero(days < NEVER)
    drug = np.array([catalogue.drug(ingredient) for ingredient in starts])
    return Events(person, days[person, column], drug[column])
