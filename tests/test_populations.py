"""Each benchmark population holds the structure that its name promises."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from simulated_files import contents, read_folder

from phenotrail.simulator import DISEASES, POPULATIONS, simulate
from phenotrail.simulator.days import NEVER, YEAR
from phenotrail.simulator.people import draw_people
from phenotrail.simulator.population_course import draw_population_course
from phenotrail.simulator.population_extract import PopulationExtract
from phenotrail.simulator.populations import THEMES
from phenotrail.simulator.wordings import CODES_PER_VOCABULARY

PEOPLE = 3_000


def extract_of(name, seed=0):
    return PopulationExtract(np.random.default_rng(seed), POPULATIONS[name], DISEASES["t2d"])


@cache
def course_of(name):
    """The course, and each person's count and summed years from onset of episodes by theme."""
    extract, rng = extract_of(name), np.random.default_rng(1)
    people = draw_people(rng, 0, PEOPLE)
    course = draw_population_course(
        rng, extract.catalogue, people, extract.population, extract.disease, extract.themes
    )
    episodes = course.episodes
    years = (episodes.day - course.onset[episodes.person]) / YEAR
    in_theme = (extract.themes[:THEMES, episodes.item] > 0) & (years > -12) & (years < 20)
    counts, total_years = (
        np.column_stack([np.bincount(episodes.person, row, PEOPLE) for row in weights])
        for weights in (in_theme, in_theme * years)
    )
    return course, counts, total_years


def by_subtype(name):
    """(subtypes, themes): episodes per person, and their mean years from onset."""
    course, counts, total_years = course_of(name)
    members = np.array([course.subtype == subtype for subtype in POPULATIONS[name].subtypes])
    return members @ counts / members.sum(axis=1)[:, None], members @ total_years / (
        members @ counts
    )


def case_counts(name):
    course, counts, _ = course_of(name)
    return counts[course.subtype != ""]


@pytest.mark.parametrize(
    ("name", "k"),
    [
        *[("organs", 4), ("order", 3), ("pace", 3), ("wordings", 4), ("rare", 4)],
        *[("severity", 1), ("factors", 1), ("none", 1)],
    ],
)
def test_the_truth_has_k_labels(tmp_path, name, k):
    simulate(tmp_path / "out", 600, format="events", population=name)
    tables = read_folder(tmp_path / "out")
    truth = tables["subtypes"]
    assert truth["subtype"].drop_nulls().n_unique() == POPULATIONS[name].k == k
    assert truth["subtype"].is_not_null().mean() == pytest.approx(0.38, abs=0.06)
    assert truth["subtype"].is_null().equals(truth["severity"].is_null())
    assert truth["provider"].equals(tables["people"]["provider"])


@pytest.mark.parametrize("name", ["organs", "wordings", "rare"])
def test_each_subtype_has_its_own_organ_system(name):
    counts, _ = by_subtype(name)
    assert counts.argmax(axis=1).tolist() == [0, 1, 2, 3]


def test_the_rare_subtype_is_one_case_in_twenty():
    subtype = course_of("rare")[0].subtype
    assert (subtype[subtype != ""] == "system_a").mean() == pytest.approx(0.05, abs=0.015)


@pytest.mark.parametrize("name", ["order", "pace"])
def test_subtypes_of_timing_have_the_same_conditions(name):
    counts = by_subtype(name)[0][:, :3]
    assert counts / counts.mean(axis=0) == pytest.approx(1, abs=0.12)


def test_order_rotates_the_themes():
    _, years = by_subtype("order")
    assert years[:, :3].argsort(axis=1).tolist() == [[0, 1, 2], [1, 2, 0], [2, 0, 1]]


def test_pace_stretches_one_order():
    _, years = by_subtype("pace")
    assert (np.diff(years, axis=1) > 0).all()
    fast, medium, slow = years[:, -1] - years[:, 0]
    assert medium > 1.5 * fast and slow > 1.5 * medium


def test_only_severity_moves_the_themes_together():
    def correlation(name):
        return np.corrcoef(case_counts(name).T)[np.triu_indices(THEMES, 1)].mean()

    assert correlation("severity") > 0.25
    assert abs(correlation("factors")) < 0.1 and abs(correlation("none")) < 0.1
    assert (case_counts("factors").var(axis=0) > 1.3 * case_counts("none").var(axis=0)).all()


def test_deaths_follow_subtype_and_severity():
    course = course_of("organs")[0]
    died = course.death < NEVER
    assert (
        died[course.subtype == "system_a"].mean() > 1.5 * died[course.subtype == "system_d"].mean()
    )
    course = course_of("severity")[0]
    died = course.death < NEVER
    assert died[course.severity > 1].mean() > 1.5 * died[course.severity < 1].mean()


def test_the_seed_chooses_the_conditions():
    assert ((extract_of("organs", 0).themes > 0) != (extract_of("organs", 1).themes > 0)).any()


def test_wordings_are_many_and_mostly_rare():
    extract, rng = extract_of("wordings"), np.random.default_rng(1)
    tables = extract.draw_tables(rng, draw_people(rng, 0, PEOPLE))
    codes = extract.wordings.codes
    assert codes["code"].is_unique().all()
    assert codes["description"][: 3 * CODES_PER_VOCABULARY].n_unique() > 36

    rows = tables["events.csv"].join(codes, "code", "semi").join(tables["people.csv"], "person_id")
    assert rows.group_by("code").agg(pl.col("person_id").n_unique())["person_id"].median() < 10
    assert (
        rows.group_by("provider").agg(pl.col("vocabulary").mode().first())["vocabulary"].n_unique()
        == 3
    )


@pytest.mark.parametrize(
    ("disease", "category"),
    [("t2d", "E11"), ("copd", "J44"), ("ckd", "N18"), ("heart_failure", "I50")],
)
def test_the_disease_is_coded_in_cases_alone_and_records_end_in_time(tmp_path, disease, category):
    simulate(tmp_path / "out", 600, format="events", population="organs", disease=disease)
    tables = read_folder(tmp_path / "out")
    rows = (
        tables["events"].join(tables["subtypes"], "person_id").join(tables["people"], "person_id")
    )
    coded = rows.filter(pl.col("code").str.starts_with(category))
    assert coded["subtype"].null_count() == 0
    at_onset = coded.filter(pl.col("date") == pl.col("onset_date"))["person_id"].n_unique()
    assert at_onset > 0.9 * tables["subtypes"]["subtype"].count()
    assert (rows["date"] <= rows["observed_to"]).all()
    assert (rows["date"] <= rows["death_date"]).all()


def test_a_seed_gives_the_same_bytes(tmp_path):
    for name, seed in [("first", 3), ("again", 3), ("other", 4)]:
        simulate(tmp_path / name, 40, seed, "events", population="wordings")
    assert (
        contents(tmp_path / "first") == contents(tmp_path / "again") != contents(tmp_path / "other")
    )


@pytest.mark.parametrize("name", POPULATIONS)
def test_one_person_is_enough(tmp_path, name):
    assert simulate(tmp_path / "out", 1, format="events", population=name).rows["people.csv"] == 1
