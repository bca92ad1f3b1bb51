"""The WordPiece tokenizer, and the splitting of histories into sequences that fit the encoder."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tokenizers import BertWordPieceTokenizer, Tokenizer

from phenotrail.ml.ragged import Ragged, runs

SPECIAL_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")
PAD, UNK, CLS, SEP, MASK = range(len(SPECIAL_TOKENS))
_MAX_TRAINING_TEXTS = 200_000


def train_tokenizer(texts: Sequence[str], counts: np.ndarray, vocabulary_size: int) -> Tokenizer:
    """Learn at most `vocabulary_size` tokens from distinct texts and how often each occurs."""
    repeats = np.ceil(counts * min(1.0, _MAX_TRAINING_TEXTS / max(counts.sum(), 1))).astype(int)
    learner = BertWordPieceTokenizer()
    letters = sorted({c for text in texts for c in learner.normalize(text) if c.isalnum()})
    # The trainer numbers "##x" pieces in hash order and breaks ties by those numbers.
    # Declaring them first fixes the numbers, and so the vocabulary.
    learner.train_from_iterator(
        (text for text, times in zip(texts, repeats, strict=True) for _ in range(times)),
        vocab_size=vocabulary_size,
        min_frequency=1,
        limit_alphabet=10**6,
        special_tokens=[*SPECIAL_TOKENS, *(f"##{letter}" for letter in letters)],
        show_progress=False,
    )
    return Tokenizer.from_str(BertWordPieceTokenizer(learner.get_vocab()).to_str())


def save_tokenizer(tokenizer: Tokenizer, folder: Path) -> None:
    """Write the layout that `transformers.AutoTokenizer.from_pretrained` reads."""
    from transformers import PreTrainedTokenizerFast

    names = ("pad_token", "unk_token", "cls_token", "sep_token", "mask_token")
    special = dict(zip(names, SPECIAL_TOKENS, strict=True))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special).save_pretrained(folder)


def load_tokenizer(folder: Path) -> Tokenizer:
    return Tokenizer.from_file(str(folder / "tokenizer.json"))


@dataclass(frozen=True)
class Split:
    tokens: Ragged
    """Each sequence's token ids, from [CLS] to [SEP]."""
    first: np.ndarray
    last: np.ndarray
    """The first and last record of each sequence."""


def split_histories(
    tokenizer: Tokenizer,
    texts: Sequence[str],
    text_of_record: np.ndarray,
    history_of_record: np.ndarray,
    max_tokens: int,
) -> Split:
    """Fill sequences with whole descriptions, in order, never mixing two histories.

    Records come sorted by history and time. A description too long for a sequence is cut.
    """
    room = max_tokens - 2
    tokenizer.encode_special_tokens = True  # "[MASK]" in a description is only text
    encodings = tokenizer.encode_batch(list(texts), add_special_tokens=False)
    pieces = Ragged.from_lists([e.ids[:room] or [UNK] for e in encodings]).take(text_of_record)

    is_opening = np.ones(len(pieces), dtype=bool)
    is_opening[1:] = history_of_record[1:] != history_of_record[:-1]
    starts = np.flatnonzero(is_opening)
    ends = np.append(starts, len(pieces))[1:]
    # Every unfinished history gives up one sequence per turn.
    while len(starts):
        is_opening[starts] = True
        starts = np.searchsorted(pieces.offsets, pieces.offsets[starts] + room, side="right") - 1
        starts, ends = starts[starts < ends], ends[starts < ends]

    bounds = np.append(np.flatnonzero(is_opening), len(pieces))
    lengths = np.diff(pieces.offsets[bounds])
    tokens = Ragged.from_lengths(np.full(lengths.sum() + 2 * len(lengths), SEP, "i4"), lengths + 2)
    tokens.values[tokens.offsets[:-1]] = CLS
    tokens.values[runs(tokens.offsets[:-1] + 1, lengths)] = pieces.values
    return Split(tokens, first=bounds[:-1], last=bounds[1:] - 1)


def tokenize(tokenizer: Tokenizer, texts: Sequence[str], max_tokens: int) -> Ragged:
    """Each text as a sequence of its own."""
    each = np.arange(len(texts))
    return split_histories(tokenizer, texts, each, each, max_tokens).tokens
