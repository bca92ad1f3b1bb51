"""A workspace's own Dagster instance, in which the command line and the UI share a history."""

import os
import shutil
import socket
import sys
from pathlib import Path
from typing import NoReturn

from phenotrail.errors import UserError
from phenotrail.workspace import Workspace

LOOPBACK = "127.0.0.1"


def dagster_home(workspace: Workspace) -> Path:
    home = workspace.private / "dagster"
    home.mkdir(exist_ok=True)
    if not (home / "dagster.yaml").is_file():
        shutil.copyfile(Path(__file__).with_name("dagster.yaml"), home / "dagster.yaml")
    return home


def require_free(port: int) -> None:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        raise UserError(f"Port {port} is not free. Choose another with --port.") from None


def serve(workspace: Workspace, port: int) -> NoReturn:
    """Become the Dagster web server and daemon."""
    home = dagster_home(workspace)
    os.environ.update(DAGSTER_HOME=str(home), PHENOTRAIL_WORKSPACE=str(workspace.root))
    os.chdir(home)
    os.execv(
        sys.executable,
        [
            *(sys.executable, "-W", "ignore", "-m", "dagster", "dev"),
            *("--module-name", "phenotrail.orchestration.definitions"),
            *("--host", LOOPBACK, "--port", str(port), "--log-level", "warning"),
        ],
    )
