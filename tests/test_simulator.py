"""What the simulated extract holds."""

import re
from datetime import date

import polars as pl
import pytest
import simple_icd_10
from simulated_files import read_folder

from phenotrail.simulator import simulate
from phenotrail.simulator.catalogue import load_catalogue

PEOPLE = 1_500  # one batch and a half
PLACEHOLDERS = ["01/01/1900", "01/01/1901", "02/02/1902", "03/03/1903", "09/09/1909", "07/07/2037"]
GP_ENDS = {
    "1": date(2017, 5, 25),
    "2": date(2017, 4, 19),
    "3": date(2016, 6, 14),
    "4": date(2017, 9, 18),
}
HOSPITAL_ENDS = {"HES": date(2022, 10, 31), "SMR": date(2022, 8, 31), "PEDW": date(2022, 5, 31)}
TYPE2 = ["C10F.", "C109.", "C10F7", "X40J5", "XaELQ", "C1097"]
TYPE1 = ["C10E.", "C108.", "X40J4", "XaELP"]


def dated(column: str) -> pl.Expr:
    """A UK Biobank record date; null for placeholders."""
    return pl.when(~pl.col(column).is_in(PLACEHOLDERS)).then(column).str.to_date("%d/%m/%Y")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extracts")
    simulate(folder / "ukb", PEOPLE, seed=1)
    simulate(folder / "events", PEOPLE, seed=1, format="events")
    return folder


@pytest.fixture(scope="module")
def ukb(root):
    return read_folder(root / "ukb")


@pytest.fixture(scope="module")
def events(root):
    return read_folder(root / "events")


@pytest.fixture(scope="module")
def clinical(ukb):
    return ukb["gp_clinical"].with_columns(
        code=pl.coalesce("read_2", "read_3"), date=dated("event_dt")
    )


@pytest.fixture(scope="module")
def case_diagnoses(events):
    """Each case's diagnoses, other than of diabetes, from 10 years before onset to 20 after."""
    conditions = load_catalogue().conditions.filter(pl.col("dagger").is_null())
    codes = conditions.unpivot(
        ["read2", "ctv3", "icd10", "icd9"],
        index="group",
        variable_name="vocabulary",
        value_name="code",
    )
    days = (pl.col("date").str.to_date() - pl.col("onset_date").str.to_date()).dt.total_days()
    return (
        events["events"]
        .join(codes, on=["vocabulary", "code"])
        .join(events["subtypes"].filter(has_t2d="true"), on="person_id")
        .filter(days.is_between(-3652, 7305))
        .unique(["person_id", "date", "code"])
    )


def test_is_as_dense_as_uk_biobank(ukb, clinical):
    assert len(clinical) / PEOPLE == pytest.approx(540, rel=0.1)
    assert len(ukb["gp_scripts"]) / PEOPLE == pytest.approx(250, rel=0.1)
    assert clinical["read_2"].str.contains(r"^\d").mean() > 0.85
    assert len(clinical) / clinical.n_unique(["eid", "event_dt"]) > 4


def test_population(ukb):
    truth = ukb["subtypes"]
    cases = truth.filter(has_t2d="true")
    assert ukb["participant"]["34-0.0"].cast(int).is_between(1937, 1970).all()
    assert len(cases) / PEOPLE == pytest.approx(0.35, abs=0.04)
    assert set(cases["subtype"]) == {"cardiovascular", "kidney", "eye_nerve", "metabolic"}
    assert cases["onset_date"].str.head(4).cast(int).is_between(1992, 2012).mean() > 0.9
    assert truth.filter(has_t2d="false")["subtype"].is_null().all()


def test_subtypes_can_be_recovered_but_overlap(case_diagnoses):
    assert 25 <= case_diagnoses.group_by("person_id").len()["len"].median() <= 50
    subtype_of_group = {"heart": "cardiovascular"} | {
        name: name for name in ("kidney", "eye_nerve", "metabolic")
    }
    guesses = (
        case_diagnoses.filter(pl.col("group").is_in(list(subtype_of_group)))
        .group_by("person_id", "subtype")
        .agg(pl.col("group").mode().min().replace(subtype_of_group))
    )
    assert 0.55 < (guesses["group"] == guesses["subtype"]).mean() < 0.9


@pytest.mark.parametrize(
    ("drug", "subtype"),
    [
        ("clopidogrel", "cardiovascular"),
        ("allopurinol", "kidney"),
        ("sildenafil", "eye_nerve"),
        ("orlistat", "metabolic"),
    ],
)
def test_drugs_follow_subtypes(events, drug, subtype):
    takers = events["events"].filter(description=drug)
    cases = events["subtypes"].filter(has_t2d="true").join(takers, on="person_id", how="semi")
    assert cases["subtype"].mode().item() == subtype


