"""`phenotrail ui`: Dagster's web server and daemon, for as long as the command lives."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from filelock import Timeout

from phenotrail import access
from phenotrail.errors import UserError
from phenotrail.orchestration import automation, housekeeping
from phenotrail.orchestration.definitions import WORKSPACE_VARIABLE
from phenotrail.orchestration.instance import dagster_home
from phenotrail.orchestration.run_history import instance_of
from phenotrail.settings_file import read_settings
from phenotrail.workspace import Workspace

LOOPBACK = "127.0.0.1"


def serve(workspace: Workspace, port: int, announce: Callable[[str], None]) -> None:
    automation.schedules(workspace, read_settings(workspace.settings_file).refresh)
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        raise UserError(f"Port {port} is not free. Choose another with --port.") from None
    with access.owner_only():
        _mend(workspace)
        try:
            serving = housekeeping.sign_of_life(workspace, housekeeping.UI).acquire(timeout=1)
        except Timeout:  # two daemons would each start every refresh
            raise UserError(f"'phenotrail ui' is already serving {workspace.root}.") from None
        with serving:
            announce(f"http://{LOOPBACK}:{port}")
            was_asked_to_stop = _run_dagster(workspace, port)
        _mend(workspace)
    if not was_asked_to_stop:
        raise UserError("Dagster stopped by itself. Its own message is above.")


def _mend(workspace: Workspace) -> None:
    with instance_of(workspace) as instance:
        housekeeping.tidy(workspace, instance)


def _run_dagster(workspace: Workspace, port: int) -> bool:
    home = dagster_home(workspace)
    variables = {
        "DAGSTER_HOME": str(home),
        WORKSPACE_VARIABLE: str(workspace.root),
        automation.STARTED_VARIABLE: str(time.time()),
    }
    command = [
        *(sys.executable, "-P", str(Path(__file__).with_name("keeper.py"))),
        *(sys.executable, "-W", "ignore", "-m", "dagster", "dev"),
        *("--module-name", "phenotrail.orchestration.definitions"),
        *("--host", LOOPBACK, "--port", str(port), "--log-level", "warning"),
    ]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, cwd=home, env=os.environ | variables, start_new_session=True
    ) as keeper:
        lifeline = keeper.stdin
        assert lifeline is not None
        # Under nohup, a hang-up is to be ignored.
        hangs_up = [signal.SIGHUP] if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN else []
        for number in (signal.SIGINT, signal.SIGTERM, *hangs_up):
            signal.signal(number, lambda *_: lifeline.close())
        keeper.wait()
        return lifeline.closed
