"""SQL that reads dates as people spell them, and never guesses between day and month."""

from dataclasses import dataclass

import duckdb

from phenotrail.errors import UserError
from phenotrail.settings import DateOrder

_UNAMBIGUOUS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d%b%Y", "%b %d, %Y", "%B %d, %Y"),
]
_ORDERED: dict[DateOrder, list[str]] = {
    "day-first": ["%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"],
    "month-first": ["%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y"],
}
# What UK Biobank's Table Exporter writes in place of its placeholder dates (coding 819).
_SENTENCES = {
    "no event date": "1900-01-01",
    "event date before": "1901-01-01",
    "event date matching": "1902-02-02",
    "event date after": "1903-03-03",
    "event date in the future": "2037-07-07",
}


def usual_date_sql(text: str, order: DateOrder | None) -> str:
    """A quick reading of the commonest spellings. Only a year from 1000 on is to be trusted."""
    usual = [*(_ORDERED[order][:1] if order else []), "%Y-%m-%d", "%Y-%m-%d %H:%M:%S"]
    return f"try_strptime({text}, {usual})::date"


def date_sql(text: str, order: DateOrder | None, *, accept_year: bool = False) -> str:
    """The date that the SQL expression `text` spells, or null. A time of day is ignored."""
    sentences = (
        f"when {text} ilike 'code has {start}%' then date '{day}'"
        for start, day in _SENTENCES.items()
    )
    attempts = [
        _parsed(_without_time(text), (_ORDERED[order] if order else []) + _UNAMBIGUOUS),
        f"case {' '.join(sentences)} end",
    ]
    if accept_year:
        is_year = f"regexp_full_match({text}, '[0-9]{{4}}')"
        attempts.append(f"case when {is_year} then make_date({text}::int, 7, 1) end")
    return f"coalesce({', '.join(attempts)})"


@dataclass(frozen=True)
class DateEvidence:
    orders: list[DateOrder]
    """Those that read some date which the other cannot."""
    unsettled_column: str | None
    """The first column with a date that the two orders read differently."""
    has_ordered_dates: bool


def date_evidence(
    connection: duckdb.DuckDBPyConnection, rows: str, columns: dict[str, str]
) -> DateEvidence:
    """What a file's dates say of their order. `columns` maps headers to SQL over `rows`."""
    spellings = ", ".join(
        f"{{'place': {place}, 'text': {text}}}" for place, text in enumerate(columns.values())
    )
    day_first, month_first = (_parsed(_without_time("text"), f) for f in _ORDERED.values())
    [(*is_needed, unsettled, has_ordered_dates)] = connection.execute(f"""
        with spellings as (
            select distinct place, text
            from (select unnest([{spellings}], recursive := true) from {rows})
        ), readings as (
            select place, {day_first} as day_first, {month_first} as month_first from spellings
        )
        select
            count(day_first) filter (month_first is null) > 0,
            count(month_first) filter (day_first is null) > 0,
            min(place) filter (day_first is distinct from month_first),
            count(coalesce(day_first, month_first)) > 0
        from readings
    """).fetchall()
    return DateEvidence(
        [order for order, needed in zip(_ORDERED, is_needed, strict=True) if needed],
        None if unsettled is None else list(columns)[unsettled],
        has_ordered_dates,
    )


def settled_order(evidence: DateEvidence, file: str) -> DateOrder | None:
    """The one order that fits, or None if no date needs one."""
    if len(evidence.orders) == 1:
        return evidence.orders[0]
    if evidence.unsettled_column is None:  # both orders read every date alike
        return "day-first" if evidence.has_ordered_dates else None
    raise UserError(
        f"{file}: the dates in column '{evidence.unsettled_column}' could be day-first or "
        "month-first. Set source.date_order to one of those."
    )


def _without_time(text: str) -> str:
    return rf"regexp_replace({text}, '[T ]\d{{1,2}}:\d{{2}}.*$', '')"


def _parsed(text: str, formats: list[str]) -> str:
    # %Y also accepts two digits, which would silently put a record in the first century.
    has_year = f"regexp_matches({text}, '[0-9]{{4}}')"
    return f"case when {has_year} then try_strptime({text}, {formats})::date end"
