"""Timing whole commands, start-up included."""

import json
import os
import sysconfig
from collections import Counter
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from time import perf_counter
from typing import NamedTuple

import phenotrail

PHENOTRAIL = Path(sysconfig.get_path("scripts"), "phenotrail")


class Cost(NamedTuple):
    seconds: float
    gib: float
    """The peak resident memory."""


def timed(*command: object) -> Cost:
    began, words = perf_counter(), list(map(str, command))
    with Popen(words, stdout=DEVNULL, stderr=PIPE, text=True) as process:
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(words)} failed:\n{errors[-2000:]}")
    return Cost(perf_counter() - began, usage.ru_maxrss / 2**20)


def stage_seconds(workspace: Path | str) -> dict[str, float]:
    """Summed over the workspace's runs."""
    seconds: Counter[str] = Counter()
    query = "select distinct on (run_id) stage_seconds from results.runs"
    for (stages,) in phenotrail.open(workspace).sql(query).rows():
        seconds.update(json.loads(stages))
    return dict(seconds)
