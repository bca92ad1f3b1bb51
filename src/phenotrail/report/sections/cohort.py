"""Who was studied, and how good their records are."""

from phenotrail.report import charts
from phenotrail.report.blocks import Cell, Section, Table, present
from phenotrail.report.figure import Figure
from phenotrail.report.palette import GREY, Key
from phenotrail.report.results import Results, Row
from phenotrail.report.wording import capital, count, counted, listed, number, percent, plain

_BALANCED = 0.1
_BAR = Key("", GREY)
_MOST_BALANCE_ROWS = 12
_APPROXIMATE = (
    " Totals leave out the removals that are not shown. Even where all cases seem to have a match, "
    "a few may have none."
)
_REASONS = {
    2: "No GP records, or no hospital records",
    3: "No birth date",
    4: "Medication points to another type",
    5: "Type unclear, and no medication",
    6: "No dated code",
    7: "Not under observation on the index date",
    8: "Too little observation before it",
    9: "Outside the age limits",
    10: "Outside the calendar limits",
    11: "On an exclusion list",
}


def section(results: Results) -> Section:
    blocks = present(
        _flow(results),
        _left_out(results),
        _balance_figure(results),
        _balance(results),
        _quality(results),
        _coverage(results),
        _reach(results),
        _leaks(results),
        _measurements(results),
    )
    lead = "A case's index date is that of their first dated code for the disease."
    return Section("cohort", "Who was studied", blocks, lead)


def matched(results: Results) -> Row | None:
    """Everybody has an age, so this row counts the matched cases and their controls."""
    return next(iter(results.table("cohort.balance").where(variable="age_at_index")), None)


def _flow(results: Results) -> Figure | None:
    steps = results.table("cohort.attrition", "step_number")
    if not steps:
        return None
    excluded = [
        f"{_REASONS.get(row['step_number'], row['step'])}: {count(row['removed'])}"
        for row in steps[1:]
        if row["removed"]
    ]
    if any(row["removed"] is None for row in steps[1:]):
        excluded.append(
            f"Under {'each other' if excluded else 'each'} rule: none, or too few to show"
        )
    boxes = [
        (f"People with a code for the disease: {count(steps[0]['people'])}", []),
        (f"Cases: {count(results.cases)}", ["Left out", *excluded] if excluded else []),
    ]
    queries = [steps.sql]
    if pairs := matched(results):
        text = f"Cases with a match: {count(pairs['n_cases'])}"
        boxes.append((f"{text}, and their controls: {count(pairs['n_controls'])}", []))
        queries.append(results.table("cohort.balance").sql)
    return Figure(
        "cohort_flow",
        "From people with a code to the cohort",
        "Each person is counted under the first rule that they fail. A case with no match stays "
        "in the study." + _APPROXIMATE * results.is_protected,
        ";\n\n".join(queries),
        [charts.boxes(boxes)],
    )


def _left_out(results: Results) -> str | None:
    sizes = [row["size"] for row in results.table("results.cluster_demographics")]
    if results.rules.get("recipe") != "paper" or not sizes or None in sizes or not results.cases:
        return None
    if sum(sizes) >= results.cases:
        return None
    return (
        f"Of {counted(results.cases, 'case')}, {count(sum(sizes))} have enough snapshots to be "
        "clustered. They tend to be sicker, and followed for longer, than the rest."
    )


def _variable(row: Row) -> str:
    name = capital(plain(row["variable"]))
    return name if row["level"] is None else f"{name}: {row['level']}"


