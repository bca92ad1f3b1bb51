"""The BERT encoder (paper, section 3.2), run on packed rows.

The weights live in a stock `transformers` model, so checkpoints load there and give the same
outputs. Only the forward pass is ours.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import BertConfig, BertModel

from phenotrail.ml.packing import Packed, pack, round_up
from phenotrail.ml.ragged import Ragged

DROPOUT = 0.1
_EMBEDDING_BATCH = 64


def encoder_config(
    vocabulary_size: int, max_tokens: int, hidden_size: int, layers: int, heads: int
) -> BertConfig:
    return BertConfig(
        vocab_size=vocabulary_size,
        max_position_embeddings=max_tokens,
        hidden_size=hidden_size,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        intermediate_size=4 * hidden_size,
        hidden_dropout_prob=DROPOUT,
        attention_probs_dropout_prob=0.0,
    )


def load_encoder(folder: Path) -> BertModel:
    return BertModel.from_pretrained(folder, add_pooling_layer=False, local_files_only=True)


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    return torch.device(name)


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, dtype=torch.bfloat16, enabled=native)


class Dropout:
    """Masks cut at random from one long pool: drawing each afresh is slow on a CPU."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._pools: dict[torch.dtype, Tensor] = {}

    def __call__(self, x: Tensor) -> Tensor:
        size = x.numel()
        pool = self._pools.get(x.dtype)
        if pool is None or len(pool) < 2 * size:
            kept = torch.from_numpy(self._rng.random(4 * size, dtype=np.float32) >= DROPOUT)
            pool = self._pools[x.dtype] = (kept / (1 - DROPOUT)).to(x.device, x.dtype)
        start = int(self._rng.integers(len(pool) - size))
        return x * pool[start : start + size].view(x.shape)


def encode(
    bert: BertModel, batch: Packed, wanted: np.ndarray, dropout: Dropout | None = None
) -> Tensor:
    """The last hidden states at the `wanted` slots of a batch: (len(wanted), hidden)."""
    ids, positions, segments, wanted_slots = (
        torch.from_numpy(array).to(bert.device)
        for array in (batch.ids, batch.positions, batch.segments, wanted)
    )
    drop = dropout or (lambda x: x)
    rows, width = ids.shape
    same_sequence = (segments[:, :, None] == segments[:, None, :])[:, None]

    inputs = bert.embeddings
    x = inputs.word_embeddings(ids) + inputs.position_embeddings(positions)
    x = drop(inputs.LayerNorm(x + inputs.token_type_embeddings.weight[0])).flatten(0, 1)
    if torch.is_autocast_enabled(x.device.type):
        x = x.bfloat16()
    barrier = torch.where(same_sequence, 0, -torch.inf).to(x.dtype)

    layers: list[Any] = list(bert.encoder.layer)
    for layer in layers:
        attention = layer.attention.self
        parts = (attention.query, attention.key, attention.value)
        weight, bias = torch.cat([p.weight for p in parts]), torch.cat([p.bias for p in parts])
        projected = functional.linear(x, weight, bias)
        # (rows * width, 3 * hidden) -> three of (rows, heads, width, head size)
        query, key, value = (
            part.transpose(1, 2)
            for part in projected.view(rows, width, 3, attention.num_attention_heads, -1).unbind(2)
        )
        # At these widths, plain products train several times faster on a CPU than torch's SDPA.
        scores = (query * query.shape[-1] ** -0.5) @ key.transpose(2, 3) + barrier
        context = (scores.softmax(dim=-1) @ value).transpose(1, 2).reshape(x.shape)
        if layer is layers[-1]:  # from here on, tokens no longer affect each other
            x, context = x.index_select(0, wanted_slots), context.index_select(0, wanted_slots)
        x = layer.attention.output.LayerNorm(x + drop(layer.attention.output.dense(context)))
        x = layer.output.LayerNorm(x + drop(layer.output.dense(layer.intermediate(x))))
    return x


def encode_cls(bert: BertModel, sequences: Ragged, dropout: Dropout | None = None) -> Tensor:
    """Each sequence's [CLS] state: (len(sequences), hidden)."""
    batch = pack(sequences, bert.config.max_position_embeddings)
    wanted = round_up(batch.slots[sequences.offsets[:-1]], fill=0)
    with mixed_precision(bert.device):
        return encode(bert, batch, wanted, dropout)[: len(sequences)].float()


@torch.no_grad()
def embed(bert: BertModel, sequences: Ragged) -> Tensor:
    """`encode_cls` for any number of sequences. Identical ones get identical states."""
    distinct, inverse = sequences.distinct()
    batches = np.split(np.arange(len(distinct)), range(0, len(distinct), _EMBEDDING_BATCH)[1:])
    states = torch.cat([encode_cls(bert, distinct.take(batch)) for batch in batches])
    return states[torch.from_numpy(inverse).to(states.device)]
