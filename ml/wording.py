"""Turning the descriptions of codes into parts of a short name."""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count

MAX_PHRASE_LENGTH = 50
_FILLER = re.compile(
    r"\[[^\]]*\]|\([^)]*\)|\b(?-i:NOS|NEC)\b|,? not elsewhere classified"
    r"|,? in diseases classified elsewhere|[,:] (\w+ )?(unspecified|not specified)\b.*"
    r"|^(other (and|or) )?unspecified |^other (specified )?(?!and |or )",
    re.IGNORECASE,
)


def short(description: str) -> str:
    """A description without a classification's filler, cut to a length that fits in a name."""
    words = " ".join(_FILLER.sub(" ", description).split()).replace(" ,", ",").strip(" ,")
    words = words or description
    if len(words) <= MAX_PHRASE_LENGTH:
        return words
    clause = re.split(r",|;| with(?:out)? | due to ", words)[0]
    return textwrap.wrap(clause or words, MAX_PHRASE_LENGTH, max_lines=1, placeholder="...")[0]


def in_sentence(phrase: str) -> str:
    """Lower the first letter, except of an abbreviation, a code or an eponym such as Crohn's."""
    is_plain = re.match(r"[A-Z][a-z]+(?![\w'.])", phrase)
    return phrase[0].lower() + phrase[1:] if is_plain else phrase


def capitalised(phrase: str) -> str:
    return phrase[0].upper() + phrase[1:] if re.match(r"[a-z]+\b", phrase) else phrase


def joined(phrases: Sequence[str]) -> str:
    if len(phrases) < 2:
        return "".join(phrases)
    if any(re.search(r",| and ", phrase) for phrase in phrases):
        return "; ".join(phrases)
    return f"{', '.join(phrases[:-1])} and {phrases[-1]}"


def icd10_category(condition_name: str) -> str | None:
    vocabulary, _, code = condition_name.partition(" ")
    return code[:3] if vocabulary == "icd10" else None


def distinct_conditions(conditions: Iterable[tuple[str, str]], limit: int) -> list[int]:
    """The places of the first (name, description) pairs that do not repeat an earlier one."""
    kept: dict[int, tuple[str, set[str]]] = {}
    for place, (name, description) in enumerate(conditions):
        if len(kept) == limit:
            break
        category = icd10_category(name) or name
        words = set(re.findall(r"\w+", short(description).lower()))
        if not any(category == c or words <= w or w <= words for c, w in kept.values()):
            kept[place] = (category, words)
    return list(kept)


def unique_names(choices: Sequence[Sequence[str]]) -> list[str]:
    """Each group's first choice that no other group shares, or else its first with a number."""
    names = [options[0] for options in choices]
    for attempt in range(1, max(map(len, choices), default=0)):
        uses = Counter(names)
        names = [
            options[attempt] if uses[name] > 1 and attempt < len(options) else name
            for name, options in zip(names, choices, strict=True)
        ]
    uses = Counter(names)
    for place, options in enumerate(choices):
        if uses[names[place]] > 1:
            numbered = (f"{options[0]} ({number})" for number in count(1))
            names[place] = next(name for name in numbered if name not in names)
    return names
