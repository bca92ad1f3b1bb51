"""What a second run redoes, and what readers see meanwhile."""

import socket
import subprocess
import sys
from contextlib import contextmanager

import duckdb
import pytest
from browsing import markup
from helpers import cli, copy_of, last_stages, rows

from phenotrail import publishing

CLUSTERS = "from results.clusters where study = 't2d' order by person_id"


@pytest.fixture
def workspace(finished, tmp_path):
    return copy_of(finished, tmp_path)


def test_the_same_seed_gives_the_same_tables_with_no_network(
    finished, small_workspace, monkeypatch
):
    attempts = []
    monkeypatch.setattr(socket.socket, "connect", lambda self, address: attempts.append(address))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: attempts.append(address))
    again = small_workspace()
    cli("run", again.root).succeeded()
    assert attempts == []
    tables = (
        "select schema_name || '.' || table_name from duckdb_tables() where table_name != 'runs'"
    )
    for (table,) in rows(finished, tables):
        query = f"select columns(lambda name: name != 'run_id') from {table} order by all"
        assert again.sql(query).equals(finished.sql(query)), table


def test_a_moved_workspace_is_still_up_to_date(workspace):
    before = workspace.warehouse.stat()
    assert "Everything was up to date" in cli("run", workspace.root).succeeded()
    assert workspace.warehouse.stat().st_mtime_ns == before.st_mtime_ns


def test_deleted_outputs_come_back(workspace, finished):
    workspace.warehouse.unlink()
    workspace.report("t2d").unlink()
    cli("run", workspace.root).succeeded()
    assert rows(workspace, CLUSTERS) == rows(finished, CLUSTERS)
    assert workspace.report("t2d").is_file()
    assert last_stages(workspace) == set()


def test_a_setting_redoes_only_what_depends_on_it_and_text_stays_text(workspace):
    (workspace.root / "themes.csv").write_text("theme,vocabulary,code\n<i>$\\x$</i>,icd10,I\n")
    cli("run", workspace.root, "--set", "k=4", "--set", "themes=themes.csv").succeeded()
    assert len(workspace.sql("from results.cluster_demographics")) == 4
    assert {stage.split()[0] for stage in last_stages(workspace)} == {
        *("Reading", "Looking", "Refitting", "Comparing", "Checking"),
        *("Describing", "Finding", "Estimating", "Assigning", "SQL:"),
    }
    page = markup(workspace.report("t2d").read_text())
    assert "4 clusters" in page
    assert "&lt;i&gt;" in page
    assert "<i>" not in page


def test_refit_trains_again(workspace):
    cli("run", workspace.root, "--refit").succeeded()
    assert {"Training the encoder", "Training five classifiers (t2d)"} <= last_stages(workspace)
    assert "Loading the extract" not in last_stages(workspace)


def test_a_second_study_leaves_the_first_as_it_was(workspace, finished):
    with workspace.settings_file.open("a") as file:
        file.write('[studies.lungs]\ndisease = "copd"\n[studies.kidneys]\ndisease = "ckd"\n')
    cli("run", workspace.root, "--study", "lungs").succeeded()
    assert not any("t2d" in stage or "encoder" in stage for stage in last_stages(workspace))
    assert rows(workspace, CLUSTERS) == rows(finished, CLUSTERS)
    assert rows(workspace, "select study, verdict from results.verdict order by study") == [
        ("lungs", "too_few"),
        *rows(finished, "select study, verdict from results.verdict"),
    ]
    assert sorted(path.stem for path in workspace.reports.iterdir()) == ["lungs", "t2d"]


def test_outdated_results_are_set_aside_and_never_mixed_with_new_ones(workspace, finished):
    out = cli("run", workspace.root, "--until", "cohort", "--set", "windows=[-5, 0, 5]").succeeded()
    assert workspace.sql("select max(window_end) from cohort.snapshots").item() == 5
    assert "does not exist" in cli("sql", workspace.root, CLUSTERS).error()
    assert not workspace.report("t2d").exists()
    assert str(workspace.previous) in out
    assert (workspace.previous / "warehouse.duckdb").read_bytes() == finished.warehouse.read_bytes()
    assert (workspace.previous / "reports/t2d.html").is_file()


@contextmanager
def reader_in_another_process(path):
    script = """if True:
        import duckdb, sys
        reader = duckdb.connect(sys.argv[1], read_only=True)
        print(flush=True), input()
        print(reader.sql("select k from results.verdict").fetchall()[0][0])
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script, path], **pipes) as process:
        process.stdout.readline()
        yield lambda: int(process.communicate("\n", timeout=60)[0])


def test_open_readers_neither_block_a_run_nor_see_it(workspace):
    query = "select k from results.verdict"
    old_k = workspace.sql(query).item()
    with (
        duckdb.connect(workspace.warehouse, read_only=True) as here,
        reader_in_another_process(workspace.warehouse) as ask_there,
    ):
        cli("run", workspace.root, "--set", f"k={old_k + 1}").succeeded()
        assert workspace.sql(query).item() == old_k + 1
        assert here.sql(query).fetchall() == [(old_k,)]
        assert ask_there() == old_k


def test_a_failure_while_publishing_changes_nothing(workspace, finished, monkeypatch):
    def fill_the_disk(*arguments):
        raise duckdb.IOException("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(publishing, "_describe", fill_the_disk)
        assert "No space left" in cli("run", workspace.root, "--set", "k=5").error()
    assert workspace.warehouse.read_bytes() == finished.warehouse.read_bytes()
    assert workspace.report("t2d").read_bytes() == finished.report("t2d").read_bytes()
    cli("run", workspace.root, "--set", "k=5").succeeded()
    assert rows(workspace, "select k from results.verdict") == [(5,)]
    assert len(workspace.sql("from results.runs")) == 2


def test_a_second_run_at_once_is_refused(workspace):
    with workspace.locked():
        assert "in use" in cli("run", workspace.root).error()


def test_no_earlier_results_are_kept_of_somebody_who_withdraws(workspace):
    [(person,)] = rows(workspace, "select min(person_id) from results.clusters")
    (workspace.root / "gone.txt").write_text(f"{person}\n")
    cli(
        "run", workspace.root, "--until", "events", "--set", "source.withdrawals=gone.txt"
    ).succeeded()
    assert len(workspace.sql("from core.people")) == 599
    assert not workspace.previous.exists()
    with duckdb.connect(workspace.private / "build/warehouse.duckdb", read_only=True) as built:
        query = (
            "select schema_name, table_name from duckdb_columns() where column_name = 'person_id'"
        )
        for schema, table in built.sql(query).fetchall():
            held = built.execute(f'from {schema}."{table}" where person_id = ?', [person])
            assert not held.fetchall()
