"""From records to counts by theme and window, and the counts that an average case would have."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import PoissonRegressor

from phenotrail.ml.histories import Histories
from phenotrail.ml.mixture import Counts

_MOST_WINDOWS_AFTER = 6
_MAX_LEVELS = 30
_MIN_LEVEL_PEOPLE = 20


def window_edges(cases: Histories) -> np.ndarray:
    """Windows on each side of the index date that hold equal shares of the cases' observed time."""
    first, last = cases.periods[:, 0].min(), cases.periods[:, 1].max()
    fine = np.unique([*np.linspace(first, last, 121), np.clip(0, first, last)])
    observed = np.append(0, np.cumsum(cases.exposure(fine).sum(axis=0)))
    before = np.interp(0, fine, observed)
    # A small cohort cannot support many.
    windows_after = int(np.clip(round(np.sqrt(len(cases)) / 8), 2, _MOST_WINDOWS_AFTER))
    shares = [
        *np.linspace(0, before, windows_after // 2 + 1)[1:-1],
        *np.linspace(before, observed[-1], windows_after + 1)[1:-1],
    ]
    inner = np.unique([0, *np.interp(shares, observed, fine).round(1)])
    return np.array([-200, *inner[(inner > first) & (inner < last)], 200])


def window_of(years: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return np.searchsorted(edges, years, side="right") - 1


@dataclass(frozen=True)
class Circumstances:
    """What changes how much is recorded, and is no subtype."""

    RECORDING = 3
    """The variable that says how much else is recorded."""

    providers: np.ndarray
    vocabularies: np.ndarray
    usual_rate: np.ndarray
    """Unrelated conditions gained in a year, on average."""

    @classmethod
    def of(cls, histories: Histories, is_unrelated: np.ndarray) -> Circumstances:
        records = is_unrelated[histories.condition]
        years = np.diff(histories.periods).sum()
        return cls(
            _common(histories.provider),
            _common(_vocabularies(histories)[histories.condition[records]]),
            np.array([records.sum() / years]),
        )

    def describe(self, histories: Histories, is_unrelated: np.ndarray) -> np.ndarray:
        """(people, variables), each on a scale of about one."""
        count, records = len(histories), is_unrelated[histories.condition]
        person = histories.person[records]
        unrelated = np.bincount(person, minlength=count)
        years = np.bincount(histories.period_person, np.diff(histories.periods)[:, 0], count)
        vocabulary = _vocabularies(histories)
        # Where the provider is not known, the vocabularies in a record still give its habits away.
        habits = [
            np.bincount(person, (vocabulary == name)[histories.condition[records]], count)
            / np.maximum(unrelated, 1)
            for name in self.vocabularies
        ]
        return np.column_stack(
            [
                (histories.age - 55) / 20,
                (histories.index_year - 2005) / 20,
                histories.is_male - 0.5,
                np.log((unrelated + 4) / (years * self.usual_rate + 4)),
                histories.provider[:, None] == self.providers,
                *habits,
            ]
        )


def count_themes(
    histories: Histories, theme: np.ndarray, themes: int, edges: np.ndarray
) -> np.ndarray:
    """(themes, windows, people). A condition whose `theme` is -1 is not counted."""
    of_record = theme[histories.condition]
    shape = (themes, len(edges) - 1, len(histories))
    cells = (of_record, window_of(histories.years, edges), histories.person)
    flat = np.ravel_multi_index([axis[of_record >= 0] for axis in cells], shape)
    return np.bincount(flat, minlength=np.prod(shape)).reshape(shape).astype(np.float32)


@dataclass(frozen=True)
class Baseline:
    """The rate of each theme in an average case, by window and circumstances."""

    rates: np.ndarray
    """(themes, windows), for each year observed."""
    effects: np.ndarray
    """(themes, variables), on the logarithm of the rate."""
    providers: np.ndarray
    habits: np.ndarray
    """(themes, providers): each one's further factor, drawn towards 1. Small practices need it."""

    @classmethod
    def fit(
        cls, observed: np.ndarray, exposure: np.ndarray, variables: np.ndarray, provider: np.ndarray
    ) -> Baseline:
        """`exposure` is (windows, people)."""
        effects = np.zeros((len(observed), variables.shape[1]))
        centre = variables.mean(axis=0)
        for _ in range(3):
            weighted = exposure * np.exp(effects @ variables.T)[:, None]
            rates = (observed.sum(axis=2) + 0.5) / (weighted.sum(axis=2) + 1e-3)
            due = rates @ exposure + 1e-9
            for theme, totals in enumerate(observed.sum(axis=1)):
                regression = PoissonRegressor(alpha=2 / due[theme].sum(), solver="newton-cholesky")
                regression.fit(variables - centre, (totals + 1e-9) / due[theme], due[theme])
                effects[theme] = regression.coef_
        weighted = exposure * np.exp(effects @ variables.T)[:, None]
        rates = (observed.sum(axis=2) + 0.5) / (weighted.sum(axis=2) + 1e-3)
        providers, whose = np.unique(provider, return_inverse=True)
        due = np.einsum("tw,twn->tn", rates, weighted) + 1e-9
        habits = [_habits(*each, whose) for each in zip(observed.sum(axis=1), due, strict=True)]
        return cls(rates, effects, providers, np.array(habits))

    def counts(
        self,
        observed: np.ndarray,
        exposure: np.ndarray,
        variables: np.ndarray,
        provider: np.ndarray,
    ) -> Counts:
        at = np.searchsorted(self.providers, provider).clip(max=len(self.providers) - 1)
        factors = np.exp(np.einsum("tv,nv->tn", self.effects, variables))
        factors *= np.where(self.providers[at] == provider, self.habits[:, at], 1)
        expected = self.rates[:, :, None] * exposure * factors[:, None]
        return Counts(observed, np.ascontiguousarray(expected, observed.dtype))


def _habits(seen: np.ndarray, due: np.ndarray, provider: np.ndarray) -> np.ndarray:
    """Each provider's ratio of seen to due, trusted as far as providers differ beyond chance."""
    totals, excess = np.bincount(provider, due), np.bincount(provider, seen - due)
    # Products of two different people's residuals hold only what their provider has in common.
    shared = (excess**2).sum() - ((seen - due) ** 2).sum()
    between = max(shared / max((totals**2).sum() - (due**2).sum(), 1e-9), 0)
    dispersion = max(((seen - due) ** 2).sum() / due.sum(), 1)
    habits: np.ndarray = 1 + excess * between / (totals * between + dispersion)
    return habits


def _vocabularies(histories: Histories) -> np.ndarray:
    return np.array([name.rpartition(" ")[0] for name in histories.names.tolist()], dtype=str)


def _common(values: np.ndarray) -> np.ndarray:
    levels, counts = np.unique(values, return_counts=True)
    largest = np.argsort(-counts, kind="stable")[:_MAX_LEVELS]
    return np.sort(levels[largest][counts[largest] >= _MIN_LEVEL_PEOPLE])
