"""The readers on published data sets, against the counts that their documentation gives."""

import pytest
from helpers import cli, cohort_of, rows, shared_data

CODED = "select people from cohort.attrition where step_number = 1"
DIAGNOSES = (
    "select distinct vocabulary, code from core.events where vocabulary in ('icd9', 'icd10cm')"
)


def test_the_three_mimic_layouts_find_the_same_35_people(tmp_path):
    hosp, omop, meds = (
        cohort_of(tmp_path / name, shared_data(name))
        for name in ("mimic_iv_demo", "mimic_iv_demo_omop", "mimic_iv_demo_meds")
    )
    coded = "select person_id, index_date from cohort.eligibility where has_disease_code"
    person_file = shared_data("mimic_iv_demo_omop/person.csv")
    by_subject = f"""
        select person_source_value, index_date
        from ({coded}) join read_csv('{person_file}', all_varchar = true) using (person_id)
    """
    assert [rows(layout, CODED) for layout in (hosp, omop, meds)] == [[(35,)]] * 3
    assert set(rows(hosp, coded)) == set(rows(meds, coded))
    assert dict(rows(omop, by_subject)).keys() == dict(rows(hosp, coded)).keys()
    assert set(rows(omop, DIAGNOSES)) < set(rows(hosp, DIAGNOSES)) == set(rows(meds, DIAGNOSES))
    assert rows(hosp, "select count(*) from core.measurements where measure = 'hba1c'") == [(117,)]


def test_synthea_old_and_current(tmp_path):
    workspace = cohort_of(tmp_path, shared_data("synthea_1000"))
    assert rows(workspace, CODED) == [(93,)]
    assert rows(workspace, "select count(*) from core.events") == [(20_512 + 17_922,)]
    assert ("Hypertriglyceridemia (disorder)",) in rows(
        workspace, "select description from cohort.leaks"
    )
    current = f"source.path={shared_data('synthea_v3')}"
    cli("run", workspace.root, "--until", "cohort", "--set", current).succeeded()
    assert rows(workspace, CODED) == [(5,)]


@pytest.fixture(scope="module")
def untidy(tmp_path_factory):
    lookups = ("ukb_dummy_codemapper/dummy_all_lkps_maps_v3.xlsx", "ukb_codings", "read_drugs")
    options = [word for name in lookups for word in ("--lookups", shared_data(name))]
    source = shared_data("ukb_synthetic_ehden/small_set")
    return cohort_of(tmp_path_factory.mktemp("untidy"), source, *options)


def test_every_row_of_an_untidy_biobank_is_accounted_for(untidy):
    counted = dict(rows(untidy, "select file, sum(n_rows) from core.data_quality group by 1"))
    files = ("gp_clinical", "gp_prescriptions", "hesin_diag", "hesin_oper", "death_cause")
    assert [counted[f"{name}.csv"] for name in files] == [831, 846, 270, 516, 79]


def test_the_workbook_and_coding_files_describe_and_map(untidy):
    described = "select described_share from core.code_coverage where vocabulary = 'opcs4'"
    assert rows(untidy, described) == [(1,)]
    assert rows(untidy, "from core.codes where description ilike '%licen_e%'") == []
    mapped = "select distinct vocabulary, target_vocabulary from core.code_map"
    assert {("read2", "ingredient"), ("bnf", "bnf"), ("icd10", "icd10")} <= set(
        rows(untidy, mapped)
    )
