"""Who the people are, and when they are registered with a GP. Nothing here depends on disease."""

from dataclasses import dataclass

import numpy as np

from phenotrail.simulator import providers
from phenotrail.simulator.days import NEVER, after, day
from phenotrail.simulator.sampling import unit_gamma

FIRST_ID = 1_000_001

# UK Biobank's field 21000: code, top-level group, share of people.
ETHNICITIES = (
    (1001, "White", 0.85),
    (1002, "White", 0.025),
    (1003, "White", 0.03),
    (2001, "Mixed", 0.008),
    (3001, "Asian", 0.025),
    (3002, "Asian", 0.012),
    (4001, "Black", 0.015),
    (4002, "Black", 0.012),
    (5, "Chinese", 0.006),
    (6, "Other", 0.01),
    (-1, None, 0.002),
    (-3, None, 0.005),
)


@dataclass(frozen=True)
class People:
    """One array element per person. A day that never comes is NEVER."""

    person_id: np.ndarray
    is_male: np.ndarray
    birth: np.ndarray
    entry: np.ndarray
    ethnicity: np.ndarray  # a position in ETHNICITIES
    provider: np.ndarray
    frailty: np.ndarray
    has_gp_records: np.ndarray
    can_be_admitted: np.ndarray
    registered: np.ndarray
    moved: np.ndarray  # the last day at a first practice
    rejoined: np.ndarray  # the first day at a second one
    left: np.ndarray

    def __len__(self) -> int:
        return len(self.person_id)

    def gp_end(self, death: np.ndarray) -> np.ndarray:
        return np.minimum.reduce([self.left, death, providers.GP_END[self.provider]])

    def hospital_end(self, death: np.ndarray) -> np.ndarray:
        return np.minimum(death, providers.HOSPITAL_END[self.provider])

    def seen_by_gp(self, person: np.ndarray, days: np.ndarray, death: np.ndarray) -> np.ndarray:
        """Whether a record of each person on each day would reach the GP extract."""
        between_practices = (days > self.moved[person]) & (days < self.rejoined[person])
        return (
            self.has_gp_records[person]
            & (days >= self.registered[person])
            & (days <= self.gp_end(death)[person])
            & ~between_practices
        )


def draw_people(rng: np.random.Generator, first: int, count: int) -> People:
    """People number `first` onwards, counting from 0."""
    # Recruits lean old. Only the month of birth is released, so everyone is born on the 15th.
    month = np.datetime64("1937-01") + (rng.beta(1.3, 1.8, count) * 34 * 12).astype(np.int64)
    entry = rng.integers(day("2006-04-01"), day("2010-10-01"), count)

    # Everyone is with their last practice by entry, and so before they can die or leave.
    early = rng.integers(day("1975-01-01"), day("1990-01-01"), count)
    late = rng.integers(day("1990-01-01"), entry - 30)
    registered = np.where(rng.random(count) < 0.12, late, early)
    gap = np.where(rng.random(count) < 0.2, rng.integers(60, 900, count), 1)
    moved = rng.integers(registered + 1, entry)
    moves = (rng.random(count) < 0.35) & (moved + gap < entry)
    leaves = rng.random(count) < 0.1

    return People(
        person_id=FIRST_ID + first + np.arange(count),
        is_male=rng.random(count) < 0.48,
        birth=month.astype("datetime64[D]").astype(np.int64) + 14,
        entry=entry,
        ethnicity=rng.choice(len(ETHNICITIES), count, p=[share for *_, share in ETHNICITIES]),
        provider=rng.choice(len(providers.SHARE), count, p=providers.SHARE),
        frailty=unit_gamma(rng, 5, count),
        has_gp_records=rng.random(count) > 0.02,
        can_be_admitted=rng.random(count) > 0.04,
        registered=registered,
        moved=np.where(moves, moved, NEVER),
        rejoined=np.where(moves, moved + gap, NEVER),
        left=np.where(leaves, after(entry, rng.uniform(0.1, 7, count)), NEVER),
    )
