"""DTW k-means against the fastest of tslearn, aeon and dtaidistance, from the same start.

Each side has one thread. Peers that are not installed are named in the result.
"""

import warnings
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import numpy as np
from threadpoolctl import threadpool_limits
from timing import Result, alternate, compared, require

from phenotrail import DTWKMeans

Series = list[np.ndarray] | np.ndarray
CLUSTERS, MAX_ITER = 4, 50
INERTIA_TOLERANCE = 0.01
# A peer that takes this many times the fastest on an eighth of the series is not run on all.
HOPELESS = 4


def short(seed: int, scale: float) -> Result:
    """Over five sets of series, as luck decides how many rounds a side needs."""
    each = {
        f"seed {s}": _compare(_walks(round(scale * 17_396), 5, 2, s)) for s in range(seed, seed + 5)
    }
    ours, peer = (
        np.mean([one[side] for one in each.values()]) for side in ("ours_seconds", "peer_seconds")
    )
    return compared(ours, peer, **each)


def long(seed: int, scale: float) -> Result:
    """The lower ratio of two: series of 40 points in 8 dimensions, and those cut to 15 to 40."""
    even = _walks(round(scale * 2000), 40, 8, seed)
    lengths = np.random.default_rng(seed).integers(15, 41, len(even))
    lengths[:CLUSTERS] = 40
    ragged = [series[:length] for series, length in zip(even, lengths, strict=True)]
    both = {"even": _compare(even), "ragged": _compare(ragged)}
    return {"ratio": min(result["ratio"] for result in both.values()), **both}


def _walks(count: int, length: int, dims: int, seed: int) -> np.ndarray:
    """Random walks that drift in one of CLUSTERS directions, and overlap."""
    rng = np.random.default_rng(seed)
    angles = 2 * np.pi * rng.integers(CLUSTERS, size=count) / CLUSTERS
    steps = rng.normal(size=(count, length, dims))
    steps[:, :, :2] += np.column_stack([np.cos(angles), np.sin(angles)])[:, None] * 5 / length
    return steps.cumsum(axis=1)


def _ours(series: Series, start: np.ndarray) -> Series:
    return DTWKMeans(CLUSTERS, init=start, max_iter=MAX_ITER).fit(series).cluster_centers_


def _tslearn(series: Series, start: np.ndarray) -> Series:
    from tslearn.clustering import TimeSeriesKMeans
    from tslearn.utils import to_time_series_dataset

    model = TimeSeriesKMeans(CLUSTERS, init=start, metric="dtw", max_iter=MAX_ITER)
    return model.fit(to_time_series_dataset(series)).cluster_centers_


def _aeon(series: np.ndarray, start: np.ndarray) -> Series:
    from aeon.clustering import TimeSeriesKMeans

    model = TimeSeriesKMeans(CLUSTERS, start.mT.copy(), "dtw", n_init=1, max_iter=MAX_ITER)
    return model.fit(series.mT.copy()).cluster_centers_.mT


def _dtaidistance(series: Series, start: np.ndarray) -> Series:
    from dtaidistance.clustering import KMeans

    model = KMeans(CLUSTERS, max_it=MAX_ITER, dists_options={"use_c": True}, show_progress=False)
    model.kmeansplusplus_centers = lambda series: list(start.copy())  # it takes no start
    model.fit(series, use_parallel=False)
    return [np.asarray(mean) for mean in model.means]


def _compare(series: Series) -> Result:
    known: dict[str, Callable] = {"tslearn": _tslearn, "aeon": _aeon, "dtaidistance": _dtaidistance}
    if isinstance(series, list):  # aeon's k-means takes only series of one length
        del known["aeon"]
    peers = {name: fit for name, fit in known.items() if find_spec(name)}
    fits, start = {"ours": _ours, **peers}, np.array(series[:CLUSTERS])
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for fit in fits.values():
            fit(series[:100], start)  # compiles, outside the timing
        sample = series[: max(100, len(series) // 8)]
        trials, _ = alternate({n: partial(f, sample, start) for n, f in peers.items()}, rounds=1)
        # On ragged series, tslearn is needed to check our answer.
        for name in peers.keys() - ({"tslearn"} if isinstance(series, list) else set()):
            if trials[name] > HOPELESS * min(trials.values()):
                del peers[name], fits[name]
        sides = {name: partial(fit, series, start) for name, fit in fits.items()}
        seconds, centres = alternate(sides, rounds=1)
        best = min(peers, key=seconds.__getitem__)
        again, _ = alternate({name: sides[name] for name in ("ours", best)}, rounds=2)
        inertia = {name: _inertia(series, found) for name, found in centres.items()}
    seconds |= {name: min(took, seconds[name]) for name, took in again.items()}
    # dtaidistance shortens the centres of ragged series, which lowers the cost of any alignment.
    alike = [name for name in peers if all(len(c) == start.shape[1] for c in centres[name])]
    referee = min(alike, key=seconds.__getitem__)
    require(inertia["ours"] <= (1 + INERTIA_TOLERANCE) * inertia[referee], f"inertias {inertia}")
    return compared(
        seconds["ours"],
        seconds[best],
        fastest_peer=best,
        not_installed=sorted(known.keys() - trials.keys()),
        trial_seconds=trials,
        seconds=seconds,
        inertia=inertia,
    )


def _inertia(series: Series, centres: Series) -> float:
    """By one referee, as the libraries define it differently."""
    from tslearn.metrics import cdist_dtw

    return float(np.mean(cdist_dtw(series, centres).min(axis=1) ** 2))
