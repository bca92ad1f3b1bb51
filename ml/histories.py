"""People's records as arrays, timed in years from their index date."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from phenotrail.ml.ragged import runs


@dataclass(frozen=True)
class Histories:
    """People and conditions are positions. Records and periods are sorted by person and time."""

    person: np.ndarray
    years: np.ndarray
    condition: np.ndarray
    """One of each per record. A visit holds a condition once."""
    period_person: np.ndarray
    periods: np.ndarray
    """(periods, 2): the years between which that person was observed."""
    is_case: np.ndarray
    is_held_out: np.ndarray
    is_male: np.ndarray
    age: np.ndarray
    index_year: np.ndarray
    provider: np.ndarray
    """One of each per person. An unknown sex is 0.5, and an unknown provider is empty text."""
    names: np.ndarray
    texts: np.ndarray
    """One of each per condition: "vocabulary code", and its description."""

    def __len__(self) -> int:
        return len(self.is_case)

    def of(self, chosen: np.ndarray) -> Histories:
        """The people for whom `chosen` is true."""
        return self.take(np.flatnonzero(chosen))

    def take(self, people: np.ndarray) -> Histories:
        """The people at these positions, who may be repeated."""

        def rows_of(owner: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            bounds = np.searchsorted(owner, np.arange(len(self) + 1))
            lengths = np.diff(bounds)[people]
            return runs(bounds[people], lengths), np.repeat(np.arange(len(people)), lengths)

        (records, person), (periods, period_person) = map(
            rows_of, (self.person, self.period_person)
        )
        own = ("is_case", "is_held_out", "is_male", "age", "index_year", "provider")
        return replace(
            self,
            person=person,
            years=self.years[records],
            condition=self.condition[records],
            period_person=period_person,
            periods=self.periods[periods],
            **{name: getattr(self, name)[people] for name in own},
        )

    def until(self, years: float) -> Histories:
        """What was known at the end of the day that is `years` after each index date."""
        # Days are counted as in SQL's add_years, and a record stands in the middle of its day.
        end = (np.floor(years * 365.25 + 0.5) + 1) / 365.25
        known = self.years < end
        return replace(
            self,
            person=self.person[known],
            years=self.years[known],
            condition=self.condition[known],
            periods=np.minimum(self.periods, end),
        )

    def exposure(self, edges: np.ndarray) -> np.ndarray:
        """(people, windows): the years observed between each two edges."""
        spans = np.diff(np.clip(edges, self.periods[:, :1], self.periods[:, 1:]), axis=1)
        total = np.zeros((len(self), len(edges) - 1))
        np.add.at(total, self.period_person, spans)
        return total
