"""Vega, as vl-convert ships it: a script for pages, and a renderer for files."""

import contextlib
import resource
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import vl_convert
from platformdirs import user_cache_path

from phenotrail import disk
from phenotrail.errors import UserError

_ADDRESS_SPACE_GIB = 80


class NoRoom(UserError):
    """The JavaScript engine cannot start in this process."""


def render(spec: dict[str, Any], kind: str, **options: float) -> bytes:
    """`kind` is svg, pdf or png."""
    _require_room()
    drawn = getattr(vl_convert, f"vegalite_to_{kind}")(spec, allowed_base_urls=[], **options)
    return drawn.encode() if isinstance(drawn, str) else drawn


def script() -> str:
    """Bundling takes seconds, so it is done once for each release."""
    kept = user_cache_path("phenotrail") / f"vega-{version('vl-convert-python')}.js"
    with contextlib.suppress(OSError):
        return kept.read_text("utf-8")
    _require_room()
    bundle = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    bundle = bundle.replace("</script", r"<\/script")
    with contextlib.suppress(OSError):  # a home that cannot be written to costs only time
        kept.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=kept.parent) as folder:
            unfinished = Path(folder, kept.name)
            unfinished.write_text(bundle, "utf-8")
            disk.flush(unfinished)
            unfinished.replace(kept)
    return bundle


def _require_room() -> None:
    """V8 reserves addresses that it never fills, and aborts the process if it cannot."""
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit != resource.RLIM_INFINITY and limit < _ADDRESS_SPACE_GIB * 2**30:
        raise NoRoom(
            f"Drawing figures needs {_ADDRESS_SPACE_GIB} GiB of address space, though little "
            "memory. Raise the limit that 'ulimit -v' shows."
        )
