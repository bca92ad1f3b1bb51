"""What the clusters mean: known answers, properties, and a whole run's tables."""

from collections import Counter

import duckdb
import numpy as np
import polars as pl
import pytest
from helpers import copy_of, rows
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from phenotrail.findings_meaning import meaning_lines
from phenotrail.ml import wording
from phenotrail.ml.group_names import name_groups
from phenotrail.ml.influences import influence
from phenotrail.ml.marker_tests import COUNTS, fisher_p_values
from phenotrail.ml.stages import nearest_stage, stage_centres
from phenotrail.ml.theme_names import name_themes
from phenotrail.orchestration.build import Build
from phenotrail.orchestration.step import Task
from phenotrail.orchestration.steps import meaning, stages


def test_influence_is_whole_for_a_copy_and_undefined_for_a_constant():
    clusters = np.repeat([0, 1, 2, 3], 50)
    copied = influence(clusters, np.array(list("abcd"))[clusters])
    assert (copied.ari, copied.share, copied.is_flagged) == (1, 1, True)
    assert influence(clusters, np.arange(200.0) ** 3, is_continuous=True).ari == 1
    assert influence(clusters, np.zeros(200)) is None
    assert not influence(np.zeros(200), clusters, is_artefact=True).is_flagged
    for is_continuous in (False, True):
        assert not influence(np.arange(2), np.arange(2), is_continuous=is_continuous).is_flagged


def test_a_weak_influence_is_flagged_only_for_an_artefact():
    random = np.random.default_rng(0)
    clusters = random.integers(4, size=2000)
    folds = np.where(random.random(2000) < 0.2, clusters, random.integers(4, size=2000))
    assert influence(clusters, folds, is_artefact=True).is_flagged
    assert not influence(clusters, folds).is_flagged


def test_clusters_made_of_small_practices_are_flagged_despite_their_ari():
    practices = np.repeat(np.arange(400), 5)
    found = influence(practices % 3, practices, is_artefact=True)
    assert found.ari < 0.02
    assert found.is_flagged


def test_chance_seldom_flags_a_small_cohort():
    random = np.random.default_rng(1)
    found = [influence(*random.integers(3, size=(2, 25)), is_artefact=True) for _ in range(30)]
    assert sum(one.ari > 0.02 for one in found) > 4
    assert sum(one.is_flagged for one in found) <= 1


def test_fishers_test_is_scipys():
    random = np.random.default_rng(2)
    tables = np.concatenate([random.integers(top, size=(60, 4)) for top in (3, 12, 3000)])
    expected = [stats.fisher_exact(table.reshape(2, 2)).pvalue for table in tables]
    tables[:, 1::2] += tables[:, ::2]
    assert fisher_p_values(tables) == pytest.approx(expected, rel=1e-6, abs=1e-250)


def names_of(*groups):
    """Each group is 500 people, as the percentage with each condition by years 0 and 10."""
    counts = pl.DataFrame(
        {
            "group": number,
            "condition_name": condition,
            "description": condition,
            "years_from_index": years,
            "people_in": 5 * group.get(condition, (5, 5))[time],
            "at_risk_in": 500,
            "at_risk_out": 500 * (len(groups) - 1),
        }
        for number, group in enumerate(groups)
        for condition in sorted(set().union(*groups))
        for time, years in enumerate((0.0, 10.0))
    )
    everyone = pl.col("people_in").sum().over("condition_name", "years_from_index")
    counts = counts.with_columns(people_out=everyone - pl.col("people_in"))
    return name_groups(counts, range(len(groups)))


def test_clusters_are_named_for_what_is_in_excess():
    heart = {"Heart failure": (5, 60), "Heart failure NOS": (5, 50), "Atrial flutter": (5, 40)}
    named = names_of(heart, {"COPD": (5, 50)}, {})
    assert named["name"].to_list() == [
        *("Heart failure and atrial flutter", "COPD", "Few further conditions")
    ]
    assert "more COPD (50% against 5% by year 10)" in named["description"][1]


