"""Text that could give away a count, a rare condition, a date or a path."""

import json
import re
from collections.abc import Iterable
from typing import Any

from phenotrail.code_lists import BUILT_IN_DISEASES
from phenotrail.ml import wording
from phenotrail.report.wording import WITHHELD

_DATE = re.compile(r"\d{1,4}[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{2,4}|\d\d?[A-Za-z]{3}\d{4}|\d{8}")
_COUNT = re.compile(r"\d[\d,]* (cases?|controls?|people|persons?|rows?|events?|of them)\b")
_CASES = re.compile(r"^(\d[\d,]*) cases\b")
# What ml.group_names puts around the conditions.
_NAME_FRAME = re.compile(
    r"all cases|no distinctive conditions|few further conditions"
    r"|\b(early|later|less|and)\b|\(\d+\)|[\s,;]"
)
_CODE_LISTS = ("disease", "exclude_before", "exclude_ever", "outcomes")
_WORDS = (
    *("schedule", "device", "format", "recipe", "metric", "kinds", "fan_out", "export_rule"),
    *("categories", "match_on", "adjust_for", "outcome"),
)
_LEFT_OUT = ("theme_names", "cluster_names")


def holds_date(text: str | None) -> bool:
    return bool(text and _DATE.search(text))


def without_counts(sentence: str | None, instead: str) -> str:
    return instead if sentence is None or _COUNT.search(sentence) else sentence


def cases_in(reason: str) -> int:
    return int(found[1].replace(",", "")) if (found := _CASES.match(reason)) else 0


def verdict_reason(verdict: str, reason: str, cases: int | None) -> str:
    if verdict == "too_few":
        return "There are too few cases or controls to look for subtypes."
    rest = _CASES.sub("", reason)
    if _COUNT.search(rest):
        return "The reason is withheld, as it holds counts."
    if rest == reason:
        return reason
    return f"{cases:,} cases{rest}" if cases else f"The cases{rest}"


def phrases(descriptions: Iterable[str]) -> list[str]:
    """Descriptions as they would stand in a name, longest first."""
    return sorted({wording.short(text).lower() for text in descriptions}, key=len, reverse=True)


def names_only(name: str, allowed: list[str]) -> bool:
    """Whether a cluster's or stage's name is made of nothing but the `allowed` phrases."""
    rest = name.lower()
    for phrase in allowed:
        if phrase in rest:
            rest = re.sub(rf"(?<!\w){re.escape(phrase)}(?!\w)", " ", rest)
    return not _NAME_FRAME.sub("", rest)


def plain_settings(settings: dict[str, Any], study: str) -> str:
    """Numbers, switches and the text that is known to be neither a path nor a date.

    Other text is marked as withheld, since a null would say that the setting was not used.
    """
    own = settings | {"studies": {study: settings["studies"][study]}}
    return json.dumps(_plain(own, ()))


def _plain(value: Any, keys: tuple[str, ...]) -> Any:
    if isinstance(value, dict):
        is_study = keys[:1] == ("studies",) and len(keys) == 2
        if keys == ("source", "encoding"):  # its keys are file names
            return WITHHELD if value else value
        return {
            key: {} if is_study and key in _LEFT_OUT else _plain(inner, (*keys, key))
            for key, inner in value.items()
        }
    if isinstance(value, list):
        return [_plain(item, keys) for item in value]
    if not isinstance(value, str):
        return value
    if keys[0] == "studies" and keys[2] in _CODE_LISTS:
        return value if value in BUILT_IN_DISEASES else WITHHELD
    return value if keys[-1] in _WORDS else WITHHELD
