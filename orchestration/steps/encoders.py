"""The two encoders that studies share: the default recipe's, and the paper's."""

from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from phenotrail.errors import UserError
from phenotrail.ml.ragged import Ragged
from phenotrail.ml.tokenizer import load_tokenizer, tokenize
from phenotrail.orchestration.resuming import checkpoints
from phenotrail.orchestration.spreading import under_torchrun
from phenotrail.orchestration.step import Metadata, Task, step
from phenotrail.orchestration.steps.descriptions import missing_dictionary
from phenotrail.orchestration.steps.histories import read_conditions
from phenotrail.orchestration.steps.text import split_records

if TYPE_CHECKING:
    import torch
    from transformers import BertConfig, PreTrainedModel

_LOSS_POINTS = 50
# A handful of conditions is learnt in far fewer steps.
_STEPS_PER_CONDITION = 3
_SHAPE = {"seed", "encoder", "text"}


@step(
    "Training the encoder",
    reads=[
        *("models.tokenizer", "core.code_coverage", "internal.conditions"),
        *("internal.history_terms", "internal.held_out"),
    ],
    writes=["models.encoder", "fitted.encoder_losses", "fitted.text_embeddings"],
    uses=lambda task: task.settings.model_dump(include={*_SHAPE, "context"}),
    fits=True,
)
def encoder(task: Task) -> Metadata:
    """A BERT encoder that predicts, from a description, the conditions that come with it."""
    # A study then stops the run, unless its cohort is too small anyway.
    if missing := missing_dictionary(task):
        return {"skipped": missing}
    from phenotrail.ml import condition_encoder
    from phenotrail.ml.contexts import WINDOW_YEARS, contexts

    windows = task.read(f"""
        select distinct person_key, condition_id,
            year(event_date) // {WINDOW_YEARS} as period
        from internal.history_terms
        join internal.conditions using (code_id)
        join internal.held_out using (person_key)
        where not is_held_out order by all
    """)
    if windows.is_empty():
        return {"skipped": "There are no records to learn from."}
    settings = task.settings
    _steady_threads()
    conditions = read_conditions(task)
    tokenizer = load_tokenizer(task.model_folder("models.tokenizer"))
    descriptions = tokenize(tokenizer, conditions["text"].to_list(), settings.text.max_tokens)
    seen, condition = np.unique(windows["condition_id"].to_numpy(), return_inverse=True)
    person, period = (
        windows[name].to_numpy().astype(np.int64) for name in ("person_key", "period")
    )
    train = partial(
        condition_encoder.train_on_contexts,
        _config(task),
        descriptions.take(seen),
        *contexts(person, period, condition, descriptions.take(seen)),
        min(settings.context.steps, _STEPS_PER_CONDITION * len(seen)),
        settings.context.learning_rate,
        settings.seed,
    )
    bert, losses = _trained(task, "models.encoder", train)
    # Apart, so that held-out people's conditions do not change even the others' last digits.
    for ids in filter(len, (seen, np.setdiff1d(np.arange(len(conditions)), seen))):
        states = condition_encoder.embed_descriptions(bert, descriptions.take(ids))
        rows = pl.DataFrame({"text": conditions["text"].gather(ids), "embedding": states})
        task.write("fitted.text_embeddings", rows)
    task.write("fitted.encoder_losses", _curve(losses))
    return {"device": _where(task, bert), "conditions": len(seen), "last loss": losses[-1]}


@step(
    "",
    reads=["models.tokenizer", "models.encoder", "fitted.text_embeddings", "internal.conditions"],
    writes=["fitted.condition_embeddings"],
)
def embed_conditions(task: Task) -> Metadata:
    """Only descriptions that the encoder has not yet read are put through it."""
    if not task.has_model("models.encoder"):
        return {}
    conditions = read_conditions(task)
    known = task.read("from fitted.text_embeddings order by rowid").unique("text", keep="first")
    if new := sorted(set(conditions["text"]) - set(known["text"])):
        from phenotrail.ml.condition_encoder import embed_descriptions
        from phenotrail.ml.encoder import load_encoder

        bert = load_encoder(task.model_folder("models.encoder"))
        tokenizer = load_tokenizer(task.model_folder("models.tokenizer"))
        tokens = tokenize(tokenizer, new, task.settings.text.max_tokens)
        # Each alone, so that not even its last digits depend on the others.
        states = [embed_descriptions(bert, tokens.take(np.array([i]))) for i in range(len(new))]
        rows = pl.DataFrame({"text": new, "embedding": np.concatenate(states)})
        known = pl.concat([known, rows.cast(known.schema)])
    rows = conditions.join(known, "text", maintain_order="left")
    task.write("fitted.condition_embeddings", rows.select("condition_id", "embedding"))
    return {"new descriptions": len(new)}


