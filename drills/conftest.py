import os
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import SMALL_SETTINGS, cli, copy_of

import phenotrail.orchestration  # noqa: F401  Sets the environment that later imports read.
from phenotrail.workspace import Workspace


class Commands:
    """Starts `phenotrail` as a shell would, and can find every process that came of it."""

    def __init__(self):
        self._mark = uuid.uuid4().hex

    def start(self, *arguments, under=(), output=subprocess.PIPE):
        return subprocess.Popen(
            [*map(str, (*under, Path(sys.executable).with_name("phenotrail"), *arguments))],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            text=True,
            env=os.environ | {"PHENOTRAIL_DRILL": self._mark},
            start_new_session=True,
            umask=0o022,
            # A background job would inherit an ignored Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def finish(self, *arguments, under=()):
        process = self.start(*arguments, under=under)
        output = process.communicate(timeout=900)[0]
        assert process.returncode == 0, output
        return output

    def alive(self):
        found = []
        for path in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                if self._mark.encode() in path.read_bytes():
                    found.append(int(path.parent.name))
        return found

    @staticmethod
    def until(condition, seconds=400):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, "It never happened."
            time.sleep(0.5)
        return found


@pytest.fixture
def commands():
    yield (commands := Commands())
    for process in commands.alive():
        with suppress(ProcessLookupError):
            os.kill(process, signal.SIGKILL)


@pytest.fixture(scope="session")
def _unbuilt(tmp_path_factory):
    root = tmp_path_factory.mktemp("unbuilt")
    cli("simulate", root / "extract", "--people", 400, "--seed", 11).succeeded()
    # Ids that no hash or timestamp in a log can match by chance.
    for path in (root / "extract").glob("*.t*"):
        header, *lines = path.read_bytes().splitlines(keepends=True)
        path.write_bytes(header + b"".join(b"PERSON-" + line for line in lines))
    (root / "phenotrail.toml").write_text(SMALL_SETTINGS.format(source="extract"))
    return Workspace.open(root)


@pytest.fixture(scope="session")
def _built(_unbuilt, tmp_path_factory):
    workspace = copy_of(_unbuilt, tmp_path_factory.mktemp("built"))
    Commands().finish("run", workspace.root)
    return workspace


@pytest.fixture
def unbuilt(_unbuilt, tmp_path):
    return copy_of(_unbuilt, tmp_path / "unbuilt")


@pytest.fixture
def built(_built, tmp_path):
    return copy_of(_built, tmp_path / "built")