def test_measurements_are_plausible_and_follow_disease(events):
    readings = (
        events["events"]
        .drop_nulls("value")
        .join(events["subtypes"], on="person_id")
        .with_columns(pl.col("value").cast(float))
    )

    def median(description, **who):
        return readings.filter(description=description, **who)["value"].median()

    assert 120 < median("Systolic blood pressure") < 150
    assert 25 < median("Body mass index") < 33
    hba1c, egfr = "HbA1c, DCCT aligned", "Estimated glomerular filtration rate"
    assert 6.5 < median(hba1c, has_t2d="true") < 8.5
    assert median(egfr, subtype="kidney") < 62 < 72 < median(egfr, has_t2d="false")


def test_providers_fill_their_own_columns(ukb):
    def filled(table, provider, columns):
        rows = ukb[table].filter(data_provider=provider)
        assert all(rows[column].null_count() in (0, len(rows)) for column in columns)
        return {column for column in columns if not rows[column].has_nulls()}

    script_columns = {
        "1": {"read_2", "dmd_code", "drug_name"},
        "2": {"bnf_code", "drug_name"},
        "3": {"bnf_code", "drug_name"},
        "4": {"read_2"},
    }
    for provider, expected in script_columns.items():
        columns = ["read_2", "bnf_code", "dmd_code", "drug_name"]
        assert filled("gp_scripts", provider, columns) == expected
        code_column = "read_3" if provider == "3" else "read_2"
        assert filled("gp_clinical", provider, ["read_2", "read_3"]) == {code_column}
    metformin = ukb["gp_scripts"].filter(drug_name="Metformin 500mg tablets")
    assert set(metformin["read_2"]) == {None, "f41y.00"}
    assert set(metformin["bnf_code"]) == {None, "06.01.02.02.00", "0601022B0AAAAAA"}


def test_gp_files_are_untidy(root, ukb):
    for name in ("gp_clinical.txt", "gp_scripts.txt"):
        raw = (root / "ukb" / name).read_bytes()
        assert b"\xb5" in raw and b"\xc2\xb5" not in raw
        assert b'\t"' in raw
    assert {None, *PLACEHOLDERS} <= set(ukb["gp_clinical"]["event_dt"].unique())
    assert ukb["gp_clinical"].filter(value1="OPR003")["value2"].cast(float).min() > 0


def test_hospital_files_are_untidy(ukb):
    episodes = ukb["hesin"]
    assert episodes["admidate"].has_nulls()
    assert episodes.select("eid", "spell_index").is_duplicated().any()
    assert episodes.select("eid", "ins_index").is_unique().all()
    assert ukb["death"]["eid"].is_duplicated().any()
    assert set(ukb["death_cause"]["eid"]) == set(ukb["death"]["eid"])

    diagnoses = ukb["hesin_diag"].join(episodes, on=["eid", "ins_index"])
    assert len(diagnoses.filter(level="1")) == len(episodes)
    icd9 = diagnoses.drop_nulls("diag_icd9")
    assert set(icd9["dsource"]) == {"SMR"}
    assert icd9.select(dated("epistart").max()).item() < date(1996, 6, 1)
    assert diagnoses.drop_nulls("diag_icd10").select(dated("epistart").min()).item().year == 1996


def test_some_people_lack_a_source(ukb):
    assert 0.05 < 1 - ukb["hesin"]["eid"].n_unique() / PEOPLE < 0.25
    assert 0.005 < 1 - ukb["gp_clinical"]["eid"].n_unique() / PEOPLE < 0.05


def test_diabetes_coding_is_untidy(ukb, clinical):
    code = pl.col("code")
    coded = clinical.group_by("eid").agg(
        type1=code.is_in(TYPE1).any(), type2=code.is_in(TYPE2).any(), vague=(code == "C10..").any()
    )
    scripts = ukb["gp_scripts"].filter(
        pl.col("read_2").str.starts_with("f41") | pl.col("drug_name").str.starts_with("Metformin")
    )
    people = coded.join(ukb["subtypes"], left_on="eid", right_on="person_id").with_columns(
        metformin=pl.col("eid").is_in(scripts["eid"].unique().to_list())
    )
    conflicting = people.filter("type1", "type2", has_t2d="true")
    only_vague = people.filter("vague", type1=False, type2=False, has_t2d="true")
    assert min(len(conflicting), len(only_vague)) >= 10
    assert 0.6 < pl.concat([conflicting, only_vague])["metformin"].mean() < 1
    assert len(people.filter("type1", diabetes_type="type1", metformin=False)) >= 10

    without = people.filter(pl.col("diabetes_type").is_null())
    assert without["metformin"].any()
    assert without.filter(pl.any_horizontal("type1", "type2", "vague")).is_empty()


def test_diabetes_is_first_coded_at_onset(events):
    revealing = [*TYPE2, *TYPE1, "C10..", "66AS.", "F420.", "H360", "G632", "N083", "E119", "E113"]
    first = (
        events["events"]
        .filter(pl.col("code").is_in(revealing))
        .group_by("person_id")
        .agg(pl.col("date").min())
        .join(events["subtypes"], on="person_id")
    )
    assert not first["diabetes_type"].has_nulls()
    cases = first.filter(has_t2d="true")
    assert (cases["date"] >= cases["onset_date"]).all()
    assert (cases["date"] == cases["onset_date"]).mean() > 0.8


