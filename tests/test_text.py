import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from phenotrail.ml.batches import Batch, distinct, padded
from phenotrail.ml.ragged import Ragged
from phenotrail.ml.tokenizer import CLS, MASK, SEP, split_histories, train_tokenizer

TEXTS = [
    "Asthma",
    "Heart failure",
    "Chronic kidney disease, stage 3",
    "[MASK] fitting",
    "pain " * 40,
]
COUNTS = np.array([5, 3, 2, 1, 1])
TOKENIZER = train_tokenizer(TEXTS, COUNTS, 200)
CPU = torch.device("cpu")
quick = settings(derandomize=True, deadline=None, max_examples=60)


def as_lists(ragged):
    return [ragged.take(np.array([i])).values.tolist() for i in range(len(ragged))]


def test_the_vocabulary_is_repeatable_and_capped():
    assert TOKENIZER.encode("Heart FAILURE").tokens == ["[CLS]", "heart", "failure", "[SEP]"]
    first, *others = (train_tokenizer(TEXTS, COUNTS, 70).get_vocab() for _ in range(4))
    assert len(first) == 70
    assert all(other == first for other in others)


@quick
@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, len(TEXTS) - 1)), max_size=40),
    st.integers(8, 64),
)
def test_splitting_fills_sequences_with_whole_descriptions_of_one_history(records, max_tokens):
    records = sorted(records, key=lambda record: record[0])
    history, text = np.array(records, dtype=int).reshape(-1, 2).T
    split = split_histories(TOKENIZER, TEXTS, text, history, max_tokens)

    expected, firsts = [], []
    for place, (owner, number) in enumerate(records):
        ids = TOKENIZER.encode(TEXTS[number], add_special_tokens=False).ids[: max_tokens - 2]
        if not place or owner != records[place - 1][0] or len(expected[-1] + ids) > max_tokens - 2:
            expected.append([])
            firsts.append(place)
        expected[-1] += ids
    assert as_lists(split.tokens) == [[CLS, *ids, SEP] for ids in expected]
    assert split.first.tolist() == firsts
    assert MASK not in split.tokens.values


@quick
@given(st.lists(st.lists(st.integers(5, 99), min_size=1, max_size=16), min_size=1, max_size=30))
def test_packing_keeps_every_token_with_its_position_and_apart_from_the_others(lists):
    batch = Batch.packed(padded(Ragged.from_lists(lists), CPU))
    rows = batch.ids.shape[1]
    for tokens, slots in zip(lists, batch.slots, strict=True):
        own = slots[: len(tokens)]
        assert batch.ids.flatten()[own].tolist() == tokens
        assert batch.positions.flatten()[own].tolist() == list(range(len(tokens)))
        [row] = set((own % rows).tolist())
        for place in own // rows:
            assert batch.can_see[row, place].nonzero()[:, 0].tolist() == (own // rows).tolist()


@quick
@given(st.lists(st.lists(st.integers(5, 7), min_size=1, max_size=3), min_size=1, max_size=30))
def test_distinct_sequences_and_arrow_round_trip(lists):
    ids = padded(Ragged.from_arrow(Ragged.from_lists(lists).to_arrow()), CPU)
    kept, inverse = distinct(ids)
    assert [[token for token in row if token] for row in kept[inverse].tolist()] == lists
    assert (kept > 0).sum(dim=1).tolist() == sorted(map(len, set(map(tuple, lists))), reverse=True)
