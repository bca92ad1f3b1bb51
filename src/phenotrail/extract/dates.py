"""SQL that reads dates as people spell them, and never guesses between day and month."""

from __future__ import annotations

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


def date_sql(text: str, order: DateOrder | None, *, accept_year: bool = False) -> str:
    """The date that the SQL expression `text` spells, or null. A time of day is ignored."""
    ordered = _ORDERED[order] if order else []
    # The usual spellings come first, so that most rows never reach the regular expression.
    attempts = [
        _parsed(text, [*ordered[:1], _UNAMBIGUOUS[0]]),
        _parsed(_without_time(text), ordered + _UNAMBIGUOUS),
    ]
    if accept_year:
        is_year = f"regexp_full_match({text}, '[0-9]{{4}}')"
        attempts.append(f"case when {is_year} then make_date({text}::int, 7, 1) end")
    return f"coalesce({', '.join(attempts)})"


def find_date_order(
    connection: duckdb.DuckDBPyConnection, rows: str, columns: dict[str, str], file: str
) -> DateOrder | None:
    """The one order that fits a file's dates. `columns` maps headers to SQL over `rows`."""
    spellings = ", ".join(
        f"{{'place': {place}, 'text': {text}}}" for place, text in enumerate(columns.values())
    )
    day_first, month_first = (_parsed(_without_time("text"), f) for f in _ORDERED.values())
    [(only_day_first, only_month_first, unsettled)] = connection.execute(f"""
        with spellings as (
            select distinct place, text
            from (select unnest([{spellings}], recursive := true) from {rows})
        ), readings as (
            select place, {day_first} as day_first, {month_first} as month_first from spellings
        )
        select
            count(day_first) filter (month_first is null) > 0,
            count(month_first) filter (day_first is null) > 0,
            min(place) filter (day_first is distinct from month_first)
        from readings
    """).fetchall()
    if only_day_first != only_month_first:
        return "day-first" if only_day_first else "month-first"
    if unsettled is None:
        return "day-first"  # both orders read every date alike
    raise UserError(
        f"{file}: the dates in column '{list(columns)[unsettled]}' could be day-first or "
        "month-first. Set source.date_order to one of those."
    )


def _without_time(text: str) -> str:
    return rf"regexp_replace({text}, '[T ]\d{{1,2}}:\d{{2}}.*$', '')"


def _parsed(text: str, formats: list[str]) -> str:
    # %Y also accepts two digits, which would silently put a record in the first century.
    has_year = f"regexp_matches({text}, '[0-9]{{4}}')"
    return f"case when {has_year} then try_strptime({text}, {formats})::date end"
