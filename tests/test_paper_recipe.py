"""The paper's recipe, and the checks that it gets."""

from unittest import mock

import polars as pl
import pytest
import torch
from helpers import add_newcomers, cli, copy_of, last_stages, rows, with_own_extract
from safetensors.torch import load_file
from sklearn.metrics import adjusted_rand_score
from transformers import AutoModel, AutoTokenizer

from phenotrail.export.protecting import protected_tables
from phenotrail.export.rules import PRESETS
from phenotrail.export.source import Source
from phenotrail.ml.classifiers import CaseClassifier

SCORE = CaseClassifier.score


@pytest.fixture(scope="module")
def paper(finished, tmp_path_factory):
    workspace = copy_of(finished, tmp_path_factory.mktemp("paper"))
    settings = workspace.settings_file.read_text()
    workspace.settings_file.write_text(settings.replace("\nk = 3", '\nrecipe = "paper"'))
    cli("run", workspace.root).succeeded()
    return workspace


def test_saved_models_give_the_stored_results_in_stock_transformers(paper):
    row = paper.sql("""
        from results.embeddings join cohort.sequences using (study, sequence_id)
        order by n_tokens desc, sequence_id limit 1
    """).row(0, named=True)
    folder = paper.models / f"studies/t2d/classifiers/fold_{row['fold']}"
    inputs = AutoTokenizer.from_pretrained(paper.models / "tokenizer")(row["text"])
    assert inputs["input_ids"] == row["token_ids"]
    with torch.no_grad():
        state = AutoModel.from_pretrained(folder)(torch.tensor([inputs["input_ids"]]))[0][0, 0]
    decoder = load_file(folder / "decoder.safetensors")
    probability = (decoder["weight"] @ state + decoder["bias"]).softmax(0)[1]
    assert (state / state.norm()).tolist() == pytest.approx(row["embedding"], abs=0.02)
    assert float(probability) == pytest.approx(row["probability"], abs=0.02)


def test_the_sweep_is_exported_without_its_counts(paper):
    with paper.reader() as reader:
        tables = protected_tables(Source(reader, "t2d"), PRESETS["ukb"])
    pairs = tables["results.sweep_similarity"]
    assert tables["results.elbow"] and not any("shared_people" in pair for pair in pairs)
    within = [pair for pair in pairs if pair["n_neighbors"] == pair["other_n_neighbors"]]
    assert within
    assert all(pair["jaccard"] == (pair["cluster"] == pair["other_cluster"]) for pair in within)


def test_the_classifiers_beat_chance(paper):
    assert paper.sql("select avg(value) from results.metrics where metric = 'auroc'").item() > 0.7


def test_only_cases_with_three_snapshots_have_a_trajectory(paper):
    enough = """
        select person_id from cohort.sequences join cohort.members using (study, person_id)
        where is_case group by 1 having count(distinct years_from_index) >= 3
    """
    assert set(rows(paper, "select person_id from results.trajectories")) == set(
        rows(paper, enough)
    )


def test_the_elbows_clusters_are_checked_and_are_not_taken_for_subtypes(paper):
    found = paper.sql("""
        from results.paper_clusters
        join (select distinct person_id, fold from results.embeddings) using (person_id)
    """)
    k = found["cluster"].n_unique()
    assert k > 1
    assert len(paper.sql("from results.elbow")) == 5 * 3
    assert len(paper.sql("from results.sweep_similarity")) == (2 * k) ** 2
    assert len(paper.sql("from results.stability")) == k
    assert paper.sql("select ari from results.influences where variable = 'fold'").item() == (
        pytest.approx(adjusted_rand_score(found["fold"], found["cluster"]), abs=1e-6)
    )
    [verdict] = paper.sql("from results.verdict").to_dicts()
    assert verdict["verdict"] in ("gradient", "none")
    assert f"gives {k} clusters" in verdict["reason"]
    assert rows(paper, "select distinct cluster from results.clusters") == [(0,)]
    page = paper.report("t2d").read_text()
    for name in ("training", "markers", "map", "theme_prevalence", "elbow", "sweep"):
        assert f'data-figure="{name}"' in page
    assert "Jaccard index" in paper.figure("sweep")._repr_svg_()


def test_a_given_k_publishes_the_papers_clusters_with_nobody_held_out(paper, tmp_path):
    workspace = copy_of(paper, tmp_path)
    cli("run", workspace.root, "--set", "k=2").succeeded()
    query = "select person_id, cluster from results.{} order by 1"
    assert rows(workspace, query.format("clusters")) == rows(
        workspace, query.format("paper_clusters")
    )
    clusters = workspace.sql("from results.clusters")
    assert clusters["cluster"].n_unique() == 2
    cases = len(workspace.sql("from cohort.members where is_case"))
    assert (
        len(clusters)
        < cases
        == workspace.sql("from results.early_clusters")["person_id"].n_unique()
    )
    assert clusters.filter(pl.col("is_held_out")).is_empty()
    assert workspace.sql("from results.concordance")["concordance"].is_null().all()


def test_a_refresh_embeds_only_new_sequences_and_keeps_the_rest(paper, simulated, tmp_path):
    workspace = with_own_extract(paper, simulated, tmp_path)
    add_newcomers(workspace.root / "extract", 30, seed=12)
    with mock.patch.object(CaseClassifier, "score", autospec=True) as score:
        score.side_effect = SCORE
        cli("run", workspace.root).succeeded()
    assert not any("raining" in stage or "UMAP" in stage for stage in last_stages(workspace))
    sequences = "select person_id, token_ids from cohort.sequences"
    new = workspace.sql(sequences).join(paper.sql(sequences), ["person_id", "token_ids"], "anti")
    assert sum(len(call.args[1]) for call in score.call_args_list) == len(new) > 0
    for query in (
        "select person_id, fold, probability, embedding::varchar, u1, u2 from results.embeddings "
        "join cohort.members using (person_id) where is_case",
        "from results.paper_clusters",
    ):
        assert set(rows(paper, query)) < set(rows(workspace, query))
