"""`phenotrail ui` with its real daemon, which nobody clicks."""

import os
import re
import signal
import socket
import time

import pytest
from faults import contents, logs, readable_by_others
from helpers import add_newcomers, cli

from phenotrail.orchestration.run_history import instance_of

QUIET_SECONDS = 6


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def serve(commands, workspace, refresh):
    text = re.sub(r"^refresh = .*\n", "", workspace.settings_file.read_text())
    workspace.settings_file.write_text(f"refresh = {{{refresh}}}\n{text}")
    with terminal(workspace).open("a") as output:  # an unread pipe would fill, and stall it
        return commands.start("ui", workspace.root, "--port", free_port(), output=output)


def terminal(workspace):
    return workspace.root.with_name("terminal.log")


def runs(workspace, tag):
    with instance_of(workspace) as instance:
        return [r.status.value for r in reversed(instance.get_runs()) if f"dagster/{tag}" in r.tags]


def ticks(workspace):
    with instance_of(workspace) as instance:
        return [
            tick.skip_reason
            for state in instance.all_instigator_state()
            for tick in instance.get_ticks(state.instigator_origin_id, state.selector_id)
        ]


def people(workspace):
    return workspace.sql("select count(*) from core.people").item()


def test_the_sensor_waits_for_quiet_and_for_its_turn(built, commands):
    extract, sensed = built.root / "extract", lambda: runs(built, "sensor_name")
    commands.finish("run", built.root)
    ui = serve(commands, built, f"quiet_seconds = {QUIET_SECONDS}")
    commands.until(lambda: "The results are from these files." in ticks(built))
    assert "already serving" in cli("ui", built.root, "--port", free_port()).error()

    with built.locked():
        add_newcomers(extract, 20, seed=12)
        lines = (part := extract / "gp_clinical_12.txt").read_bytes().splitlines(keepends=True)
        for count in range(1, 4 * QUIET_SECONDS):
            part.write_bytes(b"".join(lines[:count]))
            time.sleep(1)
        part.write_bytes(b"".join(lines))
        assert sensed() == []
        commands.until(lambda: sensed() == ["STARTED"])
        time.sleep(10)
        assert (sensed(), people(built)) == (["STARTED"], 400)
    commands.until(lambda: sensed() != ["STARTED"])
    assert (sensed(), people(built)) == (["SUCCESS"], 420)

    for part in extract.glob("*_12.*"):
        part.unlink()
    commands.until(lambda: people(built) == 400 and "STARTED" not in sensed())
    time.sleep(2 * QUIET_SECONDS)
    assert sensed() == ["SUCCESS", "SUCCESS"]

    os.killpg(ui.pid, signal.SIGINT)
    ui.wait(timeout=120)
    output = terminal(built).read_text()
    assert (ui.returncode, commands.alive()) == (0, []), output
    assert "Traceback" not in output
    assert b"PERSON-" not in logs(built) + output.encode()
    assert readable_by_others(built.private) == []


def test_the_schedule_refreshes_by_itself(built, commands):
    add_newcomers(built.root / "extract", 20, seed=12)
    ui = serve(commands, built, 'watch = false, quiet_seconds = 1, cron = "* * * * *"')
    commands.until(lambda: {"SUCCESS", "FAILURE"} & {*runs(built, "schedule_name")})
    assert (runs(built, "schedule_name")[0], people(built)) == ("SUCCESS", 420)
    assert runs(built, "sensor_name") == []
    ui.terminate()
    ui.wait(timeout=120)
    assert commands.alive() == []


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["ctrl_c", "kill"])
def test_a_ui_that_ends_in_a_run_leaves_no_process_and_loses_no_refresh(built, commands, ending):
    before = contents(built)
    add_newcomers(built.root / "extract", 20, seed=12)
    ui = serve(commands, built, "quiet_seconds = 1")
    commands.until((built.private / "build/warehouse.duckdb.wal").exists)
    assert runs(built, "sensor_name") == ["STARTED"]
    os.killpg(ui.pid, ending)
    ui.wait(timeout=120)
    # After a kill, the rest are ended without anything waiting for them.
    commands.until(lambda: not commands.alive(), seconds=0 if ending == signal.SIGINT else 60)
    assert contents(built) == before

    ui = serve(commands, built, "quiet_seconds = 1")
    commands.until(lambda: "SUCCESS" in runs(built, "sensor_name"))
    assert (runs(built, "sensor_name"), people(built)) == (["FAILURE", "SUCCESS"], 420)
