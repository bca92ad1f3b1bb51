"""Lays records out as UK Biobank's tab-separated tables."""

import numpy as np
import polars as pl

from phenotrail.simulator import providers
from phenotrail.simulator.catalogue import Catalogue
from phenotrail.simulator.days import BLANK, NEVER, as_text
from phenotrail.simulator.people import ETHNICITIES
from phenotrail.simulator.providers import ENGLAND_TPP, ENGLAND_VISION, SCOTLAND, WALES
from phenotrail.simulator.records import Records

LATIN1_FILES = ("gp_clinical.txt", "gp_scripts.txt", "gp_registrations.txt")


def ukb_tables(catalogue: Catalogue, records: Records) -> dict[str, pl.DataFrame]:
    episodes = _numbered_episodes(records)
    return {
        "participant.tsv": _participants(records),
        "gp_clinical.txt": _gp_clinical(catalogue, records),
        "gp_scripts.txt": _gp_scripts(catalogue, records),
        "gp_registrations.txt": _gp_registrations(records),
        "hesin.txt": _hesin(records, episodes),
        "hesin_diag.txt": _hesin_diag(records, episodes),
        "death.txt": _deaths(records),
        "death_cause.txt": _death_causes(records),
    }


def _dates(days: np.ndarray | pl.Series) -> pl.Series:
    return as_text(days, "%d/%m/%Y")


def _from(*positions: int) -> pl.Expr:
    return pl.col("data_provider").is_in([position + 1 for position in positions])


def _every(rows: int) -> pl.Expr:
    # Blemishes of layout go by row number, so that they use none of the histories' randomness.
    return pl.int_range(pl.len()) % rows == rows - 1


def _gp_keys(records: Records, person: np.ndarray) -> pl.DataFrame:
    people = records.people
    return pl.DataFrame(
        {"eid": people.person_id[person], "data_provider": people.provider[person] + 1}
    )


def _participants(records: Records) -> pl.DataFrame:
    people = records.people
    birth = pl.Series(people.birth.astype("datetime64[D]"))
    return pl.DataFrame(
        {
            "eid": people.person_id,
            "31-0.0": people.is_male.astype(np.int8),
            "34-0.0": birth.dt.year(),
            "52-0.0": birth.dt.month(),
            "53-0.0": as_text(people.entry),
            "21000-0.0": np.array([code for code, *_ in ETHNICITIES])[people.ethnicity],
        }
    )


def _gp_clinical(catalogue: Catalogue, records: Records) -> pl.DataFrame:
    rows = records.clinical
    terms = catalogue.terms.select("read2", "ctv3", "unit")[rows.item]
    value = pl.lit(pl.Series(records.values, nan_to_null=True).cast(pl.String))
    has_operator = _from(ENGLAND_VISION) & value.is_not_null() & _every(50)
    return (
        _gp_keys(records, rows.person)
        .hstack(terms)
        .select(
            "eid",
            "data_provider",
            event_dt=_dates(rows.day),
            read_2=pl.when(~_from(ENGLAND_TPP)).then("read2"),
            read_3=pl.when(_from(ENGLAND_TPP)).then("ctv3"),
            value1=pl.when(has_operator).then(pl.lit("OPR003")).otherwise(value),
            value2=pl.when(has_operator).then(value),
            value3=pl.when(_from(SCOTLAND) & _every(1000))
            .then(pl.lit('"see notes'))
            .when(_from(SCOTLAND))
            .then("unit"),
        )
    )


