"""The BERT encoder (paper, section 3.2).

The weights live in a stock `transformers` model, so checkpoints load there and give the same
outputs. Only the forward pass is ours: it skips what no output depends on.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from transformers import BertConfig, BertModel

from phenotrail.ml.batches import Batch, distinct
from phenotrail.ml.devices import fastest_type
from phenotrail.ml.tokenizer import PAD

DROPOUT = 0.1
# Tokens embedded at once: what stays in a CPU's cache, and what keeps a GPU busy.
_EMBEDDING_TOKENS = {"cpu": 2**11, "cuda": 2**17}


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


class Dropout:
    """On a CPU, masks are cut at random from one long pool: drawing each afresh is slow."""

    def __init__(self) -> None:
        self.pool = torch.empty(0)

    def __call__(self, x: Tensor, plus: Tensor | None = None) -> Tensor:
        if x.is_cuda:
            x = functional.dropout(x, DROPOUT)
            return x if plus is None else plus + x
        size = x.numel()
        # A pool from a checkpoint may have been drawn on another kind of processor.
        if len(self.pool) < 2 * size or self.pool.dtype != x.dtype:
            self.pool = ((torch.rand(4 * size) >= DROPOUT) / (1 - DROPOUT)).to(x.dtype)
        start = int(torch.randint(len(self.pool) - size, ()))
        mask = self.pool[start : start + size].view(x.shape)
        return x * mask if plus is None else torch.addcmul(plus, x, mask)


class _Layer(NamedTuple):
    """Weights, each with its bias."""

    query_key_value: tuple[Tensor, Tensor]
    attended: tuple[Tensor, Tensor]
    attended_norm: tuple[Tensor, Tensor]
    widen: tuple[Tensor, Tensor]
    narrow: tuple[Tensor, Tensor]
    output_norm: tuple[Tensor, Tensor]


class Encoder:
    """A forward pass with `bert`'s weights as they now are. Make a new one when they change."""

    def __init__(self, bert: BertModel, dtype: torch.dtype, dropout: Dropout | None = None) -> None:
        self._bert, self._dtype, self._dropout = bert, dtype, dropout
        self._hidden, self._heads = bert.config.hidden_size, bert.config.num_attention_heads
        self._scale = (self._hidden // self._heads) ** -0.5
        self._layers = _layers_of(bert, dtype)

    def states(self, batch: Batch, wanted: Tensor | None = None) -> Tensor:
        """The last hidden states of the `wanted` slots, or of all: (slots, hidden)."""
        x, barrier = self._up_to_last_layer(batch)
        context = self._attend(self._layers[-1], x, barrier)
        if wanted is not None:  # from here on, tokens no longer affect each other
            x, context = functional.embedding(wanted, x), functional.embedding(wanted, context)
        return self._finish(self._layers[-1], x, context)

    def cls(self, batch: Batch) -> Tensor:
        """Each sequence's [CLS] state: (sequences, hidden)."""
        x = batch.by_sequence(self._up_to_last_layer(batch)[0])
        first, layer = x[:, 0], self._layers[-1]
        weight, bias = layer.query_key_value
        to_query, to_key, to_value = weight.view(self._heads, 3, -1, self._hidden).unbind(1)
        query_bias, _, value_bias = bias.view(self._heads, 3, 1, -1).unbind(1)
        # With one query, project that instead of every token's key, and the weighted mean of the
        # tokens instead of every token's value. The key's bias cancels in the softmax.
        query = torch.baddbmm(query_bias, first.expand(self._heads, -1, -1), to_query.mT)
        barrier = self._barrier(batch.is_token[:, None])
        scores = torch.baddbmm(barrier, (query @ to_key).transpose(0, 1), x.mT, alpha=self._scale)
        means = (scores.softmax(dim=-1) @ x).transpose(0, 1)
        context = torch.baddbmm(value_bias, means, to_value.mT).transpose(0, 1).flatten(1)
        return self._finish(layer, first, context).float()

    def _up_to_last_layer(self, batch: Batch) -> tuple[Tensor, Tensor]:
        inputs = self._bert.embeddings
        places = inputs.position_embeddings.weight + inputs.token_type_embeddings.weight[0]
        places = functional.embedding(batch.positions, places)
        x = inputs.LayerNorm(inputs.word_embeddings(batch.ids) + places)
        x = x.to(self._dtype).flatten(0, 1)
        x = self._dropout(x) if self._dropout else x
        barrier = self._barrier(batch.can_see).repeat_interleave(self._heads, dim=0)
        for layer in self._layers[:-1]:
            x = self._finish(layer, x, self._attend(layer, x, barrier))
        return x, barrier

    def _attend(self, layer: _Layer, x: Tensor, barrier: Tensor) -> Tensor:
        # At these widths, plain products are faster than torch's fused attention.
        rows_and_heads, _, width = barrier.shape
        projected = functional.linear(x, *layer.query_key_value).view(width, rows_and_heads, 3, -1)
        query, key, value = (part.transpose(0, 1) for part in projected.unbind(2))
        scores = torch.baddbmm(barrier, query, key.mT, alpha=self._scale)
        return (scores.softmax(dim=-1) @ value).transpose(0, 1).reshape(x.shape)

    def _finish(self, layer: _Layer, x: Tensor, context: Tensor) -> Tensor:
        x = self._add_and_norm(x, functional.linear(context, *layer.attended), layer.attended_norm)
        wide = functional.gelu(functional.linear(x, *layer.widen))
        return self._add_and_norm(x, functional.linear(wide, *layer.narrow), layer.output_norm)

    def _add_and_norm(self, x: Tensor, change: Tensor, norm: tuple[Tensor, Tensor]) -> Tensor:
        x = self._dropout(change, plus=x) if self._dropout else change.add_(x)
        return functional.layer_norm(x, [self._hidden], *norm, self._bert.config.layer_norm_eps)

    def _barrier(self, can_see: Tensor) -> Tensor:
        return torch.where(can_see, 0, -torch.inf).to(self._dtype)


def _layers_of(bert: BertModel, dtype: torch.dtype) -> list[_Layer]:
    heads = bert.config.num_attention_heads
    layers: list[Any] = list(bert.encoder.layer)
    groups = [
        [getattr(module, name) for module in modules]
        for layer in layers
        for modules in (
            [layer.attention.self.query, layer.attention.self.key, layer.attention.self.value],
            [layer.attention.output.dense],
            [layer.attention.output.LayerNorm],
            [layer.intermediate.dense],
            [layer.output.dense],
            [layer.output.LayerNorm],
        )
        for name in ("weight", "bias")
    ]
    joined = [_by_head(group, heads) if len(group) > 1 else group[0] for group in groups]
    if dtype != joined[0].dtype:  # in one go: a GPU pays by the operation, not by the number
        flat = torch.cat([part.flatten() for part in joined]).to(dtype)
        converted = flat.split([part.numel() for part in joined])
        joined = [new.view(old.shape) for new, old in zip(converted, joined, strict=True)]
    pairs, size = list(zip(joined[::2], joined[1::2], strict=True)), len(_Layer._fields)
    return [_Layer(*pairs[first : first + size]) for first in range(0, len(pairs), size)]


def _by_head(parts: list[Tensor], heads: int) -> Tensor:
    """Each head's query, key and value side by side."""
    return torch.cat([part.unflatten(0, (heads, -1)) for part in parts], dim=1).flatten(0, 1)


@torch.no_grad()
def embed(bert: BertModel, ids: Tensor) -> Tensor:
    """The [CLS] states of any number of padded sequences. Identical ones get identical states."""
    ids, inverse = distinct(ids)
    lengths, encoder = (ids != PAD).sum(dim=1).tolist(), Encoder(bert, fastest_type(ids.device))
    states, first = torch.empty(len(ids), bert.config.hidden_size, device=ids.device), 0
    while first < len(ids):
        width = lengths[first]
        rows = slice(first, first + _EMBEDDING_TOKENS[ids.device.type] // width)
        states[rows] = encoder.cls(Batch.plain(ids[rows, :width]))
        first = rows.stop
    return states[inverse]
