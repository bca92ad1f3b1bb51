"""The conditions, observations and drugs that simulated records are made of."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
import polars as pl

_NUMBERS = (
    *("rate", "ageing", "admitted", "excess", "lag"),
    *("chance", "from_year", "until_year", "typical", "spread", "decimals"),
)
_FLAGS = ("chronic", "fatal")


@dataclass(frozen=True)
class Catalogue:
    """`terms` stacks the three tables before it, and their `term` column is a row number in it.

    Conditions come first, so a condition's row number is also its term.
    """

    conditions: pl.DataFrame
    diabetes_codes: pl.DataFrame
    observations: pl.DataFrame
    terms: pl.DataFrame
    drugs: pl.DataFrame

    def condition(self, column: str) -> np.ndarray:
        return self.conditions[column].to_numpy()

    def drug(self, ingredient: str) -> int:
        return self.drugs["ingredient"].to_list().index(ingredient)

    def diabetes_terms(self, diabetes_type: str) -> np.ndarray:
        """The terms for one type, the usual one first."""
        return self.diabetes_codes.filter(diabetes_type=diabetes_type)["term"].to_numpy()

    def suits(self, is_male: np.ndarray) -> np.ndarray:
        """People by conditions: whether the person's sex allows the condition."""
        sex = self.conditions["sex"].fill_null("").to_numpy()
        return np.where(is_male[:, None], sex != "female", sex != "male")


@cache
def load_catalogue() -> Catalogue:
    conditions = _read("conditions.tsv").with_row_index("term")
    diabetes_codes = _read("diabetes_codes.tsv").with_row_index("term", len(conditions))
    observations = _read("observations.tsv").with_row_index(
        "term", len(conditions) + len(diabetes_codes)
    )
    terms = pl.concat([conditions, diabetes_codes, observations], how="diagonal")
    return Catalogue(conditions, diabetes_codes, observations, terms, _read("drugs.tsv"))


def _read(name: str) -> pl.DataFrame:
    text = files("phenotrail.simulator").joinpath(name).read_bytes()
    table = pl.read_csv(text, separator="\t", infer_schema=False, quote_char=None)
    return table.with_columns(
        *(pl.col(column).cast(pl.Float64) for column in _NUMBERS if column in table.columns),
        *(pl.col(column) == "true" for column in _FLAGS if column in table.columns),
    )
