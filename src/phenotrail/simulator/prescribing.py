"""Single and repeat prescriptions."""

import numpy as np

from phenotrail.simulator.catalogue import Catalogue
from phenotrail.simulator.course import Course, Events
from phenotrail.simulator.days import NEVER, after, day, start_of
from phenotrail.simulator.people import People
from phenotrail.simulator.sampling import repeat_rows

_FIRST_DAY = day("1990-01-01")
_MEAN_YEARS_ON_A_DRUG = 9


def draw_treatments(
    rng: np.random.Generator, catalogue: Catalogue, episodes: Events
) -> tuple[Events, np.ndarray]:
    """The first issue of a drug for some episodes, and whether each is for a long-term condition.

    Drugs follow episodes, coded or not, so they are evidence apart from the diagnoses.
    """
    drug_for = np.array(
        [catalogue.drug(name) if name else -1 for name in catalogue.conditions["drug"]]
    )
    treated = episodes.take((drug_for[episodes.item] >= 0) & (rng.random(len(episodes)) < 0.55))
    chronic = catalogue.condition("chronic")[treated.item]
    return Events(treated.person, treated.day, drug_for[treated.item]), chronic


def draw_prescriptions(
    rng: np.random.Generator,
    catalogue: Catalogue,
    people: People,
    course: Course,
    diabetes_starts: Events,
) -> Events:
    treatments, chronic = draw_treatments(rng, catalogue, course.episodes)
    long_term = treatments.take(chronic)
    stops = after(long_term.day, rng.exponential(_MEAN_YEARS_ON_A_DRUG, len(long_term)))
    repeats = _issue_repeats(
        rng,
        people.gp_end(course.death),
        len(catalogue.drugs),
        Events.concat(long_term, diabetes_starts),
        np.concatenate([stops, np.full(len(diabetes_starts), NEVER)]),
    )

    issues = Events.concat(treatments.take(~chronic), repeats)
    return keep_issued(catalogue, people, course.death, issues)


def keep_issued(catalogue: Catalogue, people: People, death: np.ndarray, issues: Events) -> Events:
    """The issues made while the person was registered and the drug was on sale."""
    launch = np.maximum(start_of(catalogue.drugs["from_year"].fill_null(0).to_numpy()), _FIRST_DAY)
    return issues.take(
        people.seen_by_gp(issues.person, issues.day, death) & (issues.day >= launch[issues.item])
    )


def _issue_repeats(
    rng: np.random.Generator, gp_end: np.ndarray, drugs: int, starts: Events, stops: np.ndarray
) -> Events:
    # Several reasons for one drug make one course, from the first start to the last stop.
    first = np.full((len(gp_end), drugs), NEVER)
    last = np.full_like(first, -NEVER)
    np.minimum.at(first, (starts.person, starts.item), starts.day)
    np.maximum.at(last, (starts.person, starts.item), stops)
    person, drug = np.nonzero(first < NEVER)
    start = first[person, drug]
    stop = np.minimum(last[person, drug], gp_end[person])

    # A person collects all their repeats together, on their own cycle.
    interval = rng.choice([28, 56, 84], len(gp_end), p=[0.1, 0.5, 0.4])[person]
    phase = rng.integers(0, 84, len(gp_end))[person]
    next_collection = start + 1 + (phase - start - 1) % interval
    rows, number = repeat_rows(np.maximum((stop - next_collection) // interval + 1, 0))
    repeats = Events(person[rows], next_collection[rows] + number * interval[rows], drug[rows])
    return Events.concat(Events(person, start, drug), repeats.take(rng.random(len(rows)) < 0.85))
