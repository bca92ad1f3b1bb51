from types import SimpleNamespace

import pytest
from helpers import cli, copy_of, last_stages, rows

from phenotrail import disk
from phenotrail.errors import UserError
from phenotrail.export.protecting import protected_tables
from phenotrail.export.rules import PRESETS
from phenotrail.export.source import Source
from phenotrail.orchestration.steps import renaming
from phenotrail.settings_file import read_settings

NAMES = "select name from results.cluster_names order by cluster"


def test_new_names_reach_every_table_without_a_fit(finished, tmp_path):
    workspace = copy_of(finished, tmp_path)
    [(listed,), *_] = rows(
        finished, "select theme from results.top_markers where theme is not null order by all"
    )
    [(automatic,), *_] = rows(finished, "select theme from results.themes order by all")
    themes = f'theme_names={{"{listed}" = "Listed", "{automatic}" = "Found"}}'
    cli("run", workspace.root, "--set", "cluster_names.1=My own", "--set", themes).succeeded()

    before = rows(finished, NAMES)
    assert rows(workspace, NAMES) == [before[0], ("My own",), before[2]]
    assert rows(workspace, "from results.assignment_history where name = 'My own'")
    for table in ("correlations", "top_markers", "theme_prevalence", "themes"):
        found = {theme for (theme,) in rows(workspace, f"select theme from results.{table}")}
        assert found & {"Listed", "Found"} and not found & {listed, automatic}, table
    page = workspace.report("t2d").read_text()
    assert "My own" in page and "Listed" in page
    with workspace.reader() as reader:
        exported = protected_tables(Source(reader, "t2d"), PRESETS["ukb"])
    assert exported["results.cluster_names"][1]["name"] == "My own"
    assert "Listed" in {row["theme"] for row in exported["results.theme_prevalence"]}

    assert disk.folder_digests(workspace.models) == disk.folder_digests(finished.models)
    redone = {stage.split()[0] for stage in last_stages(workspace)}
    assert redone <= {"Reading", "Naming", "Describing", "SQL:", "Writing"}

    cli("run", workspace.root, "--set", themes).succeeded()
    assert rows(workspace, NAMES) == before


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("cluster_names.2=Third", "'cluster_names' of study t2d: there is no cluster 2"),
        ("cluster_names.0=Gout", "another cluster is already called 'Gout'"),
        ("cluster_names.first=A", r"cluster_names.first': Input should be a valid integer"),
        ('cluster_names={0 = "A", 1 = "A"}', "names must differ"),
        ('cluster_names.0=" "', "at least 1 character"),
        ("theme_names.Hart=Heart", "there is no theme 'Hart'. It has: 'Skin', 'Eyes'"),
        ("theme_names.Skin=Eyes", "another theme is already called 'Eyes'"),
    ],
)
def test_a_mistaken_name_is_explained(small_workspace, setting, message):
    workspace = small_workspace()
    with pytest.raises(UserError, match=message):
        study = read_settings(workspace.settings_file, ["disease=ckd", setting]).studies["t2d"]
        build = SimpleNamespace(workspace=workspace)
        task = SimpleNamespace(study=study, study_name="t2d", build=build)
        renaming.cluster_names(task, {0: "Angina", 1: "Gout"})
        renaming.theme_names(task, {0: "Skin", 1: "Eyes"})
