"""Themes: conditions that cases have in excess, and that lie together in the contrast."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from phenotrail.ml.contrast import Basis, contrast, excess_weights
from phenotrail.ml.counting import Circumstances, count_themes, window_of
from phenotrail.ml.histories import Histories
from phenotrail.ml.repeats import FIRST_ONLY, best_quiet_years, without_repeats
from phenotrail.ml.trajectories import observed_only

UNRELATED = -1
_MOST_THEMES = 12
_SAME_THEME_COSINE = 0.94
# Half as common again in cases as in controls.
_MIN_EXCESS = 0.2
_MIN_FAMILIAR_PEOPLE = 3
# A condition this much nearer the origin than most keeps no company. All such form the last theme.
_LOOSE = 0.25
# Within a month, further codes of a theme belong to the same episode.
_EPISODE_YEARS, _LONGEST_EPISODE_YEARS = 0.08, 0.25


@dataclass(frozen=True)
class Space:
    """What is learnt about the conditions in the training records."""

    names: np.ndarray
    themes: np.ndarray
    places: np.ndarray
    is_familiar: np.ndarray
    """All four for each condition, in order of name. Several people had a familiar one."""
    ratios: np.ndarray
    circumstances: Circumstances
    quiet_years: np.ndarray
    """How long after a condition's last record another one counts."""

    def read(self, histories: Histories) -> Reading:
        counted = without_repeats(histories, float(self.quiet_years))
        return Reading(self, counted, *self.locate(histories.names))

    def locate(self, names: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each condition's place and theme, and whether it is familiar.

        One that training never saw is unrelated. The encoder would place even nonsense somewhere.
        """
        at = np.searchsorted(self.names, names).clip(max=len(self.names) - 1)
        is_known = self.names[at] == names
        theme = np.where(is_known, self.themes[at], UNRELATED)
        return (
            self.places[at] * (theme != UNRELATED)[:, None],
            theme,
            is_known & self.is_familiar[at],
        )


@dataclass(frozen=True)
class Reading:
    """Some people's histories, as a space sees them."""

    space: Space
    histories: Histories
    places: np.ndarray
    theme: np.ndarray
    is_familiar: np.ndarray
    """All three for each condition. An unrelated one lies at the origin."""

    @cached_property
    def variables(self) -> np.ndarray:
        return self.space.circumstances.describe(self.histories, self.theme == UNRELATED)

    @cached_property
    def episodes(self) -> Histories:
        return without_repeats(self.histories, _EPISODE_YEARS, self.theme, _LONGEST_EPISODE_YEARS)

    def tally(self, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """What `Baseline` takes."""
        observed = count_themes(
            self.episodes, self.theme, self.space.themes.max(initial=0) + 1, edges
        )
        return observed, self.histories.exposure(edges).T, self.variables, self.histories.provider

    def paths(self, edges: np.ndarray) -> np.ndarray:
        """Paths for DTW. Each has length one, so that its course counts and its severity not."""
        histories = self.histories
        sums = np.zeros((len(histories), len(edges) - 1, self.places.shape[1]))
        cells = (histories.person, window_of(histories.years, edges))
        np.add.at(sums, cells, self.places[histories.condition])
        is_observed = histories.exposure(edges) > 0
        is_observed[~is_observed.any(axis=1), 0] = True
        scaled = normalize(sums.reshape(len(sums), -1)).reshape(sums.shape)
        return observed_only(scaled, is_observed)


def learn_space(histories: Histories, embeddings: np.ndarray, seed: int) -> Space:
    """`embeddings` has a row for each condition. With no columns, plain counts are all there is."""
    draft = space_with(FIRST_ONLY, histories, embeddings, seed)
    cases = histories.of(histories.is_case)
    reading = draft.read(cases)
    quiet_years = best_quiet_years(cases, reading.theme, reading.variables)
    if quiet_years == draft.quiet_years:
        return draft
    return space_with(quiet_years, histories, embeddings, seed)


def space_with(
    quiet_years: float, histories: Histories, embeddings: np.ndarray, seed: int
) -> Space:
    histories = without_repeats(histories, quiet_years)
    basis = Basis.of(histories, embeddings)
    features = basis.features(histories.names, embeddings)
    excess = excess_weights(histories, features, basis.ridge)
    is_unrelated = features @ excess < _MIN_EXCESS
    circumstances = Circumstances.of(histories, is_unrelated)
    directions, ratios = contrast(
        histories,
        features * ~is_unrelated[:, None],
        basis.ridge,
        circumstances.describe(histories, is_unrelated),
    )
    # The last ratio shows what chance alone gives.
    directions = directions * np.maximum(ratios - max(ratios[-1], 1), 1e-3)
    size, of_cases = len(is_unrelated), histories.condition[histories.is_case[histories.person]]
    uses = np.bincount(of_cases, minlength=size) * ~is_unrelated
    lengths = np.linalg.norm(features @ directions, axis=1)
    directions /= max(lengths @ uses / max(uses.sum(), 1), 1e-12)
    places = features @ directions
    is_placed = (uses > 0) & (np.linalg.norm(places, axis=1) >= _LOOSE)
    centres = _theme_centres(normalize(places)[is_placed], uses[is_placed], seed)

    pairs = np.unique(histories.person * size + histories.condition)
    people = np.bincount(pairs % size, minlength=size)
    seen = np.flatnonzero(people)
    seen = seen[np.argsort(histories.names[seen])]
    return Space(
        histories.names[seen],
        _nearest(places, centres, is_unrelated)[seen],
        places[seen],
        people[seen] >= _MIN_FAMILIAR_PEOPLE,
        ratios,
        circumstances,
        np.array(quiet_years),
    )


def _nearest(places: np.ndarray, centres: np.ndarray, is_unrelated: np.ndarray) -> np.ndarray:
    scores = np.column_stack([places @ centres.T, np.full(len(places), _LOOSE)])
    return np.where(is_unrelated, UNRELATED, scores.argmax(axis=1))


def _theme_centres(places: np.ndarray, uses: np.ndarray, seed: int) -> np.ndarray:
    """K-means with themes to spare, of which those that point the same way are then joined."""
    themes = min(_MOST_THEMES, len(np.unique(places.round(6), axis=0)))
    if themes <= 1:
        return places[:themes]
    labels = KMeans(themes, n_init=3, random_state=seed).fit_predict(places, sample_weight=uses)
    sums = np.eye(themes)[labels].T @ (places * uses[:, None])
    while len(sums) > 1:
        cosines = np.triu(normalize(sums) @ normalize(sums).T, 1)
        a, b = np.unravel_index(cosines.argmax(), cosines.shape)
        if cosines[a, b] < _SAME_THEME_COSINE:
            break
        sums[a] += sums[b]
        sums = np.delete(sums, b, axis=0)
    return normalize(sums[np.argsort(-np.linalg.norm(sums, axis=1), kind="stable")])