def _gp_scripts(catalogue: Catalogue, records: Records) -> pl.DataFrame:
    rows = records.prescriptions
    bnf = pl.col("bnf")
    drugs = catalogue.drugs.select(
        "name",
        "quantity",
        "read2",
        read2_with_term=pl.col("read2") + "00",
        bnf_presentation=bnf + "AAAAAA",
        bnf_class=bnf.str.replace(r"^(..)(..)(..)(.).*", "${1}.${2}.${3}.0${4}.00"),
        # Invented, and like real ones too long to survive being read as a float.
        dmd=(pl.int_range(pl.len()) * 10**10 + 99_000_011_000_001_101).cast(pl.String),
    )
    return (
        _gp_keys(records, rows.person)
        .hstack(drugs[rows.item])
        .select(
            "eid",
            "data_provider",
            issue_date=_dates(rows.day),
            read_2=pl.when(_from(ENGLAND_VISION))
            .then("read2_with_term")
            .when(_from(WALES))
            .then("read2"),
            bnf_code=pl.when(_from(SCOTLAND))
            .then("bnf_presentation")
            .when(_from(ENGLAND_TPP))
            .then("bnf_class"),
            dmd_code=pl.when(_from(ENGLAND_VISION)).then("dmd"),
            drug_name=pl.when(~_from(WALES)).then("name"),
            quantity=pl.when(~_from(WALES) & _every(2000))
            .then(pl.lit('"as directed'))
            .when(~_from(WALES))
            .then("quantity"),
        )
    )


def _gp_registrations(records: Records) -> pl.DataFrame:
    people = records.people
    ended = np.minimum(people.left, records.death)
    ended = np.where(ended <= providers.GP_END[people.provider], ended, NEVER)
    starts = np.column_stack([people.registered, people.rejoined])
    ends = np.column_stack([np.minimum(people.moved, ended), ended])
    person, period = np.nonzero(people.has_gp_records[:, None] & (starts != NEVER))
    return _gp_keys(records, person).with_columns(
        reg_date=_dates(starts[person, period]), deduct_date=_dates(ends[person, period])
    )


def _numbered_episodes(records: Records) -> pl.DataFrame:
    episodes = records.hospital.episodes
    return episodes.with_columns(
        eid=records.people.person_id[episodes["person"].to_numpy()],
        ins_index=pl.int_range(pl.len()).over("person"),
        spell_index=pl.col("stay") - pl.col("stay").min().over("person"),
    )


def _hesin(records: Records, episodes: pl.DataFrame) -> pl.DataFrame:
    provider = records.people.provider[episodes["person"].to_numpy()]
    return episodes.select(
        "eid",
        "ins_index",
        dsource=pl.Series(providers.HOSPITAL_SOURCE).gather(provider),
        epistart=_dates(episodes["start"]),
        epiend=_dates(episodes["end"]),
        admidate=_dates(np.where(episodes["lacks_admission_date"], BLANK, episodes["admitted"])),
        disdate=_dates(episodes["discharged"]),
        spell_index="spell_index",
        spell_seq="spell_seq",
    )


def _hesin_diag(records: Records, episodes: pl.DataFrame) -> pl.DataFrame:
    """Each episode of a stay repeats the stay's diagnoses."""
    nothing = pl.lit(None, pl.String)
    return episodes.join(records.hospital.diagnoses, on="stay", maintain_order="left_right").select(
        "eid",
        "ins_index",
        arr_index=pl.int_range(pl.len()).over("eid", "ins_index"),
        level="level",
        diag_icd9=pl.when("is_icd9").then("code"),
        diag_icd9_nb=nothing,
        diag_icd10=pl.when(~pl.col("is_icd9")).then("code"),
        diag_icd10_nb=nothing,
    )


def _deaths(records: Records) -> pl.DataFrame:
    people = records.people
    # A second certificate, as after an inquest, gives a person two rows.
    certificates = (records.death != NEVER) * (1 + (people.person_id % 25 == 0))
    person = np.repeat(np.arange(len(people)), certificates)
    return pl.DataFrame({"eid": people.person_id[person]}).with_columns(
        ins_index=pl.int_range(pl.len()).over("eid"),
        dsource=pl.Series(providers.DEATH_SOURCE).gather(people.provider[person]),
        source=np.where(people.provider[person] == SCOTLAND, 7, 2),
        date_of_death=_dates(records.death[person]),
    )


def _death_causes(records: Records) -> pl.DataFrame:
    causes = records.causes_of_death
    return causes.select(
        eid=records.people.person_id[causes["person"].to_numpy()],
        ins_index=pl.col("level") * 0,
        arr_index=pl.col("level") - 1,
        level="level",
        cause_icd10="code",
    )
