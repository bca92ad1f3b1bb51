"""Model outputs kept between runs, so that an unchanged sequence gets exactly what it had."""

from collections.abc import Callable

import polars as pl

from phenotrail.orchestration.graph import hash_of
from phenotrail.orchestration.step import Task

_KEYS = ["person_id", "content"]


def remember(task: Task, model: str, rows: pl.DataFrame) -> None:
    """Keep what `model` gave for each `person_id` and `content`, which is a hash of its input."""
    stamped = rows.unique(_KEYS, keep="first").with_columns(stamp=pl.lit(_stamp(task, model)))
    connection = task.build.connection()
    connection.register("remembered", stamped.to_arrow())
    connection.execute(f"create or replace table {_table(task, model)} as from remembered")
    connection.unregister("remembered")


def recall(
    task: Task, model: str, keys: pl.DataFrame, compute: Callable[[pl.Series], pl.DataFrame]
) -> tuple[pl.DataFrame, int]:
    """The outputs for `keys`, and how many were new. `compute` gets the places of those."""
    known = task.read(
        f"select * exclude (stamp) from {_table(task, model)} where stamp = $stamp",
        stamp=_stamp(task, model),
    )
    new = keys.with_row_index().join(known, _KEYS, "anti", maintain_order="left")
    if len(new):
        computed = new.select(_KEYS).hstack(compute(new["index"])).cast(known.schema)
        known = pl.concat([known, computed.unique(_KEYS, keep="first")])
    rows = keys.join(known, _KEYS, "left", maintain_order="left")
    remember(task, model, rows)
    return rows.drop(_KEYS), len(new)


def _table(task: Task, model: str) -> str:
    return f"kept.{model.removeprefix('models.')}_{hash_of(task.study_name)[:12]}"


def _stamp(task: Task, model: str) -> str:
    return task.build.graph.stamp((model, task.study_name))
