import csv
import io

import duckdb
import pytest

from phenotrail.csv_writing import write_relation, write_rows


def written(query, *parameters):
    stream = io.StringIO(newline="")
    with duckdb.connect() as connection:
        write_relation(connection.sql(query, params=parameters), stream)
    stream.seek(0)
    return list(csv.reader(stream))


@pytest.mark.parametrize("text", ["=A1", " @A1", "+1", "-\n2+3", "-1\n+2", "\tA1", "\rA1", "-inf"])
def test_a_formula_is_made_text_in_a_cell_or_a_header(text):
    assert written(f'select ? as "{text}"', text) == [[f"'{text}"]] * 2


def test_an_enum_is_text_too():
    assert written("select '=A1'::enum('=A1') as x") == [["x"], ["'=A1"]]


def test_other_values_stay_as_they_are():
    query = "select -3, '-2.5e-3', -0.1::float, '-inf'::double, -1.50, 'a=b', null, true, [-1]"
    assert written(query)[1] == [
        "-3",
        "-2.5e-3",
        "-0.1",
        "-inf",
        "-1.50",
        "a=b",
        "",
        "true",
        "[-1]",
    ]


def test_all_text_can_be_quoted():
    stream = io.StringIO()
    write_rows(["a", "=b"], [["x;y", -1.5], [{"é": 1}, None]], stream, quote_all_text=True)
    assert stream.getvalue() == '"a","\'=b"\n"x;y",-1.5\n"{""é"": 1}",\n'
