"""kill -9 at random moments. Each restart is the next victim, until one gets to the end."""

import itertools
import os
import random
import shutil
import time
from collections import Counter

from faults import contents, run_statuses
from helpers import add_newcomers, copy_of

from phenotrail import disk

KILLS = int(os.environ.get("KILLS", 50))
SEED = int(os.environ.get("SEED", random.randrange(10**6)))


def first_run(workspace):
    pass


def refresh(workspace):
    add_newcomers(workspace.root / "extract", 20, seed=12)


def withdrawal(workspace):
    person = workspace.sql("select min(person_id) from results.clusters").item()
    (workspace.root / "extract/withdrawals.txt").write_text(f"{person}\n")
    return person


CHANGES = (first_run, refresh, withdrawal)


def state(workspace):
    return contents(workspace), disk.folder_digests(workspace.models)


def kill_somewhere(process, dice):
    """The last stage that had ended, or None if the whole run did."""
    # Counting stages spreads the kills over them, where a plain delay would favour the slow ones.
    stages = dice.choice([0, 1, 2, 2, 3, 3, 4])
    lines = list(itertools.islice(process.stdout, stages))
    time.sleep(dice.uniform(0, 1 if stages else 4))
    process.kill()
    lines += process.communicate()[0].splitlines()
    assert process.returncode in (0, -9), lines
    assert not [line for line in lines if "Error" in line or "Traceback" in line], lines
    ended = [line[:48].strip() for line in lines if line.rstrip().endswith(" s")]
    return (ended or ["nothing"])[-1] if process.returncode else None


def test_kills(unbuilt, commands, tmp_path):
    print(f"SEED={SEED}")
    calm, dice, kills = copy_of(unbuilt, tmp_path / "calm"), random.Random(SEED), Counter()
    states = [state(calm)]
    for change in CHANGES:
        change(calm)
        commands.finish("run", calm.root)
        states.append(state(calm))

    while kills.total() < KILLS:
        victim = copy_of(unbuilt, tmp_path / "victim")
        for change, (before, after) in zip(CHANGES, itertools.pairwise(states), strict=True):
            withdrawn = change(victim)
            while kills.total() < KILLS and (
                stage := kill_somewhere(commands.start("run", victim.root), dice)
            ):
                kills[change.__name__, stage] += 1
                print(f"{kills.total()}: {change.__name__}, after {stage}", flush=True)
                tables, models = state(victim)
                assert tables in (before[0], after[0])
                assert models in (before[1], after[1])
                if before[0] or victim.report("t2d").exists():
                    assert victim.report("t2d").read_text().rstrip().endswith("</html>")
                assert not commands.alive()
            commands.finish("run", victim.root)
            assert state(victim) == after
            assert victim.report("t2d").is_file()
            assert set(run_statuses(victim)) <= {"SUCCESS", "FAILURE"}
            assert not [*victim.private.glob("tmp*"), *victim.root.rglob(".unfinished-*")]
            if withdrawn:
                shutil.rmtree(victim.root / "extract")
                files = [path for path in victim.root.rglob("*") if path.is_file()]
                assert not [path for path in files if withdrawn.encode() in path.read_bytes()]
            if kills.total() >= KILLS:
                break
        shutil.rmtree(victim.root)
    print(f"{kills.total()} kills, after {len({stage for _, stage in kills})} different stages.")
