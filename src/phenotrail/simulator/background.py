"""Illness and death that have nothing to do with subtypes: ageing, frailty and proneness."""

import numpy as np

from phenotrail.simulator.catalogue import Catalogue
from phenotrail.simulator.course import Events
from phenotrail.simulator.days import NEVER, YEAR, after, day
from phenotrail.simulator.people import People
from phenotrail.simulator.providers import DEATHS_END
from phenotrail.simulator.sampling import poisson_cells, unit_gamma

_FIRST_DAY = day("1980-01-01")
_REFERENCE_AGE = 55
# Gompertz mortality: deaths per year at the reference age, and their growth per year of age.
_DEATH_RATE = 0.0025
_DEATH_GROWTH = 0.09


def draw_unrelated_episodes(
    rng: np.random.Generator, catalogue: Catalogue, people: People
) -> Events:
    """A Poisson process for each person and condition, whose rate is exponential in age."""
    groups, group = np.unique(catalogue.condition("group"), return_inverse=True)
    # Most people have little of a group and a few have much: loud structure that is no subtype.
    proneness = unit_gamma(rng, 0.4, (len(people), len(groups)))[:, group]
    rate = catalogue.condition("rate") / 1000 * proneness * people.frailty[:, None]

    # The offset keeps the integral defined for conditions that do not change with age.
    growth = np.log(catalogue.condition("ageing")) / 10 + 1e-6
    first_age = np.maximum((_FIRST_DAY - people.birth) / YEAR, 18)
    last_age = (DEATHS_END - people.birth) / YEAR
    low = np.exp(np.outer(first_age - _REFERENCE_AGE, growth))
    high = np.exp(np.outer(last_age - _REFERENCE_AGE, growth))

    expected = rate * (high - low) / growth * catalogue.suits(people.is_male)
    person, condition = poisson_cells(rng, expected)
    position = low[person, condition] + rng.random(len(person)) * (high - low)[person, condition]
    age = _REFERENCE_AGE + np.log(position) / growth[condition]
    return Events(person, after(people.birth[person], age), condition)


def draw_death(
    rng: np.random.Generator, people: People, alive_on: np.ndarray, hazard_ratio: np.ndarray | float
) -> np.ndarray:
    """The day of death of people alive on a given day; NEVER if the registry ends first."""
    age = (alive_on - people.birth) / YEAR
    hazard = _DEATH_RATE * np.exp(_DEATH_GROWTH * (age - _REFERENCE_AGE))
    hazard *= hazard_ratio * people.frailty * np.where(people.is_male, 1.25, 0.8)
    years = np.log1p(_DEATH_GROWTH * rng.exponential(size=len(people)) / hazard) / _DEATH_GROWTH
    death = after(alive_on + 1, years)
    return np.where(death <= DEATHS_END, death, NEVER)
