"""Dates as whole days since 1970, as the simulator carries them until they are written."""

from datetime import date
from functools import cache

import numpy as np
import polars as pl

YEAR = 365.25


def day(iso_date: str) -> int:
    return (date.fromisoformat(iso_date) - date(1970, 1, 1)).days


# Later than every record, so that "has it happened yet?" is a plain comparison.
NEVER = day("2100-01-01")
# Stands for an empty date field.
BLANK = day("1899-12-31")
# UK Biobank's data coding 819.
PLACEHOLDERS = tuple(
    day(text)
    for text in ("1900-01-01", "1901-01-01", "1902-02-02", "1903-03-03", "1909-09-09", "2037-07-07")
)
UNDATED = (BLANK, *PLACEHOLDERS)


def year_of(days: np.ndarray) -> np.ndarray:
    """The calendar year with its fraction, to within a day."""
    return 1970 + days / YEAR


def start_of(years: np.ndarray) -> np.ndarray:
    return ((years - 1970) * YEAR).astype(np.int64)


def after(days: np.ndarray, years: np.ndarray) -> np.ndarray:
    return np.minimum(days + years * YEAR, NEVER).astype(np.int64)


def as_text(days: np.ndarray | pl.Series, pattern: str = "%Y-%m-%d") -> pl.Series:
    """Format days, leaving BLANK and NEVER null."""
    return _calendar(pattern).gather(np.asarray(days) - BLANK)


@cache
def _calendar(pattern: str) -> pl.Series:
    # Formatting each day once is far cheaper than formatting each record.
    days = pl.Series(np.arange(BLANK, NEVER + 1, dtype=np.int32)).cast(pl.Date)
    return days.dt.strftime(pattern).scatter([0, NEVER - BLANK], None)
