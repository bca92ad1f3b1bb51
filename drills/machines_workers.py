"""Two Celery workers give the local result, though one is killed, and no record reaches a service.

python drills/machines_workers.py FOLDER_OF_PROGRAMS
"""

import base64
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import redis
from machines_services import running, services, wait_for

import phenotrail

SETTINGS = """
source = {path = "../extract", format = "ukb"}
encoder = {hidden_size = 32, layers = 1, heads = 2}
context = {steps = 150, learning_rate = 3e-3}
pretraining = {epochs = 2}
checkpoint_seconds = 0

[studies.default]
disease = "t2d"
k = 3
max_k = 5
bootstraps = 3

[studies.paper]
disease = "t2d"
recipe = "paper"
classifier = {epochs = 6, learning_rate = 3e-3}
k = 3
max_k = 4
bootstraps = 3
cluster_seeds = 3
sweep_n_neighbors = [15, 30]
sweep_min_dist = [0.1]
sweep_people = 60
"""
COMMAND = [sys.executable, "-c", "from phenotrail.cli import main; main()"]
WORKER = [sys.executable, "-m", "phenotrail.orchestration.workers", "start", "--lost-after=20"]
ON_WORKERS = ["--set", "machines.fan_out=celery"]
STEPS = {"fold": 5, "sweep": 2, "study": 2, "bootstrap": 3}
# These name the run that made them.
HISTORY = ("runs", "assignment_history")


def check(is_true: object, claim: str) -> None:
    print(f"{'ok' if is_true else 'FAILED'}: {claim}", flush=True)
    if not is_true:
        sys.exit(1)


def command(*arguments: object, **variables: str) -> subprocess.CompletedProcess[str]:
    whole = [*COMMAND, *map(str, arguments)]
    return subprocess.run(whole, capture_output=True, text=True, env=os.environ | variables)


def results(workspace: Path) -> dict[str, object]:
    sql = phenotrail.open(workspace).sql
    tables = sql("select table_name from information_schema.tables where table_schema = 'results'")
    found: dict[str, object] = {
        name: sql(f"select columns(*)::text from results.{name} order by all").rows()
        for name in tables["table_name"]
        if name not in HISTORY
    }
    models = (workspace / "models").rglob("*.safetensors")
    return found | {str(path.relative_to(workspace)): path.read_bytes() for path in models}


def overhear(url: str) -> list[str]:
    """A list that grows with every command that Redis gets, its messages decoded."""
    heard: list[str] = []

    def listen() -> None:
        client = redis.from_url(url, socket_timeout=None)
        with suppress(redis.ConnectionError), client.monitor() as monitor:
            for event in monitor.listen():
                heard.append(event["command"])
                for body in re.findall(r'"body": "([\w+/=]+)"', event["command"]):
                    heard.append(base64.b64decode(body).decode())

    threading.Thread(target=listen, daemon=True).start()
    return heard


def open_files(process: psutil.Process) -> list[Path]:
    with suppress(psutil.NoSuchProcess):
        return [Path(file.path) for file in process.open_files()]
    return []


def busy_with_a_fold(workers: list[subprocess.Popen[bytes]], workspace: Path) -> int | None:
    """A worker whose fold has begun to train, once each has had time to start one."""
    if not any(workspace.glob(".phenotrail/calls/*/*.reply")):
        return None
    for worker in workers:
        for child in psutil.Process(worker.pid).children():
            for path in open_files(child):
                saved = f".phenotrail/checkpoints/models.classifiers*/{path.stem}.safetensors"
                is_open = path.suffix == ".claim" and not path.with_suffix(".reply").exists()
                if is_open and any(workspace.glob(saved)):
                    return worker.pid
    return None


def drill(programs: Path, folder: Path, stack: ExitStack) -> None:
    local, spread = folder / "local", folder / "spread"
    calls = spread / ".phenotrail/calls"
    command("simulate", folder / "extract", "--people", 600, "--seed", 11).check_returncode()
    local.mkdir()
    (local / "phenotrail.toml").write_text(SETTINGS)
    command("run", local, "--until", "cohort").check_returncode()
    shutil.copytree(local, spread)
    check(command("run", local).returncode == 0, "the local run finishes")

    variables = stack.enter_context(services(programs))
    os.environ.update(variables)
    redis_url, postgres_url = variables.values()
    password, heard = str(urlsplit(redis_url).password), overhear(redis_url)
    refused = command("run", spread, *ON_WORKERS).stderr
    check("No Celery worker answers" in refused, "a run without workers says so")
    for name, url in variables.items():
        wrong = {name: url.replace(password, "mistyped")}
        refused = command("run", spread, *ON_WORKERS, **wrong).stderr
        check(name in refused and "mistyped" not in refused, f"a wrong {name} is named, not shown")

    log = stack.enter_context((folder / "log").open("w"))
    quiet = {"stdout": log, "stderr": log}
    workers = [stack.enter_context(running([*WORKER, f"--name={n}"], **quiet)) for n in "ab"]
    run = [*COMMAND, "run", spread, *ON_WORKERS]
    with running(run, **quiet) as killed:
        wait_for(lambda: any(calls.glob("*/*.claim")) or killed.poll() is not None, "a step")
        check(killed.poll() is None, "a worker begins a step")
        killed.kill()
        wait_for(lambda: not any(calls.glob("*/function")), "the files to go", 60)
    print("ok: the files of a killed run are deleted", flush=True)

    with running(run, **quiet) as survivor:
        while not (busy := busy_with_a_fold(workers, spread)):
            if survivor.poll() is not None:
                check(False, "a worker is caught in mid-fold")
            time.sleep(0.05)
        os.killpg(busy, signal.SIGKILL)
        check(survivor.wait(1800) == 0, "the run survives kill -9 of a worker in mid-fold")

    ours, theirs = results(local), results(spread)
    differing = sorted(name for name in {*ours, *theirs} if ours.get(name) != theirs.get(name))
    check(ours["stability"] and ours["embeddings"], "there are results to compare")
    check(not differing, f"{len(ours)} tables and model files are identical {differing or ''}")
    left = [*calls.glob("*"), *spread.glob(".phenotrail/checkpoints/*")]
    check(not left, "no file for workers and no checkpoint is left")

    dump = subprocess.check_output([programs / "pg_dump", postgres_url], text=True)
    names = {f"work[{name}_{index}]" for name, count in STEPS.items() for index in range(count)}
    for service, text in (("PostgreSQL", dump), ("Redis", "\n".join(heard))):
        check(all(name in text for name in names), f"{service} saw every step's name")
        people = phenotrail.open(spread).sql("select person_id from core.people")["person_id"]
        words = set(re.findall(r"(?<![\w.-])\w+(?![\w-])", text))
        check(not words & set(people) and password not in text, "and no id or password")
    check({"a@", "b@"} <= set(re.findall(r'"([ab]@)', dump)), "both workers took steps")
    settings = phenotrail.open(spread).sql("select string_agg(settings) from results.runs").item()
    check("celery" in settings and password not in settings, "results.runs holds no password")


if __name__ == "__main__":
    # Sums depend on the number of threads, and the workers share this machine.
    os.environ["OMP_NUM_THREADS"] = "1"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as name, ExitStack() as processes:
        try:
            drill(Path(sys.argv[1]).resolve(), Path(name), processes)
        except BaseException:
            for path in (Path(name, "log"), Path(name, "spread/.phenotrail/machines.log")):
                print(path.read_text()[-4000:] if path.exists() else "", file=sys.stderr)
            raise
