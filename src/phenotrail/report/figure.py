"""A figure is Vega-Lite panels. The page draws them, and so does `save`, without a browser."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import vl_convert

from phenotrail.errors import UserError
from phenotrail.report import charts
from phenotrail.report.charts import Spec
from phenotrail.report.palette import Key

_PNG_SCALE = 3


@dataclass(repr=False)
class Figure:
    """Shows itself in a notebook."""

    kind: ClassVar[str] = "figure"
    name: str
    title: str
    explanation: str
    sql: str
    panels: Sequence[Spec]
    legend: Sequence[Key] = ()
    paper: str = ""
    """Its counterpart in one of the two papers."""

    @property
    def caption(self) -> str:
        return f"{self.title}. {self.explanation}".strip()

    @property
    def spec(self) -> Spec:
        """The whole figure in Vega-Lite, to restyle or to open in Altair."""
        across = max(1, charts.PAGE_WIDTH // self.panels[0]["width"])
        parts: list[Spec] = [{"concat": self.panels, "columns": across, "spacing": 24}]
        if self.legend:
            parts.append(charts.legend(self.legend))
        return {"vconcat": parts, "config": charts.CONFIG}

    def svg(self) -> str:
        return vl_convert.vegalite_to_svg(**self._offline())

    def png(self, scale: float = _PNG_SCALE) -> bytes:
        return vl_convert.vegalite_to_png(**self._offline(), scale=scale)

    def pdf(self) -> bytes:
        return vl_convert.vegalite_to_pdf(**self._offline())

    def save(self, path: str | PathLike[str]) -> Path:
        """Write it as .svg, .pdf or .png, by the suffix."""
        path = Path(path)
        formats = {".svg": lambda: self.svg().encode(), ".pdf": self.pdf, ".png": self.png}
        if path.suffix.lower() not in formats:
            raise UserError(f"{path.name} must end in one of {', '.join(formats)}.")
        path.write_bytes(formats[path.suffix.lower()]())
        return path

    def _offline(self) -> dict[str, Any]:
        return {"vl_spec": self.spec, "allowed_base_urls": []}

    def _repr_svg_(self) -> str:
        return self.svg()

    def __repr__(self) -> str:
        return f"<Figure {self.name}: {self.title}>"

    def __bool__(self) -> bool:
        return bool(self.panels)