def _balance_figure(results: Results) -> Figure | None:
    rows = results.table("cohort.balance").having("standardised_difference")
    if not rows:
        return None
    largest = sorted(rows, key=lambda row: -abs(row["standardised_difference"]))
    items = [
        charts.Item(_variable(row), value, _BAR, note=f"({number(value)})")
        for row in largest[:_MOST_BALANCE_ROWS]
        for value in [row["standardised_difference"]]
    ]
    reach = 1.15 * max(2 * _BALANCED, abs(largest[0]["standardised_difference"]))
    x = charts.axis("Cases less controls (standard deviations)", scale={"domain": [-reach, reach]})
    half = -(-len(items) // 2)
    on = listed(map(plain, results.rules.get("match_on", [])))
    return Figure(
        "balance",
        "How alike the cases and their controls are",
        f"{f'They were matched on {on}. ' if on else ''}These are the largest differences. "
        f"One between the dashed lines, under {_BALANCED}, is usually taken as balanced."
        + " Providers, practices and rare levels are withheld."
        * results.is_protected,
        rows.sql,
        [
            charts.rows_panel(part, x, as_bars=True, guides=(-_BALANCED, _BALANCED))
            for part in (items[:half], items[half:])
            if part
        ],
    )


def _balance(results: Results) -> Table:
    rows = results.table("cohort.balance")

    def typical(row: Row, group: str) -> str:
        return number(row[group], 1) if row["level"] is None else percent(row[group], 1)

    def difference(value: float | None) -> Cell:
        return Cell(number(value), is_warning=abs(value or 0) > _BALANCED)

    return Table(
        "Matching balance, for every variable",
        "Means, or shares of those with a value.",
        ["Variable", "Cases", "Controls", "Standardised difference"],
        [
            [
                _variable(row),
                *(typical(row, group) for group in ("cases", "controls")),
                difference(row["standardised_difference"]),
            ]
            for row in rows
        ],
        rows.sql,
        is_folded=True,
    )


def _quality(results: Results) -> Table:
    rows = results.rows("""
        select outcome, reason, if(count(n_rows) = count(*), sum(n_rows), null) as n_rows
        from core.data_quality
        group by all
        order by n_rows desc, outcome, reason
    """)
    return Table(
        "What became of the rows in the extract",
        "Unmapped rows are kept too.",
        ["Outcome", "Reason", "Rows"],
        [
            [
                capital(row["outcome"]),
                "" if row["reason"] == row["outcome"] else capital(row["reason"]),
                count(row["n_rows"]),
            ]
            for row in rows
        ],
        rows.sql,
    )


def _coverage(results: Results) -> Table:
    rows = results.rows("select * from core.code_coverage\norder by n_records desc, source, kind")
    return Table(
        "Code coverage",
        "The shares of records whose code has a description, and maps to a standard vocabulary.",
        ["Source", "Vocabulary", "Kind", "Codes", "Records", "Described", "Mapped"],
        [
            [
                *(row[name] for name in ("source", "vocabulary", "kind")),
                *(count(row[name]) for name in ("n_codes", "n_records")),
                *(percent(row[name], 1) for name in ("described_share", "mapped_share")),
            ]
            for row in rows
        ],
        rows.sql,
    )


def _reach(results: Results) -> str | None:
    rows = results.table("cohort.code_list_reach").having("reached_share")
    if missed := [row["vocabulary"] for row in rows if row["reached_share"] < 0.5]:
        return (
            f"The disease's code list cannot reach most of the diagnoses in {listed(missed)}, so "
            "cases who are coded that way are missed."
        )
    return None


def _leaks(results: Results) -> Table:
    rows = results.table("cohort.leaks", "case_share desc, vocabulary, code")
    return Table(
        "Codes that nearly identify the cases by themselves",
        "",
        ["Description", "Code", "Cases", "Controls", "Seen by the models"],
        [
            [
                row["description"],
                f"{row['vocabulary']} {row['code']}",
                *(percent(row[name]) for name in ("case_share", "control_share")),
                "No" if row["is_withheld"] else Cell("Yes", is_warning=True),
            ]
            for row in rows
        ],
        rows.sql,
    )


def _measurements(results: Results) -> Table:
    rows = results.rows("select * from core.measurement_quality\norder by all")
    return Table(
        "What became of the measurements",
        "",
        ["Measure", "Outcome", "Records"],
        [[plain(row["measure"]), row["outcome"], count(row["n_records"])] for row in rows],
        rows.sql,
        is_folded=True,
    )
