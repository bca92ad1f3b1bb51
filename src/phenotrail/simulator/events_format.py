"""Lays records out in the `events` format."""

import numpy as np
import polars as pl

from phenotrail.simulator.catalogue import Catalogue
from phenotrail.simulator.course import Events
from phenotrail.simulator.days import BLANK, UNDATED, as_text
from phenotrail.simulator.people import ETHNICITIES, People
from phenotrail.simulator.providers import ENGLAND_TPP, HOSPITAL_START
from phenotrail.simulator.records import Records


def events_tables(catalogue: Catalogue, records: Records) -> dict[str, pl.DataFrame]:
    sources = [
        _gp_events(catalogue, records),
        _hospital_events(catalogue, records),
        prescription_events(catalogue, records.people, records.prescriptions),
    ]
    people = people_table(records.people, records.death)
    return {"people.csv": people, "events.csv": pl.concat(sources, how="diagonal")}


def people_table(people: People, death: np.ndarray) -> pl.DataFrame:
    # The format has one period per person: the GP record's, or the hospital's for those without.
    start = np.where(people.has_gp_records, people.registered, HOSPITAL_START[people.provider])
    end = np.where(people.has_gp_records, people.gp_end(death), people.hospital_end(death))
    return pl.DataFrame(
        {
            "person_id": people.person_id,
            "sex": np.where(people.is_male, "male", "female"),
            "birth_date": as_text(people.birth),
            "death_date": as_text(death),
            "ethnicity": pl.Series([group for _, group, _ in ETHNICITIES]).gather(people.ethnicity),
            "observed_from": as_text(start),
            "observed_to": as_text(end),
            "entry_date": as_text(people.entry),
        }
    )


def event_keys(people: People, person: np.ndarray, days: np.ndarray, source: str) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "person_id": people.person_id[person],
            "date": as_text(np.where(np.isin(days, UNDATED), BLANK, days)),
            "source": pl.repeat(source, len(person), eager=True),
        }
    )


def _gp_events(catalogue: Catalogue, records: Records) -> pl.DataFrame:
    rows = records.clinical
    uses_ctv3 = pl.lit(pl.Series(records.people.provider[rows.person] == ENGLAND_TPP))
    codes = catalogue.terms.select("read2", "ctv3", "description", "unit")[rows.item].select(
        vocabulary=pl.when(uses_ctv3).then(pl.lit("ctv3")).otherwise(pl.lit("read2")),
        code=pl.when(uses_ctv3).then("ctv3").otherwise("read2"),
        description="description",
        value=pl.Series(records.values, nan_to_null=True),
        unit="unit",
    )
    return event_keys(records.people, rows.person, rows.day, "gp").hstack(codes)


def _hospital_events(catalogue: Catalogue, records: Records) -> pl.DataFrame:
    rows = records.hospital.diagnoses
    codes = rows.select(
        vocabulary=pl.when("is_icd9").then(pl.lit("icd9")).otherwise(pl.lit("icd10")),
        code="code",
        description=pl.when("is_icd9").then(catalogue.terms["description"].gather(rows["term"])),
    )
    person, days = rows["person"].to_numpy(), rows["admitted"].to_numpy()
    return event_keys(records.people, person, days, "hospital").hstack(codes)


def prescription_events(catalogue: Catalogue, people: People, rows: Events) -> pl.DataFrame:
    drugs = catalogue.drugs.select(vocabulary=pl.lit("atc"), code="atc", description="ingredient")
    return event_keys(people, rows.person, rows.day, "prescription").hstack(drugs[rows.item])
