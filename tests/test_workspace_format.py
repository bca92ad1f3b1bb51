"""Workspaces of other releases."""

import json
import tarfile

import pytest
from helpers import ROOT, cli, last_stages, rows

import phenotrail
from phenotrail import disk
from phenotrail.errors import UserError
from phenotrail.workspace_format import FORMAT, FORMAT_FILE

CLUSTERS = "select person_id, cluster from results.clusters order by all"


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_workspace_opens_and_refreshes_with_its_own_models(number, tmp_path):
    with tarfile.open(ROOT / f"tests/fixtures/workspace-format-{number}.tar.xz") as stored:
        stored.extractall(tmp_path)
    workspace = phenotrail.open(tmp_path)
    before, models = rows(workspace, CLUSTERS), disk.folder_digests(workspace.models)
    assert {cluster for _, cluster in before} == {0, 1}

    # A new person, with the records of one of the cases.
    person, cluster = before[0]
    for path in (tmp_path / "extract/people.csv", tmp_path / "extract/events.csv"):
        lines = path.read_text().splitlines(keepends=True)
        twin = [f"new-{line}" for line in lines if line.startswith(f"{person},")]
        path.write_text("".join(lines + twin))
    cli("run", tmp_path).succeeded()
    assert set(rows(workspace, CLUSTERS)) == {*before, (f"new-{person}", cluster)}
    assert disk.folder_digests(workspace.models) == models
    assert not [stage for stage in last_stages(workspace) if stage.startswith("Training")]
    assert len(workspace.sql("from results.runs")) == 2


@pytest.mark.parametrize(
    "command",
    [
        "run {0}",
        "sql {0} select",
        "ui {0}",
        "demo {0}",
        "init {0} --source {0}",
        "assign {0} --source {0} --out {0}/new.csv",
        "subgroups {0}/table.csv --outcome y --out {0}",
    ],
)
def test_a_newer_workspace_is_refused_by_name_and_left_alone(command, tmp_path):
    (tmp_path / FORMAT_FILE).write_text(json.dumps({"format": FORMAT + 1, "phenotrail": "9.1"}))
    named = f"format {FORMAT + 1}, from phenotrail 9.1"
    assert named in cli(*(word.format(tmp_path) for word in command.split())).error()
    assert [path.name for path in tmp_path.iterdir()] == [FORMAT_FILE]
    with pytest.raises(UserError, match=named):
        phenotrail.open(tmp_path)


def test_a_damaged_format_file_is_named(tmp_path):
    (tmp_path / FORMAT_FILE).write_text("[")
    assert f"{FORMAT_FILE} is damaged" in cli("run", tmp_path).error()
