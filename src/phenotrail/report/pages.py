"""Putting sections into one page that needs nothing else. Every value is escaped."""

import base64
import hashlib
from importlib.resources import files

import jinja2

from phenotrail import __version__
from phenotrail.report import charts, engine
from phenotrail.report.blocks import Section, figures_in


def render(sections: list[Section], *, protection: str | None, **heading: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("phenotrail.report", "web"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    panels = {f.name: f.panels for section in sections for f in figures_in(section.blocks)}
    web = files("phenotrail.report") / "web"
    scripts, undrawn = [(web / "map.js").read_text("utf-8")], None
    try:
        scripts += [engine.script(), (web / "page.js").read_text("utf-8")]
    except engine.NoRoom as reason:
        undrawn = str(reason)
    return environment.get_template("page.html").render(
        heading,
        sections=sections,
        protection=protection,
        version=__version__,
        drawings={"config": charts.CONFIG, "panels": panels},
        scripts=scripts,
        undrawn=undrawn,
        digests=[base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts],
    )
