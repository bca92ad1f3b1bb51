"""The disease model: type 2 diabetes with four subtypes that differ by organ system."""

import numpy as np

from phenotrail.simulator.background import draw_death, draw_unrelated_episodes
from phenotrail.simulator.catalogue import Catalogue
from phenotrail.simulator.course import Course, Events
from phenotrail.simulator.days import NEVER, after, start_of, year_of
from phenotrail.simulator.people import ETHNICITIES, People
from phenotrail.simulator.sampling import poisson_cells, unit_gamma

SUBTYPES = ("cardiovascular", "kidney", "eye_nerve", "metabolic")
_SHARES = (0.27, 0.21, 0.23, 0.29)
_DEATH_HAZARD_RATIOS = np.array([2.6, 2.3, 1.5, 1.1])

# The catalogue's groups in which diabetes adds episodes, and how many it adds over a whole course.
_SYSTEMS = ("heart", "kidney", "eye_nerve", "metabolic")
_EXTRA_EPISODES = np.array(
    [
        [15.0, 1.5, 1.5, 1.5],
        [2.0, 15.0, 1.5, 1.5],
        [1.5, 1.5, 17.0, 1.5],
        [1.2, 1.0, 1.2, 8.0],
    ]
)
_TYPE1_EXTRA_EPISODES = np.array([1.5, 2.0, 4.0, 0.0])
# The standard deviation, in years, of an episode's time around its condition's usual lag.
_TIME_SPREAD = 5.0

_TYPE2_SHARE = 0.35
_TYPE1_SHARE = 0.015


def draw_course(rng: np.random.Generator, catalogue: Catalogue, people: People) -> Course:
    count = len(people)
    is_type1 = rng.random(count) < _TYPE1_SHARE
    is_type2 = ~is_type1 & (rng.random(count) < _type2_risk(people))
    onset = np.select(
        [is_type2, is_type1],
        [_draw_type2_onset(rng, people), after(people.birth, rng.uniform(8, 34, count))],
        NEVER,
    )

    # Whoever dies first never has the disease; the others face its higher hazard from onset.
    death = draw_death(rng, people, people.entry, 1.0)
    falls_ill = onset < death
    is_type2 &= falls_ill
    onset = np.where(falls_ill, onset, NEVER)
    subtype = rng.choice(len(SUBTYPES), count, p=_SHARES)
    severity = unit_gamma(rng, 7, count)
    hazard_ratio = np.where(is_type2, _DEATH_HAZARD_RATIOS[subtype], 2.0) * np.sqrt(severity)
    death_if_ill = draw_death(rng, people, np.maximum(people.entry, onset), hazard_ratio)

    # Each person's own mix of systems is what makes the subtypes overlap.
    load = is_type2[:, None] * _EXTRA_EPISODES[subtype] + is_type1[:, None] * _TYPE1_EXTRA_EPISODES
    load *= severity[:, None] * unit_gamma(rng, 12, load.shape)
    heart, kidney, eye_nerve, metabolic = load.T
    return Course(
        diabetes_type=np.select([is_type2, is_type1], ["type2", "type1"], ""),
        onset=onset,
        subtype=np.where(is_type2, np.array(SUBTYPES)[subtype], ""),
        severity=severity,
        death=np.where(falls_ill, death_if_ill, death),
        trait_shifts={
            "glucose": falls_ill * (3.8 + np.sqrt(eye_nerve) * 0.45),
            "kidney": np.minimum(kidney * 0.17, 6),
            "pressure": np.sqrt(heart + kidney) * 0.15,
            "weight": is_type2 * 0.5 + np.sqrt(metabolic) * 0.25,
            "liver": np.sqrt(metabolic) * 0.25,
        },
        episodes=Events.concat(
            draw_unrelated_episodes(rng, catalogue, people),
            _draw_extra_episodes(rng, catalogue, people, onset, load),
        ),
    )


def _type2_risk(people: People) -> np.ndarray:
    higher_risk = np.array([group in ("Asian", "Black") for _, group, _ in ETHNICITIES])
    return (
        _TYPE2_SHARE
        * np.where(people.is_male, 1.18, 0.84)
        * np.where(higher_risk[people.ethnicity], 1.4, 1.0)
        * (1 + (1951 - year_of(people.birth)) * 0.015)
    )


def _draw_type2_onset(rng: np.random.Generator, people: People) -> np.ndarray:
    earliest = np.maximum(1992, year_of(people.birth) + 36)
    usual = rng.uniform(earliest, 2013)
    recent = rng.uniform(2013, 2020, len(people))
    return start_of(np.where(rng.random(len(people)) < 0.05, recent, usual))


def _draw_extra_episodes(
    rng: np.random.Generator,
    catalogue: Catalogue,
    people: People,
    onset: np.ndarray,
    load: np.ndarray,
) -> Events:
    """Share each system's load among its conditions, and time the episodes around onset."""
    in_system = catalogue.condition("group") == np.array(_SYSTEMS)[:, None]
    share = in_system * catalogue.condition("excess")
    share /= share.sum(axis=1, keepdims=True)
    expected = (load[:, :, None] * share).sum(axis=1) * catalogue.suits(people.is_male)
    # A person's trouble recurs in the same few conditions.
    person, condition = poisson_cells(rng, expected * unit_gamma(rng, 1.5, expected.shape))

    years = rng.normal(catalogue.condition("lag")[condition], _TIME_SPREAD)
    is_complication = catalogue.conditions["dagger"].is_not_null().to_numpy()[condition]
    years = np.where(is_complication, np.abs(years), years)
    episodes = Events(person, after(onset[person], years), condition)
    return episodes.take(episodes.day > after(people.birth, np.full(len(people), 18))[person])
