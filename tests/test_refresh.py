"""A study through a new extract, a withdrawal and a refit."""

import shutil
from unittest import mock

import duckdb
import polars as pl
import pytest
from helpers import add_newcomers, cli, copy_of, last_stages, rows, with_own_extract

from phenotrail.extract.loading import Loader
from phenotrail.workspace import Workspace

FITTING = ("Learning", "Training", "Contrasting", "Mapping", "Looking", "Refitting", "Finding dis")
PAIRS = """
    select cases.person_id, controls.person_id
    from cohort.members as cases join cohort.members as controls using (match_id)
    where cases.is_case and not controls.is_case
"""
LAST_RUN = "run_id = (select arg_max(run_id, rowid) from results.runs)"


@pytest.fixture(scope="module")
def changed(finished):
    """A case who loses their hospital diagnoses, and a control who gains diabetes."""
    [(case, _), (_, control)] = rows(finished, f"{PAIRS} order by 1 limit 2")
    return case, control


@pytest.fixture(scope="module")
def refreshed(finished, simulated, changed, tmp_path_factory):
    workspace = with_own_extract(finished, simulated, tmp_path_factory.mktemp("refreshed"))
    extract, (case, control) = workspace.root / "extract", changed
    add_newcomers(extract, 30, seed=12)
    diagnoses = pl.read_csv(extract / "hesin_diag.txt", separator="\t", infer_schema=False)
    corrected = pl.when(eid=control).then(pl.lit("E109")).otherwise("diag_icd10")
    diagnoses.filter(pl.col("eid") != case).with_columns(diag_icd10=corrected).write_csv(
        extract / "hesin_diag.txt", separator="\t"
    )
    with mock.patch.object(Loader, "load", autospec=True, side_effect=Loader.load) as load:
        out = cli("run", workspace.root).succeeded()
    assert {call.args[2].name for call in load.call_args_list} == {
        "hesin_diag.txt",
        *(path.name for path in extract.glob("*_12.*")),
    }
    assert "The saved models were used" in out
    return workspace


def test_nothing_is_fitted_again(refreshed, finished):
    assert not [stage for stage in last_stages(refreshed) if stage.startswith(FITTING)]
    for path in filter(lambda path: path.is_file(), finished.models.rglob("*")):
        twin = refreshed.models / path.relative_to(finished.models)
        assert twin.read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    "query",
    [
        "select person_id, cluster, confidence, severity from results.clusters",
        "select person_id, years_from_index, cluster, confidence from results.early_clusters",
        "select person_id, years_from_index, u1, u2 from results.trajectories",
        "select person_id, years_from_index, stage from results.person_stages",
        """select person_id, years_from_index, fold, embedding::varchar, u1, u2
        from results.embeddings join cohort.members using (person_id) where is_case""",
    ],
)
def test_unchanged_cases_keep_their_results_and_newcomers_get_some(
    refreshed, finished, changed, query
):
    before, after = (
        {row for row in rows(each, query) if row[0] not in changed}
        for each in (finished, refreshed)
    )
    assert before < after
    assert all(row[0].startswith("NEW") for row in after - before)


def test_core_tables_are_those_of_a_fresh_build(refreshed, changed, tmp_path):
    shutil.copytree(refreshed.root / "extract", tmp_path / "extract")
    shutil.copy(refreshed.settings_file, tmp_path)
    cli("run", tmp_path, "--until", "events").succeeded()
    query = "select table_name from information_schema.tables where table_schema = 'core'"
    for (table,) in rows(refreshed, query):
        everything = f"from core.{table} order by all"
        assert refreshed.sql(everything).equals(Workspace(tmp_path).sql(everything)), table
    in_hospital = (
        "select distinct code from core.events where source = 'hospital' and person_id = ?"
    )
    case, control = (refreshed.sql(in_hospital, [person])["code"].to_list() for person in changed)
    assert (case, "E109" in control) == ([], True)


def test_matches_hold_unless_one_of_the_two_drops_out(refreshed, finished, changed):
    before, after = set(rows(finished, PAIRS)), set(rows(refreshed, PAIRS))
    ended = {pair for pair in before if set(pair) & set(changed)}
    assert before - after == ended
    made = {pair for pair in after - before if not pair[0].startswith("NEW")}
    recorded = "select case_id, control_id from cohort.rematches where change = '{}'"
    assert set(rows(refreshed, recorded.format("ended"))) == ended
    assert set(rows(refreshed, recorded.format("made"))) == made != set()


