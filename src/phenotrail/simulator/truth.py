"""The answers to score a clustering against. The pipeline never reads them."""

from pathlib import Path

import numpy as np
import polars as pl

from phenotrail.simulator.course import Course
from phenotrail.simulator.days import NEVER, as_text
from phenotrail.simulator.records import Records

TRUTH_FILE = "truth/subtypes.csv"


def simulated_people(extract: Path) -> int | None:
    """How many people a simulated extract has. None for any other folder."""
    truth = extract / TRUTH_FILE
    return truth.read_bytes().count(b"\n") - 1 if truth.is_file() else None


def truth_table(course: Course, records: Records) -> pl.DataFrame:
    people = records.people
    has_t2d = course.diabetes_type == "type2"
    table = pl.DataFrame(
        {
            "person_id": people.person_id,
            "has_t2d": has_t2d,
            "subtype": course.subtype,
            "onset_date": as_text(np.where(has_t2d, course.onset, NEVER)),
            "diabetes_type": course.diabetes_type,
            "diabetes_coding": records.diabetes_coding,
            "severity": np.where(has_t2d, course.severity.round(3), np.nan),
            "provider": people.provider + 1,
            "frailty": people.frailty.round(3),
        }
    )
    return table.with_columns(
        pl.col(pl.String).replace("", None), pl.col("severity").fill_nan(None)
    )
