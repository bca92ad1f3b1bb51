"""How far a study's clusters can be trusted."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import norm, sem
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from phenotrail.ml.histories import Histories
from phenotrail.ml.jaccard import best_jaccard
from phenotrail.ml.mixture import Posterior
from phenotrail.ml.progress import OnProgress, silent
from phenotrail.ml.repeats import halves_agreement
from phenotrail.ml.search import grow, with_classes
from phenotrail.ml.spreading import Spread, Work
from phenotrail.ml.subtypes import Sample, SubtypeModel
from phenotrail.ml.themes import space_with

# Bursts of visits alone give a little reliability.
MIN_RELIABILITY = 0.27
_GRADIENT_LEVEL = 0.01


@dataclass(frozen=True)
class Gradient:
    reliability: float
    """The share of the variance in burden that is the person's own (Spearman and Brown)."""
    p_value: float

    @classmethod
    def of(cls, sample: Sample) -> Gradient:
        reading = sample.reading
        r = np.clip(halves_agreement(reading.episodes, reading.theme, reading.variables), 0, 0.999)
        spare = max(len(reading.histories) - reading.variables.shape[1] - 7, 1)
        return cls(float(2 * r / (1 + r)), float(norm.sf(np.arctanh(r) * np.sqrt(spare))))

    @property
    def is_present(self) -> bool:
        return self.reliability >= MIN_RELIABILITY and self.p_value <= _GRADIENT_LEVEL


def in_threads[Item, Result](
    work: Work[Item, Result], items: Sequence[Item], on_progress: OnProgress
) -> Iterator[Result]:
    """One core for each item."""
    with threadpool_limits(1):
        pool = Parallel(n_jobs=-1, prefer="threads", return_as="generator")
        for done, result in enumerate(pool(delayed(work)(i, silent) for i in items), start=1):
            on_progress(done, len(items))
            yield result


def stability(
    labels: np.ndarray,
    relabel: Callable[[np.random.Generator], np.ndarray],
    bootstraps: int,
    seed: int,
    on_progress: OnProgress = silent,
    spread: Spread = in_threads,
) -> np.ndarray:
    """(bootstraps, clusters): each cluster's Jaccard index with its likest in each refit."""
    refit = partial(_refit_jaccard, labels, relabel, seed)
    return np.array(list(spread(refit, range(bootstraps), on_progress)))


def _refit_jaccard(
    labels: np.ndarray,
    relabel: Callable[[np.random.Generator], np.ndarray],
    seed: int,
    bootstrap: int,
    on_progress: OnProgress,
) -> np.ndarray:
    others = relabel(np.random.default_rng([seed, bootstrap]))
    return best_jaccard(labels, others, labels.max() + 1)


def rating(jaccard: float) -> str:
    """By Hennig's bars."""
    return "stable" if jaccard >= 0.75 else "doubtful" if jaccard >= 0.6 else "unstable"


def refit_labels(
    model: SubtypeModel, members: Histories, embeddings: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The cases' clusters when the contrast, themes and mixture start afresh on a resample."""
    groups = [np.flatnonzero(~members.is_held_out & (members.is_case == flag)) for flag in (1, 0)]
    drawn = members.take(np.concatenate([rng.choice(group, len(group)) for group in groups]))
    seed = int(rng.integers(2**31))
    space = space_with(float(model.space.quiet_years), drawn, embeddings, seed)
    sample = Sample.of(space, drawn.of(drawn.is_case))
    found = with_classes(model.mixture.k, sample.counts, sample.paths, seed)
    return sample.model(found.model).assign(members.of(members.is_case)).labels


def compare_with_counts(
    model: SubtypeModel, members: Histories, embeddings: np.ndarray, seed: int
) -> dict[str, float]:
    """How much likelier classes make a held-out case's record, with the encoder and without."""
    fitted, held_out = (
        members.of(~members.is_held_out),
        members.of(members.is_held_out & members.is_case),
    )
    k, no_encoder = max(model.mixture.k, 2), embeddings[:, :0]
    plain = space_with(float(model.space.quiet_years), fitted, no_encoder, seed)
    labels, gains = [], []
    for space in (model.space, plain):
        sample = Sample.of(space, fitted.of(fitted.is_case))
        single, *_, several = list(islice(grow(sample.counts, sample.paths, seed), k))
        counts = sample.model(several.model).counts(space.read(held_out))
        posterior = Posterior(several.model, counts)
        labels.append(posterior.labels)
        gains.append(posterior.log_likelihoods - Posterior(single.model, counts).log_likelihoods)
    difference = gains[0] - gains[1]
    margin = 1.96 * sem(difference)
    scores = {
        "encoder_gain": gains[0].mean(),
        "counts_gain": gains[1].mean(),
        "difference_low": difference.mean() - margin,
        "difference_high": difference.mean() + margin,
        "ari": adjusted_rand_score(*labels),
    }
    return {"people": len(held_out), "k": k} | {n: round(float(s), 4) for n, s in scores.items()}