def test_earlier_assignments_stay_with_their_run(refreshed, finished):
    history = refreshed.sql("""
        select person_id, cluster, model_id, input_fingerprints like '%gp_clinical_12%' as is_later
        from results.assignment_history join results.runs using (study, run_id) order by person_id
    """)
    assert history["model_id"].n_unique() == 1
    for is_later, workspace in ((False, finished), (True, refreshed)):
        expected = rows(workspace, "select person_id, cluster from results.clusters order by 1")
        assert history.filter(is_later=is_later).select("person_id", "cluster").rows() == expected
    names = "select cluster, name from results.cluster_names order by 1"
    assert rows(refreshed, names) == rows(finished, names)


def test_drift_is_measured_from_the_fit(refreshed, finished):
    assert rows(finished, "from results.drift where change > 0") == []
    cases = [len(each.sql("from results.clusters")) for each in (finished, refreshed)]
    drift = refreshed.sql("from results.drift")
    assert drift.filter(measure="cases").select("at_fit", "now").row(0) == tuple(cases)
    assert 0 < drift.filter(measure="shift in the mix of conditions")["change"].item() < 0.1
    assert not drift["calls_for_refit"].any()
    pages = (each.report("t2d").read_text() for each in (finished, refreshed))
    assert ["The drift is small" in page for page in pages] == [False, True]
    page = refreshed.report("t2d").read_text()
    assert f"When the models were fitted: {cases[0]} cases" in page
    assert f"among {cases[1]} cases" in page


def tables_with(path, person):
    with duckdb.connect(path, read_only=True) as database:
        tables = database.sql("select schema_name, table_name from duckdb_tables()").fetchall()
        holding = 'from "{}"."{}" as row where contains(row::varchar, ?) limit 1'
        return [t for t in tables if database.execute(holding.format(*t), [person]).fetchall()]


def test_a_withdrawal_then_drift_then_a_refit(refreshed, tmp_path):
    workspace = copy_of(refreshed, tmp_path)
    extract, built = workspace.root / "extract", workspace.private / "build/warehouse.duckdb"
    [(person,)] = rows(workspace, "select max(person_id) from results.clusters")

    def files_with_the_person():
        own = (p for p in workspace.root.rglob("*") if p.is_file() and extract not in p.parents)
        return [path for path in own if person.encode() in path.read_bytes()]

    assert built in files_with_the_person()
    (extract / "withdrawals.txt").write_text(f"{person}\n")
    add_newcomers(extract, 250, seed=13)
    out = cli("run", workspace.root).succeeded()
    assert files_with_the_person() == []
    assert tables_with(built, person) == tables_with(workspace.warehouse, person) == []
    assert not [stage for stage in last_stages(workspace) if stage.startswith(FITTING)]
    assert "the models were trained with them" in out
    assert "consider --refit: cases" in out

    clusters = (
        "select person_id, cluster, name from results.clusters natural join results.cluster_names"
    )
    before = workspace.sql(clusters)
    out = cli("run", workspace.root, "--refit").succeeded()
    assert "--refit" not in out
    assert {"Learning the tokenizer", "Looking for subtypes (t2d)"} <= last_stages(workspace)
    both = before.join(workspace.sql(clusters), "person_id")
    moved = both.filter(pl.col("cluster") != pl.col("cluster_right"))
    recorded = (
        f"select person_id, from_cluster, to_cluster, cause from results.moves where {LAST_RUN}"
    )
    assert sorted(rows(workspace, recorded)) == sorted(
        moved.select("person_id", "cluster", "cluster_right", pl.lit("refit")).rows()
    )
    assert len(moved) > 0


def test_a_refit_keeps_numbers_and_names_even_without_the_private_folder(finished, tmp_path):
    workspace = copy_of(finished, tmp_path)
    shutil.rmtree(workspace.private)
    # As if an earlier fit had numbered and named the same clusters otherwise.
    with duckdb.connect(workspace.warehouse) as published:
        published.execute("""
            update results.assignment_history
            set cluster = (cluster + 1) % 3, name = 'was ' || cluster
        """)
    cli("run", workspace.root, "--until", "clusters").succeeded()
    query = "select person_id, ({}) % 3, round(confidence, 4) from results.clusters order by 1"
    assert rows(workspace, query.format("cluster")) == rows(finished, query.format("cluster + 1"))
    names = workspace.sql("select name from results.cluster_names order by cluster")["name"]
    assert names.to_list() == ["was 2", "was 0", "was 1"]
    assert len(workspace.sql("from results.runs")) == 2
    assert rows(workspace, "from results.moves") == []


def test_a_refresh_stops_if_the_dictionaries_are_gone(refreshed, tmp_path):
    workspace = copy_of(refreshed, tmp_path)
    shutil.rmtree(workspace.root / "extract/lookups")
    assert "are described" in cli("run", workspace.root).error()
    assert workspace.warehouse.read_bytes() == refreshed.warehouse.read_bytes()
