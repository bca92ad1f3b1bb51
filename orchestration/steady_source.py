"""Keeping out of the results whatever was read from a file while it changed."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from phenotrail import arrivals, database
from phenotrail.orchestration.ledger import SHARED

if TYPE_CHECKING:
    from phenotrail.orchestration.build import Build

_LOADING = ("loading", SHARED)


def require_unchanged(build: Build, unread: Collection[Path] = ()) -> None:
    before, now = build.source.files, arrivals.look_at(build.workspace, build.settings.source).files
    changed = {path for path in before | now if before.get(path) != now.get(path)}
    if changed := changed.difference(unread):
        raise arrivals.StillArriving(
            f"{min(changed).name} changed while the source was read, so nothing was published. "
            "Run again once the files have arrived, or use --wait."
        )


@contextmanager
def loading(build: Build) -> Iterator[None]:
    """Fail if the source is not as the run found it, once it has been loaded."""
    states: dict[str, str] = {}
    for file in build.extract.files:  # lookups in two folders may share a name
        states[file.name] = f"{states.get(file.name, '')} {build.source.files.get(file.path)}"
    # After a load that did not finish, a file's rows may not be those of its recorded digest.
    unfinished = json.loads(build.ledger.stamps.get(_LOADING, "{}"))
    doubtful = [name for name, state in unfinished.items() if states.get(name) != state]
    if doubtful and "ledger.files" in database.table_names(build.connection()):
        query = "delete from ledger.files where list_contains(?, counts::json ->> 'file')"
        build.connection().execute(query, [doubtful])
    build.ledger.record({_LOADING: json.dumps(states)})
    # Somebody's notes or log may be growing beside the data.
    unread = {f.path for f in build.extract.unread} - {f.path for f in build.extract.files}
    try:
        yield
    except Exception:
        require_unchanged(build, unread)  # the likelier cause of a file that is cut short or gone
        raise
    require_unchanged(build, unread)
    build.ledger.forget([_LOADING])
