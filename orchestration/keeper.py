"""Runs a command until standard input closes, and then ends all that the command started.

It leads a process group of its own. Its input closes however its parent ends, even by kill -9.
Dagster by itself leaves a run going after it has been told to stop.
"""

import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress

_SECONDS_TO_STOP, _SECONDS_FOR_THE_REST = 10, 2


def keep(command: list[str]) -> None:
    if os.getpgrp() != os.getpid():
        sys.exit("The keeper must lead its own process group.")
    # Unlike an ignored signal, as in a shell's background job, a handled one is not inherited.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    while child.poll() is None and not select.select([sys.stdin], [], [], 0.5)[0]:
        pass
    child.send_signal(signal.SIGINT)
    with suppress(subprocess.TimeoutExpired):
        child.wait(_SECONDS_TO_STOP)
    os.killpg(os.getpid(), signal.SIGTERM)
    time.sleep(_SECONDS_FOR_THE_REST)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    keep(sys.argv[1:])
