"""The Dagster job that workers run: a dynamic step for each call in a folder.

Only the folder's path and the steps' names reach Redis and PostgreSQL.
"""

import traceback
from collections.abc import Iterator
from pathlib import Path

import dagster as dg

from phenotrail.errors import UserError
from phenotrail.ml.calls import Calls
from phenotrail.orchestration.run_history import NO_CAPTURE

_MOST_ATTEMPTS = 3


@dg.op(out=dg.DynamicOut(), config_schema={"folder": str, "name": str})
def hand_out(context: dg.OpExecutionContext) -> Iterator[dg.DynamicOutput[tuple[str, int]]]:
    folder, name = context.op_config["folder"], context.op_config["name"]
    for index in range(len(Calls(Path(folder)))):
        yield dg.DynamicOutput((folder, index), f"{name}_{index}")


@dg.op(out=dg.Out(dg.Nothing))
def work(call: tuple[str, int]) -> None:
    answer(Calls(Path(call[0])), call[1])


def answer(calls: Calls, index: int) -> None:
    """A step may be handed out again while it runs, or after it or its run has ended."""
    if not calls.is_wanted():
        calls.discard()
        return
    with calls.while_wanted(), calls.claimed(index) as attempt:
        if calls.has_reply(index):
            return
        if attempt > _MOST_ATTEMPTS:
            reason = f"A step's worker died {_MOST_ATTEMPTS} times. It may need more memory."
            calls.reply(index, UserError(reason))
            return
        try:
            function, item = calls.question(index)
            outcome = function(item, calls.reporter(index))
        except Exception as error:
            # Dagster would store its message, which could quote a record.
            error.add_note("On a worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
            outcome = error
        calls.reply(index, outcome)


def fan_out_job() -> dg.JobDefinition:
    from dagster_celery import celery_executor

    @dg.job(executor_def=celery_executor)
    def fan_out() -> None:
        hand_out().map(work)

    return fan_out


def execute(calls: Calls, name: str, redis_variable: str, postgres_variable: str) -> None:
    redis = {"env": redis_variable}
    config = {
        "ops": {"hand_out": {"config": {"folder": str(calls.folder), "name": name}}},
        "execution": {"config": {"broker": redis, "backend": redis}},
        "loggers": {"console": {"config": {"log_level": "ERROR"}}},
    }
    services = {
        "storage": {"postgres": {"postgres_url": {"env": postgres_variable}}},
        "compute_logs": NO_CAPTURE,
        "telemetry": {"enabled": False},
    }
    with dg.DagsterInstance.local_temp(str(calls.folder), overrides=services) as instance:
        dg.execute_job(dg.reconstructable(fan_out_job), instance, run_config=config)