def test_clusters_that_differ_in_order_are_named_for_it():
    named = names_of(
        {"Kidney disease": (50, 70), "Neuropathy": (5, 70)},
        {"Kidney disease": (5, 70), "Neuropathy": (50, 70)},
    )
    assert named["name"].to_list() == [
        *("Early kidney disease, later neuropathy", "Early neuropathy, later kidney disease")
    ]


def test_noise_names_nothing():
    named = names_of({"Gout": (10, 22)}, {"Gout": (11, 20)})
    assert named["name"].to_list() == [f"No distinctive conditions ({n})" for n in (1, 2)]


def test_names_are_always_unique():
    random = np.random.default_rng(3)
    for _ in range(300):
        choices = [
            random.choice(["a", "b", "a (1)", "a (2)"], random.integers(1, 4)).tolist()
            for _ in range(random.integers(7))
        ]
        assert len(set(wording.unique_names(choices))) == len(choices)


@pytest.mark.parametrize(
    ("description", "phrase"),
    [
        ("Essential (primary) hypertension", "essential hypertension"),
        ("[X]Depression NOS", "depression"),
        ("Crohn's disease, unspecified", "Crohn's disease"),
        ("Chronic kidney disease, stage 3", "chronic kidney disease, stage 3"),
        ("Urinary tract infection, site not specified", "urinary tract infection"),
        ("Other retinal vascular occlusions", "retinal vascular occlusions"),
        ("NOS", "NOS"),
    ],
)
def test_descriptions_lose_their_filler(description, phrase):
    assert wording.in_sentence(wording.short(description)) == phrase


def test_a_theme_takes_its_heading_unless_that_is_vague_or_shared():
    conditions = pl.DataFrame(
        [
            (theme, f"icd10 {letter}{theme}{place}", description, 9 - place)
            for theme, (letter, descriptions) in enumerate(
                [
                    ("N", ["Nephritis", "Uraemia", "Renal colic"]),
                    ("I", ["Angina", "Infarction", "Flutter"]),
                    ("I", ["Stroke", "Embolism", "Aneurysm"]),
                    ("Q", ["Gout"]),
                ]
            )
            for place, description in enumerate(descriptions)
        ],
        ["theme_id", "condition_name", "description", "people"],
        orient="row",
    )
    headings = {f"N0{n}": ["Other disorders", "Kidney disease", "Genitourinary"] for n in range(3)}
    headings |= {f"I{n}": ["Circulatory"] for n in range(10, 30)}
    assert list(name_themes(conditions, headings).values()) == [
        *("Kidney disease", "Angina and infarction", "Stroke and embolism", "Gout")
    ]


@pytest.mark.parametrize("k", [1, 2, 3, 5])
def test_stages_are_found_and_numbered_by_time(k):
    random = np.random.default_rng(k)
    truth = random.integers(k, size=300)
    positions = 10 * np.eye(5)[truth] + random.normal(size=(300, 5)) * (k > 2)
    centres = stage_centres(positions, truth + random.normal(size=300), 0)
    assert nearest_stage(positions, centres).tolist() == truth.tolist()


def test_influences_are_scikit_learns_and_scipys(finished):
    cases = finished.sql("""
        from results.clusters join cohort.members using (study, person_id)
        join core.people using (person_id)
        left join (select distinct person_id, fold from results.embeddings) using (person_id)
    """)
    found = {row["variable"]: row for row in finished.sql("from results.influences").to_dicts()}
    assert len(found) == 7
    assert all(row["ari"] is not None for row in found.values())
    for variable in ("fold", "provider", "sex"):
        known = cases.drop_nulls(variable)
        expected = adjusted_rand_score(known["cluster"], known[variable].to_list())
        assert found[variable]["ari"] == pytest.approx(expected, abs=1e-6)
    ages = [part["age_at_index"] for part in cases.partition_by("cluster")]
    expected = (stats.kruskal(*ages).statistic - len(ages) + 1) / (len(cases) - len(ages))
    assert found["age"]["share"] == pytest.approx(max(0, expected), abs=1e-6)


