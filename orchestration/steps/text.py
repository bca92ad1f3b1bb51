"""The tokenizer, and the sequences that it makes of snapshots."""

import numpy as np
import polars as pl

from phenotrail.ml.tokenizer import (
    Split,
    load_tokenizer,
    save_tokenizer,
    split_histories,
    train_tokenizer,
)
from phenotrail.orchestration.step import Metadata, Task, step


@step(
    "Learning the tokenizer",
    reads=[
        *("internal.history_terms", "internal.terms", "internal.conditions"),
        *("internal.held_out", "raw.withdrawals"),
    ],
    writes=["models.tokenizer", "fitted.fit_withdrawals"],
    uses=lambda task: task.settings.text.vocabulary_size,
    fits=True,
)
def tokenizer(task: Task) -> Metadata:
    """A WordPiece tokenizer, learnt from the records of everyone who is not held out."""
    texts = task.read("""
        select text, count(*) as uses
        from internal.history_terms
        join internal.held_out using (person_key)
        join (
            select code_id, text from internal.terms
            union select code_id, text from internal.conditions
        ) using (code_id)
        where not is_held_out group by text order by text
    """)
    size = task.settings.text.vocabulary_size
    learnt = train_tokenizer(texts["text"].to_list(), texts["uses"].to_numpy(), size)
    save_tokenizer(learnt, task.model_folder("models.tokenizer"))
    # No model is older than the tokenizer, so none has seen these people.
    task.write("fitted.fit_withdrawals", task.read("from raw.withdrawals"))
    return {"tokens": learnt.get_vocab_size(), "distinct descriptions": len(texts)}


@step(
    "Splitting snapshots",
    reads=["models.tokenizer", "internal.snapshot_terms", "internal.terms", "cohort.members"],
    writes=["cohort.sequences"],
    uses=lambda task: task.settings.text.max_tokens,
)
def sequences(task: Task) -> Metadata:
    records = task.read("""
        select person_id, window_start, index_date, visit_date, code_id, text,
            dense_rank() over (order by person_key, window_start) as history
        from internal.snapshot_terms
        join cohort.members using (study, person_key)
        join internal.terms using (code_id)
        where study = $study
        order by history, visit_date, event_date, code_id
    """)
    if records.is_empty():
        return {}
    split = split_records(task, records)
    sequence_of_record = np.repeat(np.arange(len(split.tokens)), split.last - split.first + 1)
    days = (pl.col("visit_date") - pl.col("index_date")).dt.total_days()
    rows = (
        records.with_columns(sequence_id=sequence_of_record)
        .group_by("sequence_id", maintain_order=True)
        .agg(
            pl.col("person_id", "window_start").first(),
            first_date=pl.col("visit_date").first(),
            last_date=pl.col("visit_date").last(),
            years_from_index=(days.first() + days.last()) / 2 / 365.25,
            text=pl.col("text").str.join(" "),
            code_ids="code_id",
        )
        .with_columns(n_tokens=split.tokens.lengths, token_ids=pl.Series(split.tokens.to_arrow()))
    )
    task.write("cohort.sequences", rows)
    return {"people": rows["person_id"].n_unique(), "mean tokens": split.tokens.lengths.mean()}


def split_records(task: Task, records: pl.DataFrame) -> Split:
    terms = task.read("select code_id, text from internal.terms order by code_id")
    return split_histories(
        load_tokenizer(task.model_folder("models.tokenizer")),
        terms["text"].to_list(),
        np.searchsorted(terms["code_id"].to_numpy(), records["code_id"].to_numpy()),
        records["history"].to_numpy(),
        task.settings.text.max_tokens,
    )
