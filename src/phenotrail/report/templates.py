"""Filling in the pages. Every value is escaped."""

import jinja2

from phenotrail.report import figures


def render(template: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("phenotrail.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=_number, shortest="{:g}".format, brief=_brief)
    return environment.get_template(template).render(values, cluster_colour=figures.colour)


def _number(value: float | None, decimals: int = 0) -> str:
    return "n/a" if value is None else f"{value:z,.{decimals}f}"


def _brief(value: float | None) -> str:
    """For numbers of any size."""
    return _number(value) if value is None or abs(value) >= 1000 else f"{value:z.3g}"
