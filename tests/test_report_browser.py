"""The study's page in headless Chromium."""

import shutil

import duckdb
import pytest
from browsing import opened
from helpers import rows

from phenotrail import report

MARKUP = '</script><img src=x onerror="console.log(1)"><i>$name {{ 1 }}'
LONG_NAME = f"{MARKUP} " + "a very long name " * 8 + "ends here"


@pytest.fixture(scope="module")
def page(finished, tmp_path_factory):
    """At a phone's width, with markup wherever text from the records is shown."""
    folder = tmp_path_factory.mktemp("page")
    with duckdb.connect(shutil.copy(finished.warehouse, folder)) as connection:
        for table, column in {
            "correlations": "description",
            "top_markers": "description",
            "cluster_markers": "description",
            "theme_prevalence": "theme",
            "stages": "name",
        }.items():
            connection.execute(f"update results.{table} set {column} = {column} || ?", [MARKUP])
        connection.execute("update results.cluster_names set name = ?", [LONG_NAME])
        (folder / "page.html").write_text(report.study_page(connection, "t2d"))
    with opened(folder / "page.html", width=380) as page:
        yield page


def legend(page):
    return page.eval_on_selector_all("#map-legend li", "(all) => all.map((i) => +i.dataset.count)")


def picture(page):
    return page.eval_on_selector("#explorer canvas", "(canvas) => canvas.toDataURL()")


def test_markup_stays_text_and_no_name_is_cut_off(page):
    assert page.locator("img, i").count() == 0
    for place in ("#answer", "#cluster-1 h3", "#map-legend", "#figure-outcomes .legend"):
        assert LONG_NAME in page.inner_text(place)
    assert "<img" in page.text_content("#figure-theme_prevalence svg")


def test_a_cluster_has_one_colour_everywhere(page):
    swatches = page.eval_on_selector_all(
        ".keyed", "(all) => all.map((k) => [k.textContent.trim(), k.firstChild.style.background])"
    )
    colours = [{c for text, c in swatches if text.startswith(f"Cluster {n}")} for n in range(3)]
    assert [len(own) for own in colours] == [1, 1, 1]
    assert len(set.union(*colours)) == 3


def test_the_slider_shows_the_cases_observed_in_that_year(page, finished):
    page.select_option("#map-colour", "cluster")
    for place, year in enumerate([-5, 0, 5, 10, 15]):
        page.fill("#map-time", str(4 - place))  # so that the next one is a change
        page.fill("#map-time", str(place))
        query = f"from results.cluster_paths where years_from_index = {year} order by cluster"
        assert legend(page) == finished.sql(query)["people_at_risk"].to_list()
    assert page.inner_text("#map-status") == "Year 15"
    page.check("#map-all")
    assert sum(legend(page)) == len(finished.sql("from results.trajectories where is_observed"))


def test_each_control_changes_the_map(page):
    pictures = set()
    for colouring in ("cluster", "severity", "time", "theme", "marker"):
        page.select_option("#map-colour", colouring)
        pictures.add(picture(page))
    page.uncheck("#map-paths")
    assert len({*pictures, picture(page)}) == 6


@pytest.mark.parametrize("kind", ["condition", "drug", "measurement"])
def test_a_marker_colours_the_cases_that_the_tables_count(page, finished, kind):
    [(marker, people)] = rows(
        finished,
        f"""
        select marker, sum(people_in) from results.cluster_markers
        where marker_type = '{kind}' and years_from_index = 5
        group by marker order by abs(sum(people_in) - 30), marker limit 1
        """,
    )
    page.select_option("#map-colour", "marker")
    page.fill("#map-search", f"({marker})")
    page.fill("#map-time", "0")
    page.fill("#map-time", "2")
    assert legend(page)[1] == people


def test_the_sql_unfolds_and_printing_hides_the_controls(page):
    page.click("#figure-outcomes summary")
    assert "results.survival" in page.inner_text("#figure-outcomes pre")
    page.emulate_media(media="print")
    assert not page.is_visible("#map-colour")
    assert page.is_visible("#explorer canvas")
    page.emulate_media(media="screen")
