"""The four GP data providers: where they are, when their records end and how they code."""

from dataclasses import dataclass

import numpy as np

from phenotrail.simulator.catalogue import Catalogue
from phenotrail.simulator.days import day

# Every array here is indexed by these positions; the files number providers from 1.
ENGLAND_VISION, SCOTLAND, ENGLAND_TPP, WALES = range(4)

SHARE = np.array([0.12, 0.14, 0.62, 0.12])
GP_END = np.array([day("2017-05-25"), day("2017-04-19"), day("2016-06-14"), day("2017-09-18")])
HOSPITAL_SOURCE = ("HES", "SMR", "HES", "PEDW")
HOSPITAL_START = np.array(
    [day("1997-04-01"), day("1981-01-01"), day("1997-04-01"), day("1998-04-01")]
)
HOSPITAL_END = np.array(
    [day("2022-10-31"), day("2022-08-31"), day("2022-10-31"), day("2022-05-31")]
)
DEATH_SOURCE = ("E/W", "SCOT", "E/W", "E/W")
DEATHS_END = day("2022-11-30")
ICD10_START = day("1996-04-01")


@dataclass(frozen=True)
class CodingHabits:
    recorded: np.ndarray  # providers by conditions: the chance that an episode gets a GP code
    recodings: np.ndarray  # how many more times a long-term condition is coded, on average


def draw_habits(rng: np.random.Generator, catalogue: Catalogue) -> CodingHabits:
    return CodingHabits(
        recorded=rng.beta(2, 0.65, (len(SHARE), len(catalogue.conditions))),
        recodings=rng.permutation([0.25, 0.4, 0.6, 0.9]),
    )
