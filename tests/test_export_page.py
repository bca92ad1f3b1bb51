"""What is withheld must not change what an exported page claims."""

import shutil

import duckdb
import pytest
from browsing import words

from phenotrail import report
from phenotrail.export.protecting import protected_database
from phenotrail.export.rules import PRESETS
from phenotrail.export.source import Source


@pytest.fixture(scope="module")
def protected(finished, tmp_path_factory):
    """Only a tiny cluster is unstable, and the study has a code list and dates of its own."""
    with duckdb.connect(shutil.copy(finished.warehouse, tmp_path_factory.mktemp("page"))) as tables:
        tables.execute("""
            update results.verdict set verdict = 'subtypes', supported_k = 4;
            update results.influences set is_flagged = false;
            update results.stability set jaccard = 0.9, rating = 'stable';
            insert into results.stability by name
            select 't2d' as study, 3 as cluster, 0.37 as jaccard, 'unstable' as rating;
            insert into results.cluster_demographics by name
            select 't2d' as study, 3 as cluster, 6 as size;
            insert into results.cluster_names by name
            select 't2d' as study, 3 as cluster, 'Rare' as name;
            update results.runs set settings = json_merge_patch(settings, '{"studies": {"t2d": {
                "index_from": "2001-02-03", "exclude_ever": ["/home/me/cancer.csv"]
            }}}')
        """)
        with protected_database(Source(tables, "t2d"), PRESETS["default"]) as connection:
            yield connection


@pytest.fixture(scope="module")
def text(protected):
    return words(protected, "A rule.")


def words_after(protected, change):
    protected.begin()
    try:
        protected.execute(change)
        return words(protected, "A rule.")
    finally:
        protected.rollback()


def test_a_withheld_cluster_still_raises_its_doubt(protected, text):
    assert "Every cluster comes back" not in text
    assert "which is missed by cluster 3." in text
    kept = protected.sql("select jaccard from results.stability where cluster = 3").fetchall()
    assert kept == [(None,)]
    assert "Cluster 3: Cluster 3" not in text


def test_the_methods_keep_the_rules_whose_values_are_withheld(text):
    assert "an index date within set limits" in text
    assert "a code for a list of the study's own at any time" in text
    assert "curves were made from the rounded counts" in text
    assert "2001" not in text and "cancer.csv" not in text


def test_captions_do_not_pass_off_what_is_withheld_as_rare(protected, text):
    for untrue in ("too few records to list", "fewer than 10 remain", "the commonest first"):
        assert untrue not in text
    assert "a few may have none" in text
    assert "Providers, practices and rare levels are withheld" in text
    assert "Cases ever in it" not in text
    assert "Cells with few cases are withheld" in report.figures(protected, "t2d")["map"].caption


def test_a_difference_that_is_only_a_bound_says_so(protected):
    change = "update results.cluster_markers set prevalence_out = null, difference = 0.4"
    assert "≥ +40 points" in words_after(protected, change)


def test_a_subgroup_whose_stability_is_withheld_does_not_pass(protected):
    change = """
        update subgroups.summary set k = 2;
        create or replace table subgroups.descriptions as
        select 't2d' as task, subgroup, stability, null as size, null as outcome_mean,
            null as rule, null as rule_accuracy, null as fidelity
        from (values (0, 0.9), (1, null)) as rated (subgroup, stability)
    """
    text = words_after(protected, change)
    assert "Every subgroup comes back" not in text
    assert "The stability of subgroup 1 cannot be shown" in text


def test_the_commonest_theme_may_be_one_that_is_withheld(protected):
    change = """
        delete from results.cluster_names where cluster > 0;
        delete from results.cluster_demographics where cluster > 0
    """
    assert "The commonest themes that can be shown" in words_after(protected, change)


def test_risks_are_given_although_the_curves_share_no_time(protected):
    change = """
        delete from results.survival;
        insert into results.survival
            (study, outcome, cluster, years_from_landmark, cumulative_incidence)
        values ('t2d', 'death', 0, 0, 0), ('t2d', 'death', 0, 8, 0.2),
            ('t2d', 'death', 1, 0, 0), ('t2d', 'death', 1, 6, 0.1)
    """
    text = words_after(protected, change)
    assert "20% within 8 years in cluster 0 and 10% within 6 years in cluster 1." in text
