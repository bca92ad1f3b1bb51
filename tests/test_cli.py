import os
import socket
import subprocess
import sys
from pathlib import Path
from unittest import mock

import polars as pl
import pytest
from faults import readable_by_others
from helpers import cli, write_files

import phenotrail


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run {empty}", "not a workspace"),
        ("run {workspace} --until lunch", "'lunch' is not one of"),
        ("run {workspace} --study gout", "no study 'gout'"),
        ("run {workspace} --set k=0", "Setting 'studies.t2d.k'"),
        ("init {empty}", "--source"),
        ("init {empty} --source {empty}/absent", "does not exist"),
        ("init {empty} --source {source} --disease gout", "neither built in"),
        ("init {workspace} --source {source}", "already a workspace"),
        ("simulate {source}", "already exists"),
        ("simulate {empty} --people 0", "from 1 to"),
        ("demo {workspace}", "neither empty nor a demo"),
        ("assign {workspace} --source {source} --out {empty}/x.xlsx", "new .csv or .parquet"),
        ("assign {workspace} --source {source} --out {empty}/x.csv --study gout", "--study: t2d"),
        ("assign {workspace} --source {empty}/absent --out {empty}/x.csv", "does not exist"),
        ("sql {workspace} selekt", "Parser Error"),
    ],
)
def test_mistakes_get_one_line(finished, simulated, tmp_path, command, cause):
    places = {"workspace": finished.root, "source": simulated, "empty": tmp_path}
    assert cause in cli(*(word.format(**places) for word in command.split())).error()
    assert list(tmp_path.iterdir()) == []


def test_init_never_claims_somebodys_models_folder(simulated, tmp_path):
    (tmp_path / "models").mkdir()
    assert "its own models" in cli("init", tmp_path, "--source", simulated).error()


def test_init_with_a_code_list_from_the_current_folder(simulated, tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"My Gout.csv": "vocabulary,code\nicd10,M10\n"}))
    cli("init", "gout", "--source", simulated, "--disease", "My Gout.csv").succeeded()
    monkeypatch.chdir(simulated)
    assert "my_gout: " in cli("run", tmp_path / "gout", "--until", "cohort").succeeded()
    assert phenotrail.open(tmp_path / "gout").sql("from cohort.members")["is_case"].sum() > 0


def test_sql_reads_but_cannot_write(finished):
    query = "select count(*) as n, 'a,b' as n, '=1+1' as f, '-3' as t, -3 as i from core.people"
    assert cli("sql", finished.root, query, "--csv").out == 'n,n,f,t,i\n600,"a,b",\'=1+1,-3,-3\n'
    assert "600" in cli("sql", finished.root, query).succeeded()
    assert "read-only" in cli("sql", finished.root, "drop table core.people").error()


def test_ui_names_a_port_that_is_taken(finished):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "not free" in cli("ui", finished.root, "--port", taken.getsockname()[1]).error()


def test_the_command_works_by_its_full_path(finished):
    command = [
        Path(sys.executable).with_name("phenotrail"),
        "sql",
        finished.root,
        "select 42",
        "--csv",
    ]
    assert subprocess.run(command, env={}, capture_output=True).stdout == b"42\n42\n"


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("phenotrail.cli", {"torch", "numba", "dagster", "polars"}),
        ("phenotrail.orchestration.definitions", {"torch", "umap", "transformers"}),
        (
            "phenotrail.ml.classifiers, phenotrail.ml.pretraining",
            {"dagster", "dbt", "duckdb", "polars"},
        ),
    ],
)
def test_imports_stay_light(module, unwanted):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert unwanted.isdisjoint(loaded)


def test_results_about_people_are_their_owners_alone(tmp_path, monkeypatch):
    table = tmp_path / "table.csv"
    table.write_text("x,z,y\n" + "".join(f"{n % 7},{n % 5},{n % 3 // 2}\n" for n in range(90)))
    assigned = mock.Mock(rows=pl.DataFrame({"person_id": ["P-ONE"]}), summary=list)
    monkeypatch.setattr("phenotrail.orchestration.assignment.assign", lambda *_: assigned)
    out, usual = tmp_path / "out", os.umask(0o022)
    try:
        options = ("--outcome", "y", "--k", 1, "--repeats", 1)
        cli("subgroups", table, "--out", out, *options).succeeded()
        for name in ("new.csv", "new.parquet"):
            cli("assign", out, "--source", tmp_path, "--out", out / name).succeeded()
    finally:
        os.umask(usual)
    assert pl.read_parquet(out / "new.parquet").equals(pl.read_csv(out / "new.csv"))
    assert (out / "reports/subgroups.html").is_file()
    assert readable_by_others(out) == []
