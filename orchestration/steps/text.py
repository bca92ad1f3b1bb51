"""The tokenizer, the sequences that it makes of snapshots, and the pretrained encoder."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from phenotrail.errors import UserError
from phenotrail.ml.tokenizer import (
    Split,
    load_tokenizer,
    save_tokenizer,
    split_histories,
    train_tokenizer,
)
from phenotrail.orchestration.step import Metadata, Task, step
from phenotrail.orchestration.steps.descriptions import missing_dictionary

if TYPE_CHECKING:
    import torch

_LOSS_POINTS = 50


@step(
    "Learning the tokenizer",
    reads=["internal.history_terms", "internal.terms"],
    writes=["models.tokenizer"],
    uses=lambda task: task.settings.text.vocabulary_size,
)
def tokenizer(task: Task) -> Metadata:
    """A WordPiece tokenizer, learnt from everyone's records."""
    texts = task.read("""
        select text, count(*) as uses
        from internal.history_terms join internal.terms using (code_id)
        group by text order by text
    """)
    size = task.settings.text.vocabulary_size
    learnt = train_tokenizer(texts["text"].to_list(), texts["uses"].to_numpy(), size)
    save_tokenizer(learnt, task.model_folder("models.tokenizer"))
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
    split = _split(task, records)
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
        )
        .with_columns(n_tokens=split.tokens.lengths, token_ids=pl.Series(split.tokens.to_arrow()))
    )
    task.write("cohort.sequences", rows)
    return {"people": rows["person_id"].n_unique(), "mean tokens": split.tokens.lengths.mean()}


@step(
    "Pretraining the encoder",
    reads=["models.tokenizer", "internal.history_terms", "internal.terms", "core.code_coverage"],
    writes=["models.encoder", "fitted.pretraining_losses"],
    uses=lambda task: task.settings.model_dump(include={"seed", "encoder", "pretraining", "text"}),
)
def encoder(task: Task) -> Metadata:
    """A BERT encoder, pretrained by masked language modelling on everyone's records."""
    # The classifiers then stop the run, unless the cohort is too small for them anyway.
    if missing := missing_dictionary(task):
        return {"skipped": missing}
    from phenotrail.ml.encoder import encoder_config
    from phenotrail.ml.pretraining import pretrain
    from phenotrail.ml.training import Schedule

    settings, device = task.settings, device_for(task)
    records = task.read("""
        select person_key as history, code_id from internal.history_terms
        order by person_key, visit_date, event_date, code_id
    """)
    corpus = _split(task, records).tokens
    tokens = load_tokenizer(task.model_folder("models.tokenizer")).get_vocab_size()
    config = encoder_config(tokens, settings.text.max_tokens, **settings.encoder.model_dump())
    schedule = Schedule(**settings.pretraining.model_dump())
    model, losses = pretrain(config, corpus, schedule, settings.seed, device, task.progress)
    model.save_pretrained(task.model_folder("models.encoder"))
    if not losses:
        return {"sequences": 0}

    steps = pl.DataFrame({"step": np.arange(len(losses)) + 1, "training_loss": losses})
    curve = (
        steps.group_by(part=(pl.col("step") - 1) * _LOSS_POINTS // len(losses), maintain_order=True)
        .agg(pl.col("step").last(), pl.col("training_loss").mean())
        .drop("part")
        .with_columns(epoch=pl.col("step") / schedule.steps_per_epoch(len(corpus)))
    )
    task.write("fitted.pretraining_losses", curve)
    return {
        "device": device.type,
        "parameters": model.num_parameters(),
        "sequences": len(corpus),
        "steps": len(losses),
        "first loss": losses[0],
        "last loss": curve["training_loss"][-1],
    }


def device_for(task: Task) -> torch.device:
    import torch

    from phenotrail.ml.encoder import choose_device

    # numba changes OpenMP's thread count as it starts, and with it the sums of a later training.
    torch.set_num_threads(_first_thread_count())
    if task.settings.device == "cuda" and choose_device().type != "cuda":
        raise UserError("Setting 'device' is cuda, but PyTorch finds no CUDA device.")
    return choose_device(task.settings.device)


@cache
def _first_thread_count() -> int:
    import torch

    return torch.get_num_threads()


def _split(task: Task, records: pl.DataFrame) -> Split:
    terms = task.read("select code_id, text from internal.terms order by code_id")
    return split_histories(
        load_tokenizer(task.model_folder("models.tokenizer")),
        terms["text"].to_list(),
        np.searchsorted(terms["code_id"].to_numpy(), records["code_id"].to_numpy()),
        records["history"].to_numpy(),
        task.settings.text.max_tokens,
    )
