"""A study with planted subtypes from its extract to new people, through the command line."""

import polars as pl
import pytest
from helpers import cli, copy_of, last_stages, rows
from polars.testing import assert_frame_equal
from sklearn.metrics import adjusted_rand_score

from phenotrail.workspace import Workspace

SETTINGS = """
source = {path = "extract", format = "events"}
encoder = {hidden_size = 32, layers = 1, heads = 2}
context = {steps = 100, learning_rate = 3e-3}

[studies.copd]
disease = "copd"
max_k = 5
bootstraps = 3
subgroups = {repeats = 1, horizon_years = 5}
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


def test_a_few_people_alone_get_their_own_clusters_unless_they_withdrew(workspace, tmp_path):
    expected = workspace.sql("from results.clusters order by person_id").gather_every(150)
    (tmp_path / "new").mkdir()
    for name in ("people.csv", "events.csv"):
        theirs = read(workspace.root / "extract" / name).join(expected, "person_id", "semi")
        theirs.write_csv(tmp_path / "new" / name)
    workspace = copy_of(workspace, tmp_path)
    (workspace.root / "extract/withdrawals.csv").write_text(expected["person_id"][0])
    before, out = workspace.warehouse.read_bytes(), tmp_path / "assigned.parquet"
    cli("assign", workspace.root, "--source", tmp_path / "new", "--out", out).succeeded()
    assert_frame_equal(
        pl.read_parquet(out), expected[1:].drop("study", "is_held_out"), check_dtypes=False
    )
    assert workspace.warehouse.read_bytes() == before
    assert not list(workspace.private.glob("tmp*"))


def test_outcome_subgroups_cover_the_cases_at_risk_and_are_crossed_with_the_clusters(workspace):
    assigned = workspace.sql("""
        from subgroups.assignments join results.clusters on row_id = person_id
        join (select * exclude (outcome, cluster) from results.follow_up) using (person_id)
    """)
    assert len(assigned) == len(workspace.sql("from results.follow_up")) > 500
    assert assigned.filter(
        "is_fitted", pl.col("is_held_out") | (pl.col("start_years") > 0)
    ).is_empty()
    died = (pl.col("status") == "event") & (pl.col("end_years") <= 5)
    assert assigned.select((pl.col("outcome") == 1).fill_null(False) == died).to_series().all()
    assert workspace.sql("select sum(people) from subgroups.cluster_crossing").item() == len(
        assigned
    )
    leading = workspace.sql("select feature from subgroups.risk_factors where rank <= 3")
    assert "age" in leading["feature"]
    assert "Outcome subgroups" in workspace.report("copd").read_text()


def test_held_out_peoples_later_records_reach_no_model_and_no_prediction(workspace, tmp_path):
    changed = copy_of(workspace, tmp_path)
    held_out = changed.sql("""
        select person_id, (index_date + 1830)::varchar as landmark
        from results.clusters join cohort.members using (person_id) where is_held_out
    """)
    events = read(changed.root / "extract/events.csv")
    landmarks = events.join(held_out, "person_id", "left", maintain_order="left")["landmark"]
    is_dropped = (events["date"] > landmarks).fill_null(False)
    assert is_dropped.sum() > 1000
    # Half of the later records go, and the rest become heart failure.
    later = events.filter(is_dropped).gather_every(2).with_columns(code=pl.lit("I500"))
    pl.concat([events.filter(~is_dropped), later]).write_csv(changed.root / "extract/events.csv")
    cli("run", changed.root, "--refit").succeeded()

    def is_same(query):
        return rows(changed, f"{query} order by all") == rows(workspace, f"{query} order by all")

    clusters = "select person_id, confidence, severity from results.clusters where"
    assert is_same(f"{clusters} not is_held_out")
    assert not is_same(f"{clusters} is_held_out")
    assert is_same("select person_id, years_from_index, confidence from results.early_clusters")
    assert is_same("from subgroups.assignments")


def test_a_refresh_keeps_the_subgroups_and_reads_a_new_description(workspace, tmp_path):
    changed = copy_of(workspace, tmp_path)
    [(person, day)] = rows(
        changed,
        "select person_id, index_date from results.follow_up join cohort.members using (person_id) "
        "order by 1 limit 1",
    )
    with (changed.root / "extract/events.csv").open("a") as events:
        events.write(f"{person},{day},gp,own,X1,A complaint that nobody had\n")
    cli("run", changed.root).succeeded()
    assert not any(stage.startswith(("Training", "Finding")) for stage in last_stages(changed))
    query = "select row_id, subgroup, prediction, is_fitted from subgroups.assignments"
    assert {row[0] for row in set(rows(changed, query)) ^ set(rows(workspace, query))} == {person}
    new = "select now from results.drift where measure = 'shift in the mix of conditions'"
    assert changed.sql(new).item() < 0.001
