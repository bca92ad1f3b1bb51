import pytest
from helpers import shared_data

from phenotrail import code_lists
from phenotrail.errors import UserError

CALIBER = """Disease,Readcode,Medcode,ReadcodeDescr,Category
COPD,H3...00,1001.0,COPD,Diagnosis of COPD
COPD,14B3.12,,History of COPD,History of COPD
"""


@pytest.fixture
def read(tmp_path):
    def read(text, name="list.csv", categories=()):
        (tmp_path / name).write_text(text)
        return code_lists.disease_codes(tmp_path.joinpath, [name], categories)

    return read


@pytest.mark.parametrize("disease", code_lists.BUILT_IN_DISEASES)
def test_built_in_diseases_cover_gp_and_hospital_codes(tmp_path, disease):
    codes = code_lists.disease_codes(tmp_path.joinpath, [disease])
    covered = {vocabulary for role, vocabulary, *_ in codes if role == "case"}
    assert {"icd10", "icd9", "read2", "ctv3", "snomed"} <= covered


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "a.csv",
            "Gout;;\r\nCode;Vocabulary;Note\r\nM10;icd10;x\r\n;;\r\n",
            ("icd10", "M10", True),
        ),
        ("a.csv", "Disease,ICD10code,ICD10codeDescr,Category\nG,M10,G,D\n", ("icd10", "M10", True)),
        ("a.csv", "metadata,icd_code,icd_term,category\n,M10,G,3\n", ("icd10", "M10", True)),
        ("a.csv", "Disease,OPCS4code,OPCS4codeDescr\nG,L74.6,G\n", ("opcs4", "L74.6", True)),
        ("a.csv", "CTV3ID,CTV3PreferredTermDesc,CTV3Source\nC34..,G,x\n", ("ctv3", "C34..", False)),
        ("a.csv", "dmd_id,dmd_name\n39733011000001106,x\n", ("dmd", "39733011000001106", False)),
        ("a.csv", "code,term\n90560007,Gout\n", ("snomed", "90560007", False)),
        ("a.csv", "code,term\nM109,Gout\n", ("icd10", "M109", True)),
        ("a.csv", "code,term\nXE1DV,Gout\n", ("ctv3", "XE1DV", False)),
        ("gout-opcs-4.csv", "code,term\nM109,x\n", ("opcs4", "M109", True)),
        ("gout-icd-9.csv", "code\n274\n", ("icd9", "274", True)),
    ],
)
def test_lists_as_they_are_published(read, name, text, expected):
    assert read(text, name) == [("case", *expected)]


def test_fillers_and_ranges(read):
    codes = read("vocabulary,code\nicd10,N23.X\nICD-10,I09-I11\nicd9,099-100\n")
    assert {code for _, _, code, _ in codes} == {"N23", "I09", "I10", "I11", "099", "100"}
    with pytest.raises(UserError, match="range"):
        read("vocabulary,code\nicd10,I10.1-I10.5\n")


def test_calibers_read_codes_have_no_children_and_its_categories_can_be_chosen(read):
    assert read(CALIBER, categories=["diagnosis of copd"]) == [
        ("case", "ctv3", "H3...00", False),
        ("case", "medcode", "1001", False),
        ("case", "read2", "H3...00", False),
        ("implies", "ctv3", "14B3.12", False),
        ("implies", "read2", "14B3.12", False),
    ]
    with pytest.raises(UserError, match="Diagnosis of COPD; History of COPD"):
        read(CALIBER, categories=["asthma"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("vocabulary,code\nicd10,M10\nicd10,\n", "every line needs"),
        ("vocabulary,code\nicd10,M10\nicd10,M11,gout\n", "more or fewer fields"),
        ("vocabulary,code,role\nicd10,M10,chief\n", "column 'role'"),
        ("code,term\nC34..,Gout\n", "which vocabulary"),
        ("code,term\n1.0871E+15,Gout\n", "spreadsheet"),
        ("term\nGout\n", "lacks a required column: code"),
    ],
)
def test_a_code_list_never_loses_a_line(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_calibers_own_files():
    caliber = shared_data("caliber")
    for path in [*caliber.glob("*/*diab*.csv"), *caliber.glob("*/*_ESRD.csv")]:
        codes = code_lists.disease_codes(caliber.joinpath, [str(path)])
        assert {vocabulary for _, vocabulary, *_ in codes} - {"medcode", "ctv3"} == {
            {"CPRD": "read2", "ICD": "icd10", "OPCS": "opcs4"}[path.name.split("_")[0]]
        }
