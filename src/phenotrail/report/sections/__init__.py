"""A page's sections, in the order that a reader would ask. An empty one is left out."""

from phenotrail.report.blocks import Section
from phenotrail.report.results import Results
from phenotrail.report.sections import (
    answer,
    cards,
    checks,
    cohort,
    courses,
    embedding_map,
    methods,
    models,
    prognosis,
    stages,
    subgroups,
)


def study_sections(results: Results, *, with_points: bool) -> list[Section]:
    if results.is_too_few:
        short = [answer.section(results), cohort.section(results), methods.of_study(results)]
        return [section for section in short if section.blocks]
    sections = [
        answer.section(results),
        cohort.section(results),
        embedding_map.section(results, with_points=with_points),
        cards.section(results),
        courses.section(results),
        stages.section(results),
        prognosis.section(results),
        checks.section(results),
        models.section(results),
        subgroups.within_study(results),
        methods.of_study(results),
    ]
    return [section for section in sections if section.blocks]


def table_sections(results: Results) -> list[Section]:
    sections = [*subgroups.alone(results), methods.of_table(results)]
    return [section for section in sections if section.blocks]
