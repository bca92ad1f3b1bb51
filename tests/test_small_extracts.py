"""Extracts small enough to check by eye, taken through the real commands."""

import shutil
from datetime import date

import pytest
from helpers import cli, rows, tabbed, workspace_of

UKB = {
    "whatever.csv": """
        eid,31-0.0,34-0.0,52-0.0,21000-0.0
        1,0,1950,6,3001
        2,0,1950,1,-3
        3,1,1960,,1001
    """,
    "gp_clinical.txt": tabbed("""
        eid,data_provider,event_dt,read_2,read_3
        1,1,02/02/1902,C10F.,
        1,1,03/03/1903,H33..,
        1,1,07/07/2037,C10F.,
        1,1,,C10F.,
        1,1,01/02/2005,C10F.00,
        1,1,01/02/2006,66A..,
        1,1,01/02/2007,66a..,
        2,3,01/02/2001,,XE0Ub
        3,3,01/02/2001,,X40J5
        4,3,01/02/2001,,X40J5
    """),
    "gp_scripts.txt": tabbed("""
        eid,issue_date,read_2,bnf_code,dmd_code,drug_name
        1,01/03/2005,,,39733011000001106,
        1,01/03/2005,,,3.9733E+16,
    """),
    "hesin.txt": tabbed("""
        eid,ins_index,dsource,epistart,admidate
        1,0,HES,05/05/2008,05/05/2008
        2,0,SMR,05/05/1990,05/05/1990
        2,1,SMR,05/05/2008,05/05/2008
    """),
    "hesin_diag.txt": tabbed("""
        eid,ins_index,diag_icd9,diag_icd10
        1,0,,I10
        1,0,,H360
        2,0,01882,
        2,0,1882,
        2,0,E800,
        2,1,,E800
    """),
}
EVENTS = {
    "people.csv": """
        person_id,sex,birth_date
        P-ONE,F,1950-01-01
        P-TWO,female,1950
    """,
    "events.csv": """
        person_id,date,source,vocabulary,code,description
        P-ONE,2010-01-01,gp,icd10,E11.9,
        P-ONE,2011-01-01,GP,ICD-10,j45,
        P-ONE,2011-01-03,hospital,icd10,J45,
        P-ONE,2012-01-01,gp,local,X1,Sore <b>toe</b>
        P-ONE,2012-02-01,prescription,atc,C10AA01,
        P-TWO,2009-01-01,gp,icd10,I10,High blood pressure
    """,
}


@pytest.fixture(scope="module")
def ukb(tmp_path_factory):
    workspace = workspace_of(tmp_path_factory.mktemp("ukb"), UKB)
    kinds = 'text.kinds=["diagnosis", "other"]'
    cli("run", workspace.root, "--until", "cohort", "--set", kinds).succeeded()
    return workspace


def test_people(ukb):
    assert rows(ukb, "select person_id, sex, birth_date, ethnicity from core.people") == [
        ("1", "female", date(1950, 6, 15), "Asian"),
        ("2", "female", date(1950, 1, 15), "Unknown"),
        ("3", "male", date(1960, 7, 1), "White"),
    ]


def test_placeholder_dates_fall_in_the_birth_year_and_set_no_index(ukb):
    query = "select year(event_date) from core.events where person_id = '1' and source = 'gp'"
    assert sorted(year for (year,) in rows(ukb, query)) == [1950, 1950, 2005, 2006, 2007]
    assert rows(ukb, "select person_id, is_case, index_date from cohort.members") == [
        ("1", True, date(2005, 2, 1)),
        ("2", False, date(2005, 2, 1)),
    ]


def test_every_row_is_accounted_for(ukb):
    query = "select outcome, sum(n_rows) from core.data_quality where file = 'gp_clinical.txt'"
    assert dict(rows(ukb, f"{query} group by 1")) == {"unmapped": 7, "undated": 2, "refused": 1}
    assert rows(ukb, "select people from cohort.attrition where step_number < 3") == [(2,), (1,)]


def test_codes_keep_their_spelling_and_their_system(ukb):
    assert rows(
        ukb, "select vocabulary, code from core.events where source != 'gp' order by all"
    ) == [
        ("dmd", "3.9733E+16"),
        ("dmd", "39733011000001106"),
        *[("icd10", code) for code in ("E800", "H360", "I10")],
        *[("icd9", code) for code in ("01882", "1882", "E800")],
    ]
    damaged = "select file, n_rows from core.data_quality where reason like '%spreadsheet'"
    assert rows(ukb, damaged) == [("gp_scripts.txt", 1)]


def test_the_text_has_nothing_that_gives_diabetes_away(ukb):
    assert rows(ukb, "select text from cohort.sequences where person_id = '1'") == [
        ("66a.. Essential (primary) hypertension",)
    ]


def test_two_people_in_the_events_format(tmp_path):
    workspace = workspace_of(tmp_path, EVENTS)
    cli("run", workspace.root, "--until", "events").succeeded()
    assert len(workspace.sql("from core.events")) == 6
    assert "does not exist" in cli("sql", workspace.root, "from cohort.members").error()

    assert "too_few. The cohort has 1 case" in cli("run", workspace.root).succeeded()
    query = "select person_id, text, round(years_from_index, 2) from cohort.sequences"
    assert rows(workspace, query) == [
        ("P-ONE", "Asthma Sore <b>toe</b>", 1.5),
        ("P-TWO", "High blood pressure", -1.0),
    ]
    assert rows(workspace, "from results.clusters") == []
    assert "Too few to cluster" in workspace.report("t2d").read_text()


def test_a_disease_that_nobody_has_and_no_text_at_all(tmp_path):
    only_drugs = "person_id,date,source,vocabulary,code\nP-ONE,2012-02-01,prescription,atc,C10\n"
    workspace = workspace_of(tmp_path, EVENTS | {"events.csv": only_drugs}, "--disease", "copd")
    cli("run", workspace.root).succeeded()
    [(study, verdict, reason)] = rows(
        workspace, "select study, verdict, reason from results.verdict"
    )
    assert (study, verdict) == ("copd", "too_few")
    assert "0 cases" in reason


def test_failures_leave_the_last_results_and_quote_no_record(tmp_path):
    workspace = workspace_of(tmp_path, EVENTS)
    cli("run", workspace.root, "--until", "events").succeeded()
    published = workspace.warehouse.read_bytes()
    people = tmp_path / "extract/people.csv"
    intact = people.read_text()

    for damaged, cause in [
        (intact + "P-TWO,male,1951\n", "two different rows"),
        (intact.replace("P-", "Q-"), "events.csv: Every record was refused"),
        (intact + "P-TH", "people.csv is cut short"),
        ("", "people.csv is empty"),
    ]:
        people.write_text(damaged)
        for _ in range(2):  # a failed data test must not count as built
            assert cause in cli("run", workspace.root, "--until", "events").error()
        assert workspace.warehouse.read_bytes() == published

    twin = shutil.copy(tmp_path / "extract/events.csv", tmp_path / "extract/events (1).csv")
    people.write_text(intact)
    assert "are the same file" in cli("run", workspace.root, "--until", "events").error()
    twin.unlink()

    logs = [path for path in (workspace.private / "dagster").rglob("*") if path.is_file()]
    assert logs
    assert not any(b"P-TWO" in path.read_bytes() for path in logs)
    people.write_text(intact + "P-THREE,male,1960\n")
    cli("run", workspace.root, "--until", "events").succeeded()
    assert len(workspace.sql("from core.people")) == 3
