"""What a study must remember over the years: the order of its runs, and that people withdrew."""

import shutil
from functools import partial

import duckdb
from helpers import cli, rows, workspace_of

PEOPLE = "person_id,sex,birth_date\nann,F,1950-01-01\nbob,M,1951-01-01\n"
EVENTS = "person_id,date,source,vocabulary,code\nann,2010-01-01,gp,icd10,E11\n"
RUNS, CASES = 25, 40_000


def test_runs_stay_in_order_when_the_history_is_restored_and_then_purged(tmp_path):
    workspace = workspace_of(tmp_path, {"people.csv": PEOPLE, "events.csv": EVENTS})
    cli("run", workspace.root, "--until", "events").succeeded()
    # Enough for DuckDB to share a copy among its threads.
    with duckdb.connect(workspace.warehouse) as published:
        published.execute(f"""
            insert into results.assignment_history (run_id, person_id)
            select range // {CASES}, if(range % {CASES} = 0, 'bob', 'ann')
            from range({RUNS * CASES})
        """)
    shutil.rmtree(workspace.private)
    (tmp_path / "extract/withdrawals.txt").write_text("bob\n")
    cli("run", workspace.root, "--until", "events").succeeded()
    order = workspace.sql("select run_id::int from results.assignment_history order by rowid")
    assert len(order) == RUNS * (CASES - 1)
    assert order.to_series().is_sorted()


def test_people_who_withdrew_do_not_come_back_because_their_list_is_lost(tmp_path):
    files = {"people.csv": PEOPLE, "events.csv": EVENTS, "withdrawals.txt": "bob\n"}
    workspace, people = workspace_of(tmp_path, files), "select person_id from core.people"
    run = partial(cli, "run", workspace.root, "--until", "events")
    run().succeeded()
    (tmp_path / "extract/withdrawals.txt").unlink()
    assert "withdrawal list" in run().error()
    assert rows(workspace, people) == [("ann",)]
    (tmp_path / "extract/withdrawals.txt").write_text("person_id\n")
    run().succeeded()
    assert sorted(rows(workspace, people)) == [("ann",), ("bob",)]
