"""The default recipe's encoder: from a condition's description, it predicts the company it keeps.

It reads each description alone, so its cost follows the number of conditions, not of people.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import torch
from transformers import BertConfig, BertModel

from phenotrail.ml.batches import Batch, padded
from phenotrail.ml.checkpoints import Checkpoint
from phenotrail.ml.devices import fastest_type, repeatable
from phenotrail.ml.encoder import Encoder
from phenotrail.ml.progress import OnProgress, silent
from phenotrail.ml.ragged import Ragged
from phenotrail.ml.training import Schedule, optimise, read_losses
from phenotrail.ml.training_state import Course

if TYPE_CHECKING:
    from scipy import sparse

WINDOW_YEARS = 5
_CONTEXT_SIZE = 48
_BATCH = 256


def contexts(
    person: np.ndarray, window: np.ndarray, condition: np.ndarray, descriptions: Ragged
) -> tuple[np.ndarray, np.ndarray]:
    """Each condition's company, and the number of windows that it is in.

    Its company is the words of the other conditions in the same window and the next, reduced by
    correspondence analysis. Words pool the evidence of conditions that are coded in many ways.
    """
    # Training needs this module on machines without these.
    from scipy import sparse
    from sklearn.utils.extmath import randomized_svd

    window = window - window.min()
    keys, row = np.unique(person * (window.max() + 2) + window, return_inverse=True)
    present = _indicator(row, condition, (len(keys), len(descriptions)))
    follows = sparse.diags_array((np.diff(keys) == 1) * 1.0, offsets=1, shape=(len(keys),) * 2)
    together = present.T @ (present + follows @ present)
    together -= sparse.diags_array(together.diagonal())

    owner = np.repeat(np.arange(len(descriptions)), descriptions.lengths)
    tokens, token = np.unique(descriptions.values, return_inverse=True)
    words = _indicator(owner, token, (len(descriptions), len(tokens)))
    counts = (together @ (words / np.sqrt(words.sum(axis=1))[:, None])).toarray()
    totals, usual = counts.sum(axis=1)[:, None], counts.sum(axis=0) / max(counts.sum(), 1)
    profiles = (counts - totals * usual) / np.maximum(totals, 1) / np.sqrt(usual + 1e-4)

    uses = present.sum(axis=0)
    size = min(_CONTEXT_SIZE, *profiles.shape)
    _, _, axes = randomized_svd(profiles * np.sqrt(uses)[:, None], size, random_state=0)
    company = profiles @ axes.T
    spread = np.sqrt(np.average(company**2, axis=0, weights=uses).mean())
    return (company / max(spread, 1e-9)).astype(np.float32), uses


def train_on_contexts(
    config: BertConfig,
    descriptions: Ragged,
    company: np.ndarray,
    uses: np.ndarray,
    steps: int,
    learning_rate: float,
    seed: int,
    device: torch.device,
    on_progress: OnProgress = silent,
    checkpoint: Checkpoint | None = None,
) -> tuple[BertModel, list[float]]:
    """A new encoder and its loss at each step. Common conditions are drawn more often."""
    rng = np.random.default_rng(seed)
    dtype, course, chances = fastest_type(device), Course(), np.sqrt(uses)
    schedule = Schedule(epochs=1, max_steps=steps, learning_rate=learning_rate)
    draws = rng.choice(len(uses), steps * schedule.batch_size, p=chances / chances.sum())
    ids = padded(descriptions, device)
    targets, conditions = (torch.from_numpy(array).to(device) for array in (company, draws))

    def loss_of(indices: torch.Tensor) -> torch.Tensor:
        drawn = conditions[indices]
        states = _mean_states(Encoder(bert, dtype, course.dropout), Batch.for_training(ids[drawn]))
        # The company of a rare condition is mostly noise, so large errors count for less.
        errors = (head(states) - targets[drawn]).square().mean(dim=1)
        return torch.log1p(errors).mean()

    with repeatable(seed, device):
        bert = BertModel(config, add_pooling_layer=False)
        head = torch.nn.Linear(config.hidden_size, company.shape[1])
        model = torch.nn.ModuleList([bert, head]).to(device)
        for step, _ in optimise(model, loss_of, len(draws), schedule, rng, course, checkpoint):
            on_progress(step, steps)
    return bert, read_losses(course.losses)


@torch.no_grad()
def embed_descriptions(bert: BertModel, descriptions: Ragged) -> np.ndarray:
    """(len(descriptions), hidden), in full precision, so that the batch makes no difference."""
    encoder, ids = Encoder(bert, torch.float32), padded(descriptions, bert.device)
    states = [_mean_states(encoder, Batch.for_training(part)) for part in ids.split(_BATCH)]
    return torch.cat(states).cpu().numpy()


def _mean_states(encoder: Encoder, batch: Batch) -> torch.Tensor:
    shares = batch.is_token / batch.is_token.sum(dim=1, keepdim=True)
    return (shares[:, None] @ batch.by_sequence(encoder.states(batch).float()))[:, 0]


def _indicator(row: np.ndarray, column: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    from scipy import sparse

    return sparse.csr_array((np.ones(len(row), np.float32), (row, column)), shape).minimum(1)
