"""Masked language modelling on everyone's history, with no labels (paper, section 4.2)."""

from __future__ import annotations

import numpy as np
import torch
from torch.nn import functional
from transformers import BertConfig, BertForMaskedLM

from phenotrail.ml.encoder import Dropout, encode, mixed_precision
from phenotrail.ml.packing import pack, round_up
from phenotrail.ml.progress import OnProgress, silent
from phenotrail.ml.ragged import Ragged
from phenotrail.ml.tokenizer import CLS, MASK, SEP, SPECIAL_TOKENS
from phenotrail.ml.training import Schedule, optimise, repeatable

_MASKED_SHARE = 0.15
_IGNORED = -100


def pretrain(
    config: BertConfig,
    sequences: Ragged,
    schedule: Schedule,
    seed: int,
    device: torch.device,
    on_progress: OnProgress = silent,
) -> tuple[BertForMaskedLM, list[float]]:
    """A new model trained on `sequences`, if there are any, and its loss at each step."""
    rng = np.random.default_rng(seed)
    dropout = Dropout(rng)

    def loss_of(indices: np.ndarray) -> torch.Tensor:
        original = sequences.take(indices)
        masked, chosen = mask_tokens(original, config.vocab_size, rng)
        batch = pack(masked, config.max_position_embeddings)
        targets = torch.from_numpy(round_up(original.values[chosen], fill=_IGNORED))
        with mixed_precision(device):
            states = encode(model.bert, batch, round_up(batch.slots[chosen], fill=0), dropout)
            logits = model.cls(states)
        return functional.cross_entropy(
            logits.float(), targets.long().to(device), ignore_index=_IGNORED
        )

    losses = []
    with repeatable(seed, device):
        model = BertForMaskedLM(config)
        torch.nn.Module.to(model, device)
        for step, loss in optimise(model, loss_of, len(sequences), schedule, rng):
            losses.append(loss)
            on_progress(step, schedule.steps(len(sequences)))
    return model, losses


def mask_tokens(
    sequences: Ragged, vocabulary_size: int, rng: np.random.Generator
) -> tuple[Ragged, np.ndarray]:
    """BERT's corruption: of 15% of tokens, 80% become [MASK], 10% random and 10% stay."""
    words = np.flatnonzero((sequences.values != CLS) & (sequences.values != SEP))
    chosen = rng.choice(words, max(1, round(_MASKED_SHARE * len(words))), replace=False)
    fate = rng.random(len(chosen))
    strangers = rng.integers(len(SPECIAL_TOKENS), vocabulary_size, len(chosen))
    values = sequences.values.copy()
    values[chosen] = np.select([fate < 0.8, fate < 0.9], [MASK, strangers], values[chosen])
    return Ragged(values, sequences.offsets), chosen
