"""The default recipe's encoder: from a condition's description, it predicts the company it keeps.

It reads each description alone, so its cost follows the number of conditions, not of people.
"""

from __future__ import annotations

import numpy as np
import torch
from scipy import sparse
from sklearn.utils.extmath import randomized_svd
from transformers import BertConfig, BertModel

from phenotrail.ml.encoder import Dropout, encode, mixed_precision
from phenotrail.ml.packing import pack, round_up
from phenotrail.ml.progress import OnProgress, silent
from phenotrail.ml.ragged import Ragged
from phenotrail.ml.training import Schedule, optimise, repeatable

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
) -> tuple[BertModel, list[float]]:
    """A new encoder and its loss at each step. Common conditions are drawn more often."""
    rng = np.random.default_rng(seed)
    dropout, chances = Dropout(rng), np.sqrt(uses)
    schedule = Schedule(epochs=1, max_steps=steps, learning_rate=learning_rate)
    draws = rng.choice(len(uses), steps * schedule.batch_size, p=chances / chances.sum())
    targets = torch.from_numpy(company).to(device)

    def loss_of(indices: np.ndarray) -> torch.Tensor:
        drawn = draws[indices]
        states = _mean_states(bert, descriptions.take(drawn), dropout)
        # The company of a rare condition is mostly noise, so large errors count for less.
        errors = (head(states) - targets[drawn]).square().mean(dim=1)
        return torch.log1p(errors).mean()

    losses = []
    with repeatable(seed, device):
        bert = BertModel(config, add_pooling_layer=False)
        head = torch.nn.Linear(config.hidden_size, company.shape[1])
        model = torch.nn.ModuleList([bert, head]).to(device)
        for step, loss in optimise(model, loss_of, len(draws), schedule, rng):
            losses.append(loss)
            on_progress(step, steps)
    return bert, losses


@torch.no_grad()
def embed_descriptions(bert: BertModel, descriptions: Ragged) -> np.ndarray:
    """(len(descriptions), hidden), in full precision, so that the batch makes no difference."""
    batches = np.split(np.arange(len(descriptions)), range(_BATCH, len(descriptions), _BATCH))
    states = [_mean_states(bert, descriptions.take(batch)) for batch in batches]
    return torch.cat(states).cpu().numpy()


def _mean_states(
    bert: BertModel, sequences: Ragged, dropout: Dropout | None = None
) -> torch.Tensor:
    batch = pack(sequences, min(-(-sequences.lengths.max() // 32) * 32, 512))
    owner = np.repeat(np.arange(len(sequences)), sequences.lengths)
    shares = (np.arange(len(sequences))[:, None] == round_up(owner, fill=-1)).astype(np.float32)
    wanted = round_up(batch.slots, fill=0)
    if dropout is None:
        states = encode(bert, batch, wanted)
    else:
        with mixed_precision(bert.device):
            states = encode(bert, batch, wanted, dropout)
    pooling = torch.from_numpy(shares / shares.sum(axis=1, keepdims=True)).to(bert.device)
    return pooling @ states.float()


def _indicator(row: np.ndarray, column: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(row), np.float32), (row, column)), shape).minimum(1)
