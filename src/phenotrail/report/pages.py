"""Putting sections into one page that needs nothing else. Every value is escaped."""

import base64
import contextlib
import hashlib
import tempfile
from importlib.resources import files
from pathlib import Path

import jinja2
import vl_convert
from platformdirs import user_cache_path

from phenotrail import __version__, disk
from phenotrail.report import charts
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
    scripts = [_vega(), *((web / name).read_text("utf-8") for name in ("page.js", "map.js"))]
    return environment.get_template("page.html").render(
        heading,
        sections=sections,
        protection=protection,
        version=__version__,
        drawings={"config": charts.CONFIG, "panels": panels},
        scripts=scripts,
        digests=[base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts],
    )


def _vega() -> str:
    """Vega and Vega-Lite as one script. Bundling takes seconds, so it is done once per release."""
    kept = user_cache_path("phenotrail") / f"vega-{vl_convert.__version__}.js"
    with contextlib.suppress(OSError):
        return kept.read_text("utf-8")
    script = vl_convert.javascript_bundle().replace("</script", r"<\/script")  # type: ignore[call-arg]
    with contextlib.suppress(OSError):  # a home that cannot be written to costs only time
        kept.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=kept.parent) as folder:
            unfinished = Path(folder, kept.name)
            unfinished.write_text(script, "utf-8")
            disk.flush(unfinished)
            unfinished.replace(kept)
    return script
