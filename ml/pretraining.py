"""Masked language modelling on everyone's history, with no labels (paper, section 4.2)."""

from __future__ import annotations

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import BertConfig, BertForMaskedLM

from phenotrail.ml.batches import Batch, padded
from phenotrail.ml.checkpoints import Checkpoint
from phenotrail.ml.devices import fastest_type, repeatable
from phenotrail.ml.encoder import Encoder
from phenotrail.ml.progress import OnProgress, silent
from phenotrail.ml.ragged import Ragged
from phenotrail.ml.tokenizer import CLS, MASK, PAD, SEP, SPECIAL_TOKENS
from phenotrail.ml.training import Schedule, optimise, read_losses
from phenotrail.ml.training_state import Course

_MASKED_SHARE = 0.15
IGNORED = -100
# A CPU builds its bfloat16 kernels once per shape.
_CHOSEN_STEP = 32


def pretrain(
    config: BertConfig,
    sequences: Ragged,
    schedule: Schedule,
    seed: int,
    device: torch.device,
    on_progress: OnProgress = silent,
    checkpoint: Checkpoint | None = None,
) -> tuple[BertForMaskedLM, list[float]]:
    """A new model trained on `sequences`, if there are any, and its loss at each step."""
    ids, dtype, course = padded(sequences, device), fastest_type(device), Course()

    def loss_of(indices: Tensor) -> Tensor:
        masked, chosen, targets = mask_tokens(ids[indices], config.vocab_size)
        batch = Batch.for_training(masked)
        states = Encoder(model.bert, dtype, course.dropout).states(batch, batch.slots_of(chosen))
        with torch.autocast(device.type, dtype, dtype != torch.float32, cache_enabled=False):
            logits = model.cls(states)
        return functional.cross_entropy(logits.float(), targets, ignore_index=IGNORED)

    rng = np.random.default_rng(seed)
    with repeatable(seed, device):
        model = BertForMaskedLM(config)
        torch.nn.Module.to(model, device)
        for step, _ in optimise(model, loss_of, len(ids), schedule, rng, course, checkpoint):
            on_progress(step, schedule.steps(len(ids)))
    return model, read_losses(course.losses)


def mask_tokens(ids: Tensor, vocabulary_size: int) -> tuple[Tensor, Tensor, Tensor]:
    """BERT's corruption: of 15% of tokens, 80% become [MASK], 10% random and 10% stay.

    Returns the corrupted ids, some indices into them when flattened, and the tokens that were
    there. To keep shapes steady there are spare indices, whose token is IGNORED.
    """
    flat = ids.flatten()
    is_word = (flat != PAD) & (flat != CLS) & (flat != SEP)
    count = (_MASKED_SHARE * is_word.sum()).round().clamp(min=1)
    most = _MASKED_SHARE * len(flat) if ids.is_cuda else float(count)
    luck = torch.rand(len(flat), device=ids.device) - is_word.float()
    order = luck.argsort(stable=True)
    is_chosen = order.argsort() < count
    fate = torch.rand(len(flat), device=ids.device)
    strangers = torch.randint_like(flat, len(SPECIAL_TOKENS), vocabulary_size)
    masked = torch.where(is_chosen & (fate < 0.9), strangers.masked_fill(fate < 0.8, MASK), flat)
    chosen = order[: math.ceil(most / _CHOSEN_STEP) * _CHOSEN_STEP]
    return masked.view(ids.shape), chosen, flat.long().masked_fill(~is_chosen, IGNORED)[chosen]