def _paper_settings(task: Task) -> object:
    is_needed = any(study.recipe == "paper" for study in task.settings.studies.values())
    return is_needed and task.settings.model_dump(include={*_SHAPE, "pretraining"})


@step(
    "Pretraining the paper's encoder",
    reads=["models.tokenizer", "internal.history_terms", "internal.terms", "core.code_coverage"],
    writes=["models.paper_encoder", "fitted.pretraining_losses"],
    uses=_paper_settings,
    fits=True,
)
def paper_encoder(task: Task) -> Metadata:
    """A BERT encoder, pretrained by masked language modelling on everyone's records."""
    if not _paper_settings(task):
        return {}
    if missing := missing_dictionary(task):
        return {"skipped": missing}
    from phenotrail.ml.pretraining import pretrain
    from phenotrail.ml.training import Schedule

    settings, corpus = task.settings, pretraining_corpus(task)
    schedule = Schedule(**settings.pretraining.model_dump())
    train = partial(pretrain, _config(task), corpus, schedule, settings.seed)
    model, losses = _trained(task, "models.paper_encoder", train)
    if not losses:
        return {"skipped": "There are no records to learn from."}
    curve = _curve(losses).with_columns(
        epoch=pl.col("step") / schedule.steps_per_epoch(len(corpus))
    )
    task.write("fitted.pretraining_losses", curve)
    return {
        "device": _where(task, model),
        "parameters": model.num_parameters(),
        "sequences": len(corpus),
        "steps": len(losses),
        "first loss": losses[0],
        "last loss": curve["training_loss"][-1],
    }


def _trained[Model: PreTrainedModel](
    task: Task, key: str, train: Callable[..., tuple[Model, list[float]]]
) -> tuple[Model, list[float]]:
    """Train where the settings say, from any checkpoint, and save the model."""
    with checkpoints(task, key) as [checkpoint]:
        train = partial(train, checkpoint=checkpoint)
        if task.settings.machines.uses_torchrun:
            model, losses = under_torchrun(task, train)
        else:
            model, losses = train(device_for(task), task.progress)
        model.save_pretrained(task.model_folder(key))
    return model, losses


def _where(task: Task, model: PreTrainedModel) -> str:
    return "torchrun" if task.settings.machines.uses_torchrun else model.device.type


def pretraining_corpus(task: Task) -> Ragged:
    records = task.read("""
        select person_key as history, code_id from internal.history_terms
        order by person_key, visit_date, event_date, code_id
    """)
    return split_records(task, records).tokens


def condition_embeddings(task: Task) -> np.ndarray:
    return embedding_matrix(task.read("from fitted.condition_embeddings order by condition_id"))


def embedding_matrix(rows: pl.DataFrame, column: str = "embedding") -> np.ndarray:
    return rows[column].explode().to_numpy().reshape(len(rows), -1)


def device_for(task: Task) -> torch.device:
    return device_named(task.settings.device)


def device_named(name: str) -> torch.device:
    from phenotrail.ml.devices import choose_device

    _steady_threads()
    if name == "cuda" and choose_device().type != "cuda":
        raise UserError("Setting 'device' is cuda, but PyTorch finds no CUDA device.")
    return choose_device(name)


def _steady_threads() -> None:
    import torch

    # numba changes OpenMP's thread count as it starts, and with it the sums of a later training.
    torch.set_num_threads(_first_thread_count())


@cache
def _first_thread_count() -> int:
    import torch

    return torch.get_num_threads()


def _config(task: Task) -> BertConfig:
    from phenotrail.ml.encoder import encoder_config

    tokens = load_tokenizer(task.model_folder("models.tokenizer")).get_vocab_size()
    settings = task.settings
    return encoder_config(tokens, settings.text.max_tokens, **settings.encoder.model_dump())


def _curve(losses: list[float]) -> pl.DataFrame:
    steps = pl.DataFrame({"step": np.arange(len(losses)) + 1, "training_loss": losses})
    return (
        steps.group_by(part=(pl.col("step") - 1) * _LOSS_POINTS // len(losses), maintain_order=True)
        .agg(pl.col("step").last(), pl.col("training_loss").mean())
        .drop("part")
    )
