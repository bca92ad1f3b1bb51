"""A cohort's sequences, from libraries that a bare GPU machine has.

Their lengths follow those of a simulated UK Biobank cohort: 32 tokens on average, up to 64.
"""

from pathlib import Path

import numpy as np
from pyarrow import csv

import phenotrail
from phenotrail.ml.ragged import Ragged
from phenotrail.ml.tokenizer import split_histories, train_tokenizer

VOCABULARY, MAX_TOKENS = 2025, 64
_CONDITIONS = Path(phenotrail.__file__).parent / "simulator" / "conditions.tsv"


def cohort(count: int, seed: int) -> tuple[Ragged, np.ndarray]:
    """`count` sequences, and whether each is a case's. People are prone to groups of conditions."""
    table = csv.read_csv(_CONDITIONS, parse_options=csv.ParseOptions(delimiter="\t"))
    texts, rate = table["description"].to_pylist(), table["rate"].to_numpy()
    excess = np.nan_to_num(table["excess"].to_numpy().astype(float))
    _, group = np.unique(table["group"].to_pylist(), return_inverse=True)

    rng = np.random.default_rng(seed)
    is_case = rng.random(count) < 0.5
    proneness = rng.gamma(0.5, size=(count, group.max() + 1))[:, group]
    chances = (rate + is_case[:, None] * excess) * proneness
    records = rng.multinomial(rng.geometric(1 / 22, count), chances / chances.sum(1, keepdims=True))
    person, condition = (np.repeat(axis, records[records > 0]) for axis in np.nonzero(records))
    condition = condition[np.lexsort((rng.random(len(person)), person))]

    tokenizer = train_tokenizer(texts, records.sum(axis=0), VOCABULARY)
    split = split_histories(tokenizer, texts, condition, person, MAX_TOKENS)
    return split.tokens.take(np.arange(count)), is_case[person[split.first[:count]]]
