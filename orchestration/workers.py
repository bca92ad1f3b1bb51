"""Celery workers: `python -m phenotrail.orchestration.workers start` runs one.

The services' addresses hold passwords, so they are read from the environment. Dagster's
messages and state name only the variables.
"""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from phenotrail.errors import UserError
from phenotrail.ml.calls import Calls

REDIS, POSTGRES = "PHENOTRAIL_REDIS_URL", "PHENOTRAIL_POSTGRES_URL"
_SECONDS_TO_ANSWER = 5

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def start(
    name: Annotated[str, typer.Option(help="Must differ between a machine's workers.")] = "worker",
    lost_after: Annotated[
        int, typer.Option(min=1, help="Seconds until an unfinished step is handed out again.")
    ] = 3600,
) -> None:
    """Take steps, one at a time, until stopped."""
    try:
        _require_services()
    except UserError as error:
        sys.exit(f"Error: {error}")
    from dagster_celery.make_app import make_app
    from dagster_celery.tasks import create_task

    celery = make_app({"broker": os.environ[REDIS], "backend": os.environ[REDIS]})
    celery.conf.update(
        # A step stays in Redis until it is finished, so that it outlives its worker.
        task_acks_late=True,
        task_reject_on_worker_lost=True,
        worker_prefetch_multiplier=1,
        broker_transport_options={"visibility_timeout": lost_after, "unacked_restore_throttle": 1},
    )
    create_task(celery)
    options = ["--concurrency=1", "--queues=dagster", f"--hostname={name}@%h", "--loglevel=warning"]
    celery.worker_main(["worker", *options])


@app.command(hidden=True)
def submit(folder: Path, name: str) -> None:
    """Run the Dagster job for a folder of calls. `phenotrail run` does this."""
    calls = Calls(folder)
    with calls.while_wanted():
        try:
            _require_services()
            _require_worker()
        except UserError as error:
            calls.reply(0, error)
            return
        from phenotrail.orchestration.worker_job import execute

        execute(calls, name, REDIS, POSTGRES)


def _require_services() -> None:
    """The libraries' own errors may quote an address, and some retry for minutes."""
    if not all(map(find_spec, ("dagster_celery", "dagster_postgres", "redis"))):
        raise UserError("Celery workers need an extra: pip install '.[workers]', in a clone.")
    if unset := [name for name in (REDIS, POSTGRES) if not os.environ.get(name)]:
        raise UserError(f"Celery workers need {' and '.join(unset)} in the environment.")
    import redis
    import sqlalchemy
    from sqlalchemy.exc import SQLAlchemyError

    try:
        with redis.from_url(os.environ[REDIS], socket_timeout=_SECONDS_TO_ANSWER) as broker:
            broker.ping()
    except redis.RedisError, ValueError:
        raise UserError(f"Cannot connect to Redis. Check {REDIS}.") from None
    try:
        # dagster-postgres brings psycopg2, which is no longer SQLAlchemy's default.
        url = sqlalchemy.make_url(os.environ[POSTGRES]).set(drivername="postgresql+psycopg2")
        os.environ[POSTGRES] = url.render_as_string(hide_password=False)
        patience = {"connect_timeout": _SECONDS_TO_ANSWER}
        engine = sqlalchemy.create_engine(url, connect_args=patience, poolclass=sqlalchemy.NullPool)
        engine.connect().close()
    except SQLAlchemyError, ValueError:
        raise UserError(f"Cannot connect to PostgreSQL. Check {POSTGRES}.") from None


def _require_worker() -> None:
    from celery import Celery

    with Celery(broker=os.environ[REDIS]) as celery:
        if not celery.control.ping(timeout=_SECONDS_TO_ANSWER, limit=1):
            raise UserError(
                "No Celery worker answers. Start one with "
                "'python -m phenotrail.orchestration.workers start'."
            )


if __name__ == "__main__":
    app()
