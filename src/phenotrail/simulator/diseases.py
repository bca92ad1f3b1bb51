"""The diseases that a benchmark population can have. The figures are model-labelled."""

from dataclasses import dataclass, replace

import polars as pl

from phenotrail.simulator.catalogue import Catalogue, load_catalogue


@dataclass(frozen=True)
class Disease:
    icd10: str
    group: str  # the catalogue's group in which every case has some excess
    earliest_age: int
    death_hazard_ratio: float


DISEASES = {
    "t2d": Disease("E119", "metabolic", 36, 1.8),
    "copd": Disease("J449", "airways", 42, 2.4),
    "ckd": Disease("N183", "kidney", 44, 2.0),
    "heart_failure": Disease("I509", "heart", 45, 3.0),
}


def catalogue_without(disease: Disease) -> Catalogue:
    """The conditions that do not name the disease or diabetes, as the only terms."""
    catalogue = load_catalogue()
    conditions = (
        catalogue.conditions.filter(
            pl.col("dagger").is_null(), ~pl.col("icd10").str.starts_with(disease.icd10[:3])
        )
        .drop("term")
        .with_row_index("term")
    )
    return replace(catalogue, conditions=conditions, terms=conditions)
