"""Which episodes a GP codes, how often, and under what date."""

import numpy as np

from phenotrail.simulator.catalogue import Catalogue
from phenotrail.simulator.course import Events
from phenotrail.simulator.days import after, year_of
from phenotrail.simulator.people import People
from phenotrail.simulator.providers import CodingHabits
from phenotrail.simulator.sampling import repeat_rows


def computerisation(days: np.ndarray) -> np.ndarray:
    """The share of GP activity that is recorded, which grows as practices leave paper behind."""
    return np.interp(year_of(days), [1980, 1990, 1996, 2004], [0.1, 0.45, 0.8, 1.0])


def code_episodes(
    rng: np.random.Generator,
    catalogue: Catalogue,
    habits: CodingHabits,
    people: People,
    episodes: Events,
) -> Events:
    """Every GP diagnosis but the studied disease, whether or not the extract covers its day."""
    chance = habits.recorded[people.provider[episodes.person], episodes.item]
    coded = episodes.take(rng.random(len(episodes)) < chance * computerisation(episodes.day))

    chronic = catalogue.condition("chronic")[coded.item]
    recodings = chronic * habits.recodings[people.provider[coded.person]]
    recoded = coded.take(repeat_rows(rng.poisson(recodings))[0])
    recoded = recoded.on(after(recoded.day, rng.exponential(2.5, len(recoded))))

    # A few episodes bring a burst of visits within weeks.
    extra_visits = (rng.random(len(coded)) < 0.1) * rng.geometric(0.45, len(coded))
    rows, number = repeat_rows(extra_visits)
    burst = coded.take(rows)
    burst = burst.on(burst.day + (number + 1) * rng.integers(2, 15, len(coded))[rows])
    return Events.concat(coded, recoded, burst)


def keep_visible(
    rng: np.random.Generator,
    catalogue: Catalogue,
    people: People,
    death: np.ndarray,
    diagnoses: Events,
) -> Events:
    """Diagnoses made while registered, and long-term ones copied in from earlier notes."""
    diagnoses = diagnoses.in_order()
    person, days = diagnoses.person, diagnoses.day
    # Diabetes terms have no `chronic` flag of their own.
    long_term = catalogue.terms["chronic"].fill_null(True).to_numpy()[diagnoses.item]
    earlier = diagnoses.take(
        long_term & people.has_gp_records[person] & (days < people.registered[person])
    )
    _, first = np.unique(earlier.person * len(catalogue.terms) + earlier.item, return_index=True)
    copied = earlier.take(first)
    # Some practices keep the original date; others stamp the day of registration.
    keeps_dates = (rng.random(len(people)) < 0.5)[copied.person]
    copied = copied.on(np.where(keeps_dates, copied.day, people.registered[copied.person]))
    return Events.concat(diagnoses.take(people.seen_by_gp(person, days, death)), copied)
