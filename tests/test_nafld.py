import subprocess
import sys

import pytest
from helpers import ROOT, cli, rows

import phenotrail

NAFLD = ROOT.parent / "shared/data/nafld"


@pytest.mark.skipif(not NAFLD.is_dir(), reason="the NAFLD data are not beside the checkout")
def test_real_people_reach_a_report(tmp_path):
    script = ROOT / "examples/nafld_to_events.py"
    subprocess.run([sys.executable, script, NAFLD, tmp_path / "events"], check=True)
    cli("init", tmp_path / "study", "--source", tmp_path / "events").succeeded()
    quick = ["encoder.hidden_size=16", "encoder.layers=1"]
    cli("run", tmp_path / "study", *(f"--set={setting}" for setting in quick)).succeeded()

    workspace = phenotrail.open(tmp_path / "study")
    assert len(workspace.sql("from core.people")) == 17_549
    assert len(workspace.sql("from core.events")) == 34_327
    assert len(workspace.sql("from cohort.members where is_case")) == 3_452
    assert rows(workspace, "select k from results.verdict") == [(1,)]
    assert len(workspace.sql("from results.clusters")) == 3_452
    assert "Essential (primary) hypertension" in workspace.report("t2d").read_text()
