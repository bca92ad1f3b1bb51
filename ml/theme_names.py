"""Names for the themes that were found automatically."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

import polars as pl

from phenotrail.ml import wording

MIN_HEADING_SHARE = 2 / 3
MAX_HEADING_LENGTH = 65


def name_themes(conditions: pl.DataFrame, headings: Mapping[str, Sequence[str]]) -> dict[int, str]:
    """A unique name for each theme_id, from its rows' condition_name, description and people.

    `headings` holds the blocks and the chapter of each ICD-10 category, narrowest first.
    """
    ordered = conditions.sort(
        ["theme_id", "people", "condition_name"], descending=[False, True, False]
    )
    themes = ordered.partition_by("theme_id", maintain_order=True)
    names = wording.unique_names([_choices(theme, headings) for theme in themes])
    return {theme["theme_id"][0]: name for theme, name in zip(themes, names, strict=True)}


def _choices(theme: pl.DataFrame, headings: Mapping[str, Sequence[str]]) -> list[str]:
    places = wording.distinct_conditions(theme.select("condition_name", "description").rows(), 3)
    leading = [wording.in_sentence(wording.short(theme["description"][p])) for p in places]
    names = [wording.capitalised(wording.joined(leading[:size])) for size in (2, 3)]
    # One or two conditions say more than their heading does.
    heading = _shared_heading(theme, headings) if len(leading) > 2 else None
    return [heading, *names] if heading else names


def _shared_heading(theme: pl.DataFrame, headings: Mapping[str, Sequence[str]]) -> str | None:
    weights = Counter[str]()
    depths: dict[str, int] = {}
    for name, people in theme.select("condition_name", "people").rows():
        broadest_first = reversed(headings.get(wording.icd10_category(name) or "", ()))
        for depth, heading in enumerate(dict.fromkeys(broadest_first)):
            weights[heading] += people
            depths[heading] = depth
    shared = [
        heading
        for heading, weight in weights.items()
        if weight >= MIN_HEADING_SHARE * int(theme["people"].sum())
        and len(heading) <= MAX_HEADING_LENGTH
        and not heading.startswith("Other")
    ]
    return max(shared, key=depths.__getitem__, default=None)
