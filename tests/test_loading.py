import gzip
from datetime import date

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phenotrail import database
from phenotrail.errors import UserError
from phenotrail.extract.dates import date_sql
from phenotrail.extract.discovery import find_tables, recognise_format
from phenotrail.extract.headers import read_header
from phenotrail.extract.layouts import FORMATS
from phenotrail.extract.loading import load_table

TABLES = {table.name: table for tables in FORMATS.values() for table in tables}
HEADER = "person_id,date,source,vocabulary,code\n"
CLEAN = HEADER + "007,2020-02-01,gp,icd9,01882\n8,2019-12-31,gp,icd9,250.00\n"
EXPECTED = [("007", date(2020, 2, 1), "01882"), ("8", date(2019, 12, 31), "250.00")]


def load(path, content, table="events", columns="person_id, event_date, code", **options):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    with database.connect() as connection:
        header = read_header(path, TABLES[table])
        [counts] = load_table(connection, TABLES[table], [header], **options)
        return connection.sql(f"select {columns} from raw.{table}").fetchall(), counts


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(HEADER, HEADER.upper().replace("_", " ")),
        "Extract of March,,,,\n\n" + CLEAN,
        CLEAN.replace("\n8", "\n\n,,,,\n8") + "\n\n",
        CLEAN.rstrip(),
        CLEAN.replace("2020-02-01", "01/02/2020").replace("2019-12-31", "31/12/2019"),
        CLEAN.replace("2020-02-01", "2/1/2020").replace("2019-12-31", "12/31/2019"),
        CLEAN.replace("2020-02-01", "1 Feb 2020").replace("2019-12-31", "20191231"),
        CLEAN.replace("2020-02-01", "2020-02-01 23:26:58+00:00"),
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, content):
    loaded, counts = load(tmp_path / "events.csv", content)
    assert loaded == EXPECTED
    assert (counts.rows_loaded, counts.rows_malformed) == (2, 0)


def test_gzip_and_parquet(tmp_path):
    assert load(tmp_path / "events.csv.gz", gzip.compress(CLEAN.encode()))[0] == EXPECTED
    frame = pl.read_csv(CLEAN.encode(), infer_schema=False)
    frame = frame.with_columns(pl.col("date").str.to_date())
    frame.write_parquet(tmp_path / "events[1].parquet")
    assert load(tmp_path / "events[1].parquet", None)[0] == EXPECTED


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.dates(date(1900, 1, 1), date(2199, 12, 31)),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%Y", "%d %B %Y", "%Y-%m-%dT23:59:00-08:00"]),
)
def test_any_date_survives_its_spelling(day, spelling):
    query = f"select {date_sql('text', 'day-first')} from (select ? as text)"
    with database.connect() as connection:
        assert connection.execute(query, [day.strftime(spelling)]).fetchall() == [(day,)]


def test_ambiguous_dates_need_the_setting(tmp_path):
    content = HEADER + "1,01/02/2020,gp,icd10,I10\n"
    with pytest.raises(UserError, match=r"events\.csv.*'date'.*source\.date_order"):
        load(tmp_path / "events.csv", content)
    loaded, _ = load(tmp_path / "events.csv", content, date_order="month-first")
    assert loaded[0][1] == date(2020, 1, 2)


def test_an_unreadable_date_and_an_extra_field_are_counted(tmp_path):
    content = CLEAN + "9,garbage,gp,icd10,I10\n9,2020-01-01,gp,icd10,I10,extra\n9,,gp,icd10,I10\n"
    loaded, counts = load(tmp_path / "events.csv", content)
    assert loaded == [*EXPECTED, ("9", None, "I10"), ("9", None, "I10")]
    assert (counts.rows_with_unreadable_date, counts.rows_malformed) == (1, 1)


def test_stray_quotes_latin_1_and_long_codes_in_prescriptions(tmp_path):
    content = (
        "eid\tissue_date\tread_2\tbnf_code\tdmd_code\tdrug_name\n"
        '1\t01/02/2010\t\t\t39733011000001106\t"Needle 5\n'
        '1\t01/02/2010\t\t\t\tDrops 50µg 2"\n'
    )
    loaded, _ = load(
        tmp_path / "gp_scripts.txt", content.encode("latin-1"), "gp_scripts", "dmd_code, drug_name"
    )
    assert loaded == [("39733011000001106", '"Needle 5'), (None, 'Drops 50µg 2"')]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("events.csv", "", "is empty"),
        ("events.csv", HEADER, "no rows"),
        ("events.csv", CLEAN + "SECRET,2020-0", "cut short"),
        ("events.csv.gz", gzip.compress((CLEAN * 50).encode())[:-30], "cut short"),
        ("events.csv", CLEAN.replace("\n", "\r\n", 1), "line ends"),
        ("events.parquet", "PAR1SECRET", "cut short"),
        ("events.csv", CLEAN.replace("code", "kode"), "lacks a required column: code"),
        ("events.csv", HEADER + "SECRET,SECRET,gp,icd10,I10\n" * 9, "'date' does not hold dates"),
        ("events.csv", HEADER.encode() + b"SECRET\xe9,2020-01-01,gp,icd10,I10\n", "encoding"),
    ],
)
def test_bad_files_are_named_and_never_quoted(tmp_path, name, content, cause):
    with pytest.raises(UserError, match=cause) as refusal:
        load(tmp_path / name, content)
    assert name in str(refusal.value)
    assert "SECRET" not in str(refusal.value)


def test_formats_are_recognised_and_missing_files_named(tmp_path, simulated):
    assert recognise_format(simulated) == "ukb"
    with pytest.raises(UserError, match="--format"):
        recognise_format(tmp_path)
    (tmp_path / "Events_2020.CSV").write_text(CLEAN)
    assert recognise_format(tmp_path) == "events"
    with pytest.raises(UserError, match="no people file"):
        find_tables(tmp_path, "events")
