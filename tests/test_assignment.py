"""A study with planted subtypes from its extract to new people, through the command line."""

import polars as pl
import pytest
from helpers import cli, copy_of, rows
from polars.testing import assert_frame_equal
from sklearn.metrics import adjusted_rand_score

from phenotrail.workspace import Workspace

SETTINGS = """
source = {path = "extract", format = "events"}
encoder = {hidden_size = 32, layers = 1, heads = 2}
context = {steps = 100, learning_rate = 3e-3}
studies.copd = {disease = "copd", max_k = 5, bootstraps = 3}
"""


def read(path):
    return pl.read_csv(path, infer_schema=False)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    root = tmp_path_factory.mktemp("order")
    options = ["--format", "events", "--population", "order", "--disease", "copd"]
    cli("simulate", root / "extract", "--people", 2500, "--seed", 3, *options).succeeded()
    (root / "phenotrail.toml").write_text(SETTINGS)
    out = cli("run", root).succeeded()
    assert "Verdict: subtypes" in out
    assert "Stability of each cluster" in out
    return Workspace.open(root)


def test_the_planted_order_is_found(workspace):
    truth = read(workspace.root / "extract/truth/subtypes.csv")
    found = workspace.sql("from results.clusters").join(truth, "person_id")
    assert rows(workspace, "select verdict, k from results.verdict") == [("subtypes", 3)]
    assert adjusted_rand_score(found["subtype"], found["cluster"]) > 0.55
    assert workspace.sql("from results.gaps where k = 3")["is_apart"].to_list() == [True, True]
    assert workspace.sql("select min(jaccard) from results.stability").item() > 0.6
    assert rows(workspace, "from results.influences where is_flagged") == []
    kappas = workspace.sql("from results.foretelling order by years_from_index")["kappa"]
    assert 0.2 < kappas[0] < kappas[2]


def test_a_few_people_alone_get_the_clusters_that_they_had_in_the_cohort(workspace, tmp_path):
    expected = workspace.sql("from results.clusters order by person_id").gather_every(150)
    (tmp_path / "new").mkdir()
    for name in ("people.csv", "events.csv"):
        theirs = read(workspace.root / "extract" / name).join(expected, "person_id", "semi")
        theirs.write_csv(tmp_path / "new" / name)
    before, out = workspace.warehouse.read_bytes(), tmp_path / "assigned.parquet"
    cli("assign", workspace.root, "--source", tmp_path / "new", "--out", out).succeeded()
    assert_frame_equal(
        pl.read_parquet(out), expected.drop("study", "is_held_out"), check_dtypes=False
    )
    assert workspace.warehouse.read_bytes() == before
    assert not list(workspace.private.glob("tmp*"))


def test_held_out_peoples_records_change_nobody_elses_cluster(workspace, tmp_path):
    changed = copy_of(workspace, tmp_path)
    held_out = changed.sql("select person_id from results.clusters where is_held_out")["person_id"]
    events = read(changed.root / "extract/events.csv")
    is_dropped = (
        pl.col("person_id").is_in(held_out.implode())
        & (pl.col("date") > "2012")
        & (pl.int_range(pl.len()) % 2 == 0)
    )
    events.filter(~is_dropped).write_csv(changed.root / "extract/events.csv")
    cli("run", changed.root, "--until", "clusters").succeeded()
    query = "select probabilities, severity from results.clusters where {} order by person_id"
    for who, is_same in (("not is_held_out", True), ("is_held_out", False)):
        assert (rows(changed, query.format(who)) == rows(workspace, query.format(who))) == is_same
