"""Convert the NAFLD study of R's survival package to the `events` format.

    python examples/nafld_to_events.py NAFLD_FOLDER OUT

The folder holds nafld1.csv.gz (people) and nafld3.csv.gz (events). The data are from Allen,
Therneau and others, Hepatology 67:1726 (2018), under the LGPL, and are not part of phenotrail.
"""

import argparse
from datetime import date
from pathlib import Path

import polars as pl

# The study counts days from each person's entry, so everyone is given the same calendar day.
ENTRY = date(2005, 7, 1)

# Model-labelled. The study does not give the type of diabetes; it is taken to be type 2.
ICD10 = {
    "afib": "I48",
    "ang/isc": "I20",
    "cardiac arrest": "I46",
    "diabetes": "E11",
    "dyslipidemia": "E78",
    "heart failure": "I50",
    "htn": "I10",
    "MI": "I21",
    "nafld": "K76.0",
    "stroke": "I64",
}


def after_entry(days: pl.Expr) -> pl.Expr:
    return pl.lit(ENTRY) + pl.duration(days=days)


def convert(source: Path, out: Path) -> None:
    last_seen = after_entry(pl.col("futime"))
    people = pl.read_csv(
        source / "nafld1.csv.gz", columns=["id", "age", "male", "futime", "status"]
    )
    events = pl.read_csv(source / "nafld3.csv.gz")
    out.mkdir(parents=True, exist_ok=True)
    people.select(
        person_id="id",
        sex=pl.col("male").replace_strict({0: "female", 1: "male"}),
        birth_date=pl.date(ENTRY.year - pl.col("age"), 1, 1),
        death_date=pl.when(pl.col("status") == 1).then(last_seen),
        observed_to=last_seen,
        entry_date=ENTRY,
    ).write_csv(out / "people.csv")
    events.select(
        person_id="id",
        date=after_entry(pl.col("days")),
        source=pl.lit("gp"),
        vocabulary=pl.lit("icd10"),
        code=pl.col("event").replace_strict(ICD10),
    ).write_csv(out / "events.csv")
    print(f"Wrote {len(people):,} people and {len(events):,} events to {out}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Convert the NAFLD study to the events format.")
    parser.add_argument("source", type=Path, help="the folder of nafld1.csv.gz and nafld3.csv.gz")
    parser.add_argument("out", type=Path, help="the folder to write people.csv and events.csv to")
    convert(**vars(parser.parse_args()))