def test_gp_records_keep_within_registrations(ukb, clinical):
    periods = ukb["gp_registrations"].select(
        "eid", start=dated("reg_date"), end=dated("deduct_date")
    )
    gaps = periods.select((pl.col("start") - pl.col("end").shift()).over("eid").dt.total_days())
    assert gaps.to_series().min() == 1 and gaps.to_series().max() > 60
    leavers = periods.group_by("eid").agg(pl.col("end").last()).drop_nulls()
    assert len(leavers.join(ukb["death"], on="eid", how="anti")) > 50

    scripts = ukb["gp_scripts"].select("eid", date=dated("issue_date"), code=pl.lit("drug"))
    when = pl.col("date")
    rows = (
        pl.concat([clinical.select("eid", "date", "code"), scripts])
        .drop_nulls("date")
        .unique()
        .join(periods, on="eid")
        .group_by("eid", "date", "code")
        .agg(
            inside=((when >= pl.col("start")) & (when <= pl.col("end")).fill_null(True)).any(),
            earlier=(when < pl.col("start")).all(),
            on_first_day=(when == pl.col("start").min()).any(),
        )
    )
    copied_in = rows.filter(inside=False)
    assert copied_in["earlier"].all()
    assert "X40J5" in copied_in["code"] and "drug" not in copied_in["code"]
    assert "X40J5" in rows.filter("on_first_day")["code"]


def test_records_end_at_censoring_and_death(ukb):
    deaths = ukb["death"].select("eid", died=dated("date_of_death")).unique()
    assert deaths["eid"].is_unique().all()
    assert deaths["died"].max() <= date(2022, 11, 30)
    entries = deaths.join(ukb["participant"], on="eid")
    assert (entries["died"] > entries["53-0.0"].str.to_date()).all()

    for table, column, source, ends in [
        ("gp_clinical", "event_dt", "data_provider", GP_ENDS),
        ("gp_scripts", "issue_date", "data_provider", GP_ENDS),
        ("hesin", "disdate", "dsource", HOSPITAL_ENDS),
    ]:
        last = ukb[table].group_by("eid", source).agg(last=dated(column).max())
        for name, day in last.group_by(source).agg(pl.col("last").max()).rows():
            assert 0 <= (ends[name] - day).days < 60
        assert last.join(deaths, on="eid").filter(pl.col("last") > pl.col("died")).is_empty()


def test_formats_show_the_same_histories(ukb, events, clinical):
    def same(left, source):
        right = events["events"].filter(source=source)
        right = right.select("person_id", pl.col("date").str.to_date(), "code")
        return sorted(left.hash_rows()) == sorted(right.hash_rows())

    assert ukb["subtypes"].equals(events["subtypes"])
    assert ukb["participant"]["53-0.0"].equals(events["people"]["entry_date"])
    assert same(clinical.select("eid", "date", "code"), "gp")
    stays = ukb["hesin"].filter(spell_seq="0").join(ukb["hesin_diag"], on=["eid", "ins_index"])
    code = pl.coalesce("diag_icd10", "diag_icd9")
    assert same(stays.select("eid", dated("epistart"), code), "hospital")
    assert len(events["events"].filter(vocabulary="atc")) == len(ukb["gp_scripts"])
    assert (events["events"]["description"].is_null()).equals(
        events["events"]["vocabulary"] == "icd10"
    )


def test_every_icd10_code_is_valid(ukb):
    used = {
        *load_catalogue().terms["icd10"],
        *ukb["hesin_diag"]["diag_icd10"],
        *ukb["death_cause"]["cause_icd10"],
    } - {None}
    assert [code for code in used if "." in code or not simple_icd_10.is_valid_item(code)] == []
    assert {"E112", "E113", "E114", "H360", "G632", "N083", "I509", "N183", "J449"} <= used


def test_each_code_has_one_meaning():
    catalogue = load_catalogue()
    for vocabulary in ("read2", "ctv3", "icd9"):
        assert catalogue.terms[vocabulary].drop_nulls().is_unique().all()
    for codes in (catalogue.terms["read2"], catalogue.terms["ctv3"], catalogue.drugs["read2"]):
        assert set(codes.str.len_chars()) == {5}


def test_lookups_cover_nearly_everything(ukb):
    for column, lookup in [("read_2", "read_v2_lkp"), ("read_3", "read_ctv3_lkp")]:
        undescribed = set(ukb["gp_clinical"][column].unique()) - {None, *ukb[lookup]["read_code"]}
        assert len(undescribed) == 2
    read_map = {code: rest for code, *rest in ukb["read_v2_icd10"].rows()}
    assert read_map["C10.."] == ["E10-E14", "2"]
    assert read_map["F420."] == ["E143D H360A", "7"]
    assert read_map["G20.."] == ["I10X", "1"]
    assert "M153." not in read_map

    for name, own in load_catalogue().drugs.select("name", "ingredient").rows():
        found = [
            ingredient
            for ingredient in ukb["drug_atc"]["ingredient"]
            if re.search(rf"\b{ingredient}\b", name.lower())
        ]
        assert found == ([] if own == "emollient" else [own])
