"""What happens to people, before any record is made of it.

A disease model returns a `Course`. Recording and the file writers read only that, so another
population needs only another function that returns one.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Events:
    """What happens to a person on a day. `item` is a row of the catalogue's terms or drugs."""

    person: np.ndarray
    day: np.ndarray
    item: np.ndarray

    def __len__(self) -> int:
        return len(self.person)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.person[rows], self.day[rows], self.item[rows])

    def on(self, days: np.ndarray) -> Self:
        return type(self)(self.person, days, self.item)

    def in_order(self) -> Self:
        """By person, then day."""
        return self.take(np.argsort((self.person << 20) + self.day, kind="stable"))

    @classmethod
    def concat(cls, *parts: Self) -> Self:
        return cls(
            np.concatenate([part.person for part in parts]),
            np.concatenate([part.day for part in parts]),
            np.concatenate([part.item for part in parts]),
        )


@dataclass(frozen=True)
class Course:
    """One array element per person, except in `episodes`."""

    diabetes_type: np.ndarray  # "type2", "type1" or ""
    onset: np.ndarray  # NEVER without diabetes
    subtype: np.ndarray  # "" unless type 2
    severity: np.ndarray
    death: np.ndarray
    # By measured trait: how far established disease moves it, in standard deviations.
    trait_shifts: dict[str, np.ndarray]
    # Episodes of the catalogue's conditions, whether related to the disease or not.
    episodes: Events
