"""How the cases of each benchmark population differ from one another.

A theme is a set of conditions in one organ system. A population says how many extra episodes of
each theme a case has, and when. The numbers are calibrated, as docs/simulator.md describes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from phenotrail.simulator.sampling import unit_gamma

THEMES = 4
_SEVERITY_SHAPE = 7
# Each person's own mix of themes is what makes subtypes overlap.
_MIX_SHAPE = 12
_FACTOR_SPREAD = 0.7
_STAGE_YEARS = np.array([-2.0, 2.0, 5.0, 8.0])


@dataclass(frozen=True)
class Excess:
    """The first three fields broadcast to (people, THEMES). Times are years from onset."""

    episodes: np.ndarray
    peak: np.ndarray | float
    spread: np.ndarray | float
    burden: np.ndarray | float = 1.0
    """One per person: the part of their severity that `episodes` already holds."""


@dataclass(frozen=True)
class Population:
    draw_excess: Callable[[np.random.Generator, np.ndarray], Excess]
    """Takes each person's subtype, and gives their excess at a severity of 1."""
    subtypes: tuple[str, ...] = ("case",)
    shares: tuple[float, ...] = (1.0,)
    death_hazard_ratios: tuple[float, ...] = (1.0,)
    severity_shape: float | None = _SEVERITY_SHAPE
    """Of a gamma distribution with mean 1. With None, every case is as severe as the next."""
    has_many_wordings: bool = False

    @property
    def k(self) -> int:
        """The true number of subtypes, which is 1 where there are none."""
        return len(self.subtypes)


def _own_mix(rng: np.random.Generator, people: int) -> np.ndarray:
    return unit_gamma(rng, _MIX_SHAPE, (people, THEMES))


def _by_organ(rng: np.random.Generator, subtype: np.ndarray, own: float) -> Excess:
    episodes = np.where(np.eye(THEMES, dtype=bool), own, 2.0)[subtype]
    return Excess(episodes * _own_mix(rng, len(subtype)), peak=4.0, spread=5.0)


def _by_order(rng: np.random.Generator, subtype: np.ndarray, episodes: float) -> Excess:
    # Three themes take turns to come first. The fourth is unused.
    turn = (np.arange(THEMES) - subtype[:, None]) % 3
    load = np.array([episodes, episodes, episodes, 0]) * _own_mix(rng, len(subtype))
    return Excess(load, peak=np.array([-3.5, 1.5, 6.5])[turn], spread=4.2)


def _by_pace(rng: np.random.Generator, subtype: np.ndarray, episodes: float) -> Excess:
    stage_years = np.array([1.2, 2.4, 4.8])[subtype] * rng.lognormal(0, 0.1, len(subtype))
    return Excess(
        episodes * _own_mix(rng, len(subtype)),
        peak=np.outer(stage_years, np.arange(THEMES) - 0.5),
        spread=0.7 * stage_years[:, None],
    )


def _one_course(rng: np.random.Generator, subtype: np.ndarray) -> Excess:
    return Excess(np.full(THEMES, 5.0), _STAGE_YEARS, spread=4.0)


def _by_factors(rng: np.random.Generator, subtype: np.ndarray) -> Excess:
    factors = rng.lognormal(-(_FACTOR_SPREAD**2) / 2, _FACTOR_SPREAD, (len(subtype), THEMES))
    return Excess(5.0 * factors, _STAGE_YEARS, spread=4.0, burden=factors.mean(axis=1))


_SYSTEMS = ("system_a", "system_b", "system_c", "system_d")
_SYSTEM_SHARES = (0.27, 0.21, 0.23, 0.29)
_SYSTEM_HAZARDS = (1.6, 1.3, 0.9, 0.6)

POPULATIONS = {
    "organs": Population(partial(_by_organ, own=16.5), _SYSTEMS, _SYSTEM_SHARES, _SYSTEM_HAZARDS),
    "order": Population(
        partial(_by_order, episodes=7),
        ("abc", "bca", "cab"),
        (0.37, 0.33, 0.3),
        (1.5, 1.0, 0.65),
    ),
    "pace": Population(
        partial(_by_pace, episodes=6),
        ("fast", "medium", "slow"),
        (0.3, 0.37, 0.33),
        (1.6, 1.0, 0.6),
    ),
    "wordings": Population(
        partial(_by_organ, own=18),
        _SYSTEMS,
        _SYSTEM_SHARES,
        _SYSTEM_HAZARDS,
        has_many_wordings=True,
    ),
    "rare": Population(
        partial(_by_organ, own=15.5), _SYSTEMS, (0.05, 0.29, 0.32, 0.34), _SYSTEM_HAZARDS
    ),
    "severity": Population(_one_course, severity_shape=2.5),
    "factors": Population(_by_factors, severity_shape=None),
    "none": Population(_one_course, severity_shape=None),
}
