"""Tables with known subgroups, behind a louder split that has nothing to do with the outcome."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

GATE_COLUMNS, LOUD_COLUMNS, FACTORS_EACH = 4, 8, 3


@dataclass(frozen=True)
class Planted:
    x: np.ndarray
    y: np.ndarray
    subgroup: np.ndarray
    best_guess: np.ndarray
    """The subgroup that someone who knew the model would give: the ceiling."""
    risk: np.ndarray
    factors: np.ndarray
    """(subgroups, FACTORS_EACH): the columns that drive the outcome in each."""


def planted(seed: int, k: int = 3, rows: int = 6000, columns: int = 30) -> Planted:
    rng = np.random.default_rng([seed, k])
    roles = rng.permutation(columns)
    gate, loud, rest = np.split(roles, [GATE_COLUMNS, GATE_COLUMNS + LOUD_COLUMNS])
    x = rng.normal(size=(rows, columns))
    x[:, loud] += 2.5 * rng.choice([-1, 1], (rows, 1)) * rng.choice([-1, 1], LOUD_COLUMNS)

    # Centres 4.3 standard deviations apart put the ceiling near 0.9.
    rotation = np.linalg.qr(rng.normal(size=(GATE_COLUMNS, GATE_COLUMNS)))[0]
    centres, shares = rotation[:k] * 4.3 / np.sqrt(2), rng.dirichlet(np.full(k, 30))
    subgroup = rng.choice(k, rows, p=shares)
    x[:, gate] += centres[subgroup]
    distances = ((x[:, None, gate] - centres) ** 2).sum(axis=2)
    membership = softmax(np.log(shares) - distances / 2, axis=1)

    factors = rest[: k * FACTORS_EACH].reshape(k, FACTORS_EACH)
    slopes = rng.uniform(1, 1.7, factors.shape) * rng.choice([-1, 1], factors.shape)
    risks = expit((x[:, factors] * slopes).sum(axis=2) + rng.normal(-0.7, 0.3, k))
    y = (rng.random(rows) < risks[np.arange(rows), subgroup]).astype(int)
    return Planted(x, y, subgroup, membership.argmax(axis=1), (membership * risks).sum(1), factors)
