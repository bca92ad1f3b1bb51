"""The Dagster instance in which the command line records its runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import dagster as dg
import sqlalchemy
import yaml
from dagster._core.instance import InstanceRef
from dagster._core.storage.event_log import SqliteEventLogStorage
from dagster._core.storage.sqlite import SQLITE_BUSY_TIMEOUT_SECONDS

from phenotrail import failures
from phenotrail.orchestration.instance import dagster_home
from phenotrail.workspace import Workspace

# Capturing a run's output would take the terminal away from the progress bars.
NO_CAPTURE = {
    "module": "dagster._core.storage.noop_compute_log_manager",
    "class": "NoOpComputeLogManager",
}


def instance_of(workspace: Workspace) -> dg.DagsterInstance:
    home, overrides = dagster_home(workspace), dict[str, Any](compute_logs=NO_CAPTURE)
    overrides["instance_class"] = {"module": __name__, "class": Instance.__name__}
    chosen = yaml.safe_load((home / "dagster.yaml").read_bytes()) or {}
    if not any(key.endswith("storage") for key in chosen):
        overrides["event_log_storage"] = {
            "module": __name__,
            "class": EventLog.__name__,
            "config": {"base_dir": str(home / "history" / "runs")},
        }
    return dg.DagsterInstance.local_temp(str(home), overrides=overrides)


class Instance(dg.DagsterInstance):
    config_schema = staticmethod(dict[str, Any])
    config_defaults = staticmethod(InstanceRef.config_defaults)

    def handle_new_event(self, *arguments: Any, **options: Any) -> None:
        """On a full disk, Dagster would print its SQL. The run's own next write says it better."""
        try:
            super().handle_new_event(*arguments, **options)
        except sqlalchemy.exc.OperationalError as error:
            if not failures.lack_of_room(str(error.orig)):
                raise


class EventLog(SqliteEventLogStorage):
    """Dagster's own files. It makes an engine for each event, which costs a run seconds."""

    def __init__(self, base_dir: str, inst_data: Any = None) -> None:
        self._engines: dict[str, sqlalchemy.Engine] = {}
        super().__init__(base_dir, inst_data)

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls(config_value["base_dir"], inst_data)

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sqlalchemy.Connection]:
        if shard not in self._engines:
            with super()._connect(shard):  # creates the tables
                pass
            self._engines[shard] = sqlalchemy.create_engine(
                self.conn_string_for_shard(shard),
                # An open UI notices a run's events only as their connection closes.
                pool_recycle=1,
                connect_args={"timeout": SQLITE_BUSY_TIMEOUT_SECONDS},
            )
            # With a write-ahead log, a power cut may then lose the last events, but no more.
            sqlalchemy.event.listen(
                self._engines[shard],
                "connect",
                lambda connection, _: connection.execute("pragma synchronous = normal"),
            )
        with self._db_lock, self._engines[shard].begin() as connection:
            yield connection

    def dispose(self) -> None:
        super().dispose()
        for engine in self._engines.values():
            engine.dispose()