def test_a_markers_counts_follow_from_the_records(finished):
    expected = """
        with onsets as (
            select person_id, min(event_date) as onset from core.measurements
            where measure = 'bmi' and value >= 30 group by person_id
        )
        select cluster, years_from_index,
            count(*) filter (onset <= index_date + round(years_from_index * 365.25)::integer),
            count(*)
        from results.trajectories join results.clusters using (study, person_id)
        join cohort.members using (study, person_id) left join onsets using (person_id)
        where is_observed group by all
    """
    found = """
        select cluster, years_from_index, people_in, at_risk_in from results.cluster_markers
        where marker = 'bmi_30'
    """
    assert len(rows(finished, found)) >= 4
    assert set(rows(finished, found)) <= set(rows(finished, expected))


def test_only_withheld_markers_are_tested(finished):
    markers = finished.sql("from results.cluster_markers")
    tested, formative = markers.filter("is_withheld"), markers.filter(is_withheld=False)
    assert set(tested["marker_type"]) == {"condition", "drug", "measurement"}
    assert set(formative["marker_type"]) == {"condition"}
    assert not formative["marker"].str.starts_with("E11").any()
    assert formative["p_value"].count() == formative["q_value"].count() == 0
    assert (markers["people_in"] + markers["people_out"]).min() == 5
    for a, inside, b, outside, p in tested.select(*COUNTS, "p_value").sample(30, seed=0).rows():
        assert p == pytest.approx(stats.fisher_exact([[a, inside - a], [b, outside - b]]).pvalue)
    ranked = tested.sort("p_value", descending=True)
    adjusted = np.minimum.accumulate(
        ranked["p_value"].to_numpy() * len(ranked) / np.arange(len(ranked), 0, -1)
    )
    assert np.allclose(ranked["q_value"], adjusted)


def test_flows_add_up_to_the_stages_at_both_ends(finished):
    flows = finished.sql("from results.stage_flows")
    points = finished.sql("from results.person_stages join results.clusters using (person_id)")
    for end, without in (("from", 15), ("to", -5)):
        flowing = Counter()
        for *key, people in (
            flows.select("cluster", f"{end}_years", f"{end}_stage", "people").drop_nulls().rows()
        ):
            flowing[tuple(key)] += people
        staged = points.filter(pl.col("years_from_index") != without)
        assert flowing == Counter(staged.select("cluster", "years_from_index", "stage").rows())
    found = finished.sql("from results.stages order by stage")
    assert found["mean_years"].is_sorted()
    assert found["name"].is_unique().all()
    assert found["size"].sum() == len(points)


def test_the_papers_themes_stay_beside_the_automatic_ones(finished):
    automatic = finished.sql("select distinct theme_id, theme from results.themes")
    assert automatic["theme"].is_unique().all()
    assert finished.sql("from results.theme_prevalence")["theme"].n_unique() == 5


def lines_of(connection):
    def select(table, columns, rest=""):
        return connection.sql(f"select {columns} from {table} where true {rest}").fetchall()

    return list(meaning_lines(select))


def test_the_findings_name_each_cluster(finished):
    with duckdb.connect(finished.warehouse, read_only=True) as connection:
        lines = lines_of(connection)
    named = "from results.cluster_names join results.cluster_demographics using (cluster)"
    for cluster, name, size in rows(finished, f"select cluster, name, size {named}"):
        assert lines[cluster] == f"  Cluster {cluster}: {name} ({size} cases)."
    assert lines[-1].startswith("  Stages")


def test_a_lone_cluster_and_none(finished, tmp_path):
    with Build.open(copy_of(finished, tmp_path), lambda *_: None) as build:
        task = Task(build, "t2d")

        def lines_after(change):
            build.connection().execute(change)
            for step in (meaning.influences, meaning.cluster_markers, stages.stages):
                for table in step.writes:
                    task.clear(table)
                step.run(task)
            assert task.read("from results.cluster_markers").is_empty()
            assert task.read("from results.influences where is_flagged").is_empty()
            return lines_of(build.connection())

        cluster, _ = lines_after(
            "update results.clusters set cluster = 0; delete from results.stability"
        )
        assert cluster.startswith("  Cluster 0: All cases (")
        assert lines_after("delete from results.clusters") == []
