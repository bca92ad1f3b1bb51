"""Redis and PostgreSQL on loopback, with new ports and passwords, until Ctrl-C.

python drills/machines_services.py FOLDER_OF_PROGRAMS
"""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

LOOPBACK = "127.0.0.1"


def wait_for(condition: Callable[[], object], what: str, seconds: float = 600) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting for {what}.")
        time.sleep(0.05)


@contextmanager
def running(
    command: Sequence[object], stop: int = signal.SIGKILL, **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """A process group of its own, which is sent `stop` afterwards."""
    with subprocess.Popen(list(map(str, command)), start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, stop)


@contextmanager
def services(programs: Path) -> Iterator[dict[str, str]]:
    """The environment variables that name them. Their data is deleted afterwards."""
    password, (redis_port, postgres_port) = secrets.token_hex(16), _free_ports()
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)
        options: dict[str, Any] = {"cwd": folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        (folder / "password").write_text(password)
        (folder / "redis.conf").write_text(
            f'bind {LOOPBACK}\nport {redis_port}\nrequirepass {password}\nsave ""\n'
        )
        initdb = ["--username=dagster", "--pwfile=password", "--auth=scram-sha-256", "--no-sync"]
        subprocess.run(
            [programs / "initdb", *initdb, "--encoding=UTF8", "--no-locale", "data"],
            check=True,
            **options,
        )
        postgres = [programs / "postgres", "-D", "data", "-h", LOOPBACK, "-p", postgres_port]
        postgres += ["--unix-socket-directories=", "--log-min-messages=panic"]
        redis = shutil.which("redis-server", path=programs) or "redis-server"
        stack.enter_context(running(postgres, signal.SIGQUIT, **options))
        stack.enter_context(running([redis, "redis.conf"], **options))
        ready = [str(programs / "pg_isready"), "-q", "-h", LOOPBACK, "-p", str(postgres_port)]
        wait_for(lambda: subprocess.run(ready).returncode == 0, "PostgreSQL", 60)
        yield {
            "PHENOTRAIL_REDIS_URL": f"redis://:{password}@{LOOPBACK}:{redis_port}/0",
            "PHENOTRAIL_POSTGRES_URL": (
                f"postgresql://dagster:{password}@{LOOPBACK}:{postgres_port}/postgres"
            ),
        }


def _free_ports() -> tuple[int, int]:
    with socket.create_server((LOOPBACK, 0)) as one, socket.create_server((LOOPBACK, 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), services(Path(sys.argv[1]).resolve()) as variables:
        print("\n".join(f"export {name}={url}" for name, url in variables.items()), flush=True)
        signal.pause()
