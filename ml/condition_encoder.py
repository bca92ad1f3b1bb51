"""The default recipe's encoder: from a condition's description, it predicts the company it keeps.

It reads each description alone, so its cost follows the number of conditions, not of people.
"""

from __future__ import annotations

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

_BATCH = 256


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
