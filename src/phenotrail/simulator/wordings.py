"""Gives each condition many codes and wordings, in made-up vocabularies that nothing maps.

The qualifiers and the pairs of words are model-labelled.
"""

import re

import numpy as np
import polars as pl

from phenotrail.simulator import providers
from phenotrail.simulator.catalogue import Catalogue
from phenotrail.simulator.course import Events
from phenotrail.simulator.people import People

CODES_PER_VOCABULARY = 20

# Each vocabulary's own ways to dress a term, after Read, SNOMED CT and ICD.
_STYLES = {
    "practice_terms": ("{}", "{} NOS", "H/O: {}", "[D]{}", "O/E - {}", "[X]{}", "C/O {}"),
    "clinical_terms": ("{}", "{} (disorder)", "{} (finding)", "History of {}", "{} (situation)"),
    "classification": ("{}", "{}, unspecified", "Other {}", "Other specified {}", "{} NEC"),
}
_QUALIFIERS = (
    *("{}", "{}", "{}", "mild {}", "moderate {}", "severe {}", "recurrent {}", "persistent {}"),
    *("{} confirmed", "{} review", "{} monitoring", "worsening {}", "{}, first episode"),
    *("{} with complication", "{} without complication", "{} on treatment"),
)
_SAME_MEANING = (
    *(("kidney", "renal"), ("heart", "cardiac"), ("liver", "hepatic"), ("lung", "pulmonary")),
    *(("skin", "cutaneous"), ("nerve", "neural"), ("chest", "thoracic"), ("ear", "aural")),
    *(("disease", "disorder"), ("pain", "ache"), ("raised", "elevated"), ("stone", "calculus")),
    *(("cancer", "carcinoma"), ("swelling", "oedema"), ("failure", "insufficiency")),
    *(("haemorrhage", "bleed"), ("stenosis", "narrowing"), ("loss", "impairment")),
    *(("ulcer", "ulceration"), ("osteoarthritis", "arthrosis"), ("attack", "episode")),
    *(("regurgitation", "incompetence"), ("occlusion", "thrombosis"), ("colon", "colonic")),
    *(("eczema", "dermatitis"), ("fracture", "break"), ("vision", "sight"), ("acute", "sudden")),
)
_OTHER_WORD = dict(_SAME_MEANING) | {second: first for first, second in _SAME_MEANING}
_FAVOURITE_SHARE = 0.8
# How often a condition is coded again with the person's usual code for it.
_REUSE_SHARE = 0.5


class Wordings:
    """`codes` has a row for each condition, vocabulary and rank, nested in that order."""

    def __init__(self, rng: np.random.Generator, catalogue: Catalogue) -> None:
        rows = [
            (vocabulary, _reword(rng, names, styles))
            for names in _names(catalogue)
            for vocabulary, styles in _STYLES.items()
            for _ in range(CODES_PER_VOCABULARY)
        ]
        vocabularies, descriptions = zip(*rows, strict=True)
        # Shuffled, so that a code says nothing about its condition.
        codes = [f"T{number:05}" for number in rng.permutation(len(rows))]
        self.codes = pl.DataFrame(
            {"vocabulary": vocabularies, "code": codes, "description": descriptions}
        )
        self.favourite = np.resize(rng.permutation(len(_STYLES)), len(providers.SHARE))

    def draw_codes(self, rng: np.random.Generator, people: People, rows: Events) -> pl.DataFrame:
        """A row of `codes` for each diagnosis."""
        count = len(rows)
        vocabulary = np.where(
            rng.random(count) < _FAVOURITE_SHARE,
            self.favourite[people.provider[rows.person]],
            rng.integers(len(_STYLES), size=count),
        )
        zipf = 1 / np.arange(1, CODES_PER_VOCABULARY + 1)
        rank = rng.choice(CODES_PER_VOCABULARY, count, p=zipf / zipf.sum())
        code = (rows.item * len(_STYLES) + vocabulary) * CODES_PER_VOCABULARY + rank
        _, first, pair = np.unique(
            rows.person * len(self.codes) + rows.item, return_index=True, return_inverse=True
        )
        return self.codes[np.where(rng.random(count) < _REUSE_SHARE, code[first][pair], code)]


def _names(catalogue: Catalogue) -> list[list[str]]:
    """Each condition's everyday name, its ICD-10 title and any synonym."""
    import simple_icd_10  # slow to import, and only this population needs it

    names = []
    for everyday, synonym, icd10 in catalogue.conditions["description", "synonym", "icd10"].rows():
        title = re.sub(
            r", unspecified$|, not elsewhere.*", "", simple_icd_10.get_description(icd10)
        )
        names.append([name.lower() for name in (everyday, title, synonym) if name])
    return names


def _reword(rng: np.random.Generator, names: list[str], styles: tuple[str, ...]) -> str:
    name, qualifier, style = (
        options[rng.integers(len(options))] for options in (names, _QUALIFIERS, styles)
    )
    words = (_OTHER_WORD.get(word, word) if rng.random() < 0.4 else word for word in name.split())
    text = style.format(qualifier.format(" ".join(words)))
    return text[0].upper() + text[1:]
