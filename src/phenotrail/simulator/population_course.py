"""Who falls ill in a benchmark population, with which episodes, and when they die."""

from dataclasses import dataclass

import numpy as np

from phenotrail.simulator.background import draw_death, draw_unrelated_episodes
from phenotrail.simulator.catalogue import Catalogue
from phenotrail.simulator.course import Events
from phenotrail.simulator.days import NEVER, after, start_of, year_of
from phenotrail.simulator.diseases import Disease
from phenotrail.simulator.people import People
from phenotrail.simulator.populations import THEMES, Excess, Population
from phenotrail.simulator.sampling import poisson_cells, unit_gamma

_CASE_SHARE = 0.39
_THEME_SIZE = 7
# Yearly episodes per 1,000 people. Commoner conditions would make some seeds far harder.
_COMMONEST_RATE = 15
# What all cases have in excess in the disease's own organ system.
_SHARED = Excess(np.array([3.0]), peak=2.0, spread=6.0)


@dataclass(frozen=True)
class PopulationCourse:
    """One array element per person, except in `episodes`."""

    onset: np.ndarray  # NEVER without the disease
    subtype: np.ndarray  # "" without the disease
    severity: np.ndarray
    death: np.ndarray
    episodes: Events


def draw_themes(rng: np.random.Generator, catalogue: Catalogue, disease: Disease) -> np.ndarray:
    """(THEMES + 1, conditions): each condition's share of a theme. The last is the disease's."""
    # A condition of one sex would make subtypes follow sex.
    is_usable = catalogue.conditions["sex"].is_null().to_numpy() & (
        catalogue.condition("rate") <= _COMMONEST_RATE
    )
    group = catalogue.condition("group")
    names, sizes = np.unique(group[is_usable], return_counts=True)
    candidates = names[(sizes >= _THEME_SIZE) & (names != disease.group)]
    systems = [*rng.choice(candidates, THEMES, replace=False), disease.group]
    shares = np.zeros((len(systems), len(group)))
    for theme, system in enumerate(systems):
        members = rng.permutation(np.flatnonzero(is_usable & (group == system)))[:_THEME_SIZE]
        shares[theme, members] = rng.dirichlet(np.full(len(members), 6))
    return shares


def draw_population_course(
    rng: np.random.Generator,
    catalogue: Catalogue,
    people: People,
    population: Population,
    disease: Disease,
    themes: np.ndarray,
) -> PopulationCourse:
    count = len(people)
    # Whoever dies first never has the disease; the others face its higher hazard from onset.
    death = draw_death(rng, people, people.entry, 1.0)
    onset = _draw_onset(rng, people, disease)
    is_case = onset < death
    onset = np.where(is_case, onset, NEVER)

    subtype = rng.choice(population.k, count, p=population.shares)
    shape = population.severity_shape
    scale = np.ones(count) if shape is None else unit_gamma(rng, shape, count)
    excess = population.draw_excess(rng, subtype)
    severity = scale * excess.burden
    hazard_ratio = (
        disease.death_hazard_ratio * np.array(population.death_hazard_ratios)[subtype] * severity
    )
    death_if_ill = draw_death(rng, people, np.maximum(people.entry, onset), hazard_ratio)

    scale *= is_case
    return PopulationCourse(
        onset=onset,
        subtype=np.where(is_case, np.array(population.subtypes)[subtype], ""),
        severity=np.where(is_case, severity, np.nan),
        death=np.where(is_case, death_if_ill, death),
        episodes=Events.concat(
            draw_unrelated_episodes(rng, catalogue, people),
            _draw_extra_episodes(rng, onset, scale, excess, themes[:THEMES]),
            _draw_extra_episodes(rng, onset, scale, _SHARED, themes[THEMES:]),
        ),
    )


def _draw_onset(rng: np.random.Generator, people: People, disease: Disease) -> np.ndarray:
    earliest = np.clip(year_of(people.birth) + disease.earliest_age, 1996, 2010)
    onset = start_of(rng.uniform(earliest, 2012))
    risk = _CASE_SHARE * np.where(people.is_male, 1.1, 0.91)
    return np.where(rng.random(len(people)) < risk, onset, NEVER)


def _draw_extra_episodes(
    rng: np.random.Generator,
    onset: np.ndarray,
    scale: np.ndarray,
    excess: Excess,
    themes: np.ndarray,
) -> Events:
    theme, condition = np.nonzero(themes)
    expected = (scale[:, None] * excess.episodes)[:, theme] * themes[theme, condition]
    # A person's trouble recurs in the same few conditions.
    person, column = poisson_cells(rng, expected * unit_gamma(rng, 1.5, expected.shape))
    peak, spread = (
        np.broadcast_to(years, (len(onset), len(themes)))[person, theme[column]]
        for years in (excess.peak, excess.spread)
    )
    return Events(person, after(onset[person], rng.normal(peak, spread)), condition[column])
